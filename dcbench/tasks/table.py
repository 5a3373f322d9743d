"""What every file format is read into, and how columns are found by name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dcbench.errors import InputError, unknown
from dcbench.tasks.task import MAX_ROWS


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file. A cell is text, None, or a list or mapping of cells."""

    source: str
    columns: dict[str, list[Any]]
    numbers: Sequence[int]
    unit: str = "row"

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        """Where the user finds this row."""
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def texts(self, name: str) -> list[str]:
        """A column of single values, with '' where there is none."""
        cells = self.columns[name]
        for row, cell in enumerate(cells):
            if isinstance(cell, list | dict):
                part = next(iter(cell), "field") if isinstance(cell, dict) else 0
                raise InputError(
                    f"{self.place(row)}: '{name}' holds several values. Name one, as '{name}.{part}'."
                )
        return [cell or "" for cell in cells]


class MissingColumn(InputError):
    def __init__(self, place: str, name: str, header: Iterable[str]) -> None:
        names = [column.strip()[:60] for column in header if column.strip()]
        super().__init__(
            f"{place}: {unknown('column', name, names)} "
            "The file must name its columns, and a task's `input` and `target` say which to use."
        )


def fold(name: str) -> str:
    """A column's name without the case and spacing that people vary."""
    return re.sub(r"[\s_\ufeff\u200b-]+", " ", name).strip().casefold()


def find_column(name: str, header: Sequence[str], place: str) -> int | None:
    matches = [index for index, column in enumerate(header) if column == name]
    matches = matches or [index for index, column in enumerate(header) if fold(column) == fold(name)]
    if len(matches) > 1:
        raise InputError(f"{place}: {len(matches)} columns are called '{name}'. Rename all but one.")
    return matches[0] if matches else None


def find_field(name: str, header: Sequence[str], place: str) -> tuple[str, list[str]] | None:
    """The column that `name` means, and the steps into it if `name` is like `answer.text`."""
    for column, *steps in ([name], name.split(".")):
        if (index := find_column(column, header, place)) is not None:
            return header[index], steps
    return None


def descend(cell: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(cell, dict):
            cell = cell.get(step)
        elif isinstance(cell, list) and step.isdecimal() and int(step) < len(cell):
            cell = cell[int(step)]
        else:
            return None
    return cell


def check_row_count(count: int, source: object) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} has more than {MAX_ROWS:,} rows, which is the limit. Split it.")
