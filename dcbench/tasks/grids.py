"""CSV, TSV and spreadsheets: rows of cells, with a header somewhere near the top."""

import csv
import datetime
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from dcbench.errors import InputError, unknown
from dcbench.tasks.table import MissingColumn, Table, check_row_count, find_column, fold

Row = tuple[int, list[str]]

_HEADER_WITHIN = 50
_DELIMITERS = ",;\t|"
_LINE = re.compile(r".*\n|.+")


def read_delimited(path: Path, text: str, names: list[str]) -> Table:
    """The delimiter is the one under which a header with the wanted columns appears."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    tops = {delimiter: _top(_csv_rows(path, text, delimiter, strict=False)) for delimiter in _DELIMITERS}
    delimiter = max(tops, key=lambda delimiter: _fit(_header(tops[delimiter], names), names))
    rows = _csv_rows(path, text, delimiter, strict=True)
    return _table(str(path), "line", _header(tops[delimiter], names), rows, names)


def read_workbook(path: Path, sheet: str | None, names: list[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
            grids = {
                title: book.get_sheet_by_name(title).to_python(skip_empty_area=False)
                for title in ([sheet] if sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise InputError(f"{path} is not a readable spreadsheet: {error}") from error
    headers = {title: _header(_top(_sheet_rows(grid)), names) for title, grid in grids.items()}
    complete = [title for title, header in headers.items() if _fit(header, names)[0] == len(names)]
    if len(complete) > 1:
        raise InputError(f"{path}: the sheets {', '.join(complete)} all fit. Choose one with `sheet`.")
    title = max(headers, key=lambda title: _fit(headers[title], names))
    return _table(f"{path}, sheet {title}", "row", headers[title], _sheet_rows(grids[title]), names)


def _csv_rows(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell does not end where it should ({error}). "
            'Put quotes around the whole cell and double those inside it: "a ""quoted"" word".'
        ) from error


def _sheet_rows(grid: Iterable[Iterable[object]]) -> Iterator[Row]:
    return ((number, [_shown(cell) for cell in row]) for number, row in enumerate(grid, 1))


def _shown(cell: object) -> str:
    """A cell as a spreadsheet shows it with no number format."""
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def _top(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if "".join(row[1]).strip()), _HEADER_WITHIN))


def _header(top: list[Row], names: list[str]) -> Row:
    return max(top, key=lambda row: _fit(row, names), default=(1, []))


def _fit(row: Row, names: list[str]) -> tuple[int, bool, int]:
    """Rank a header: by wanted columns, then by being more than a title, then by coming first."""
    number, cells = row
    present = {fold(cell) for cell in cells if len(cell) < 1000} - {""}
    return sum(fold(name) in present for name in names), len(present) > 1, -number


def _table(source: str, unit: str, header: Row, rows: Iterable[Row], names: list[str]) -> Table:
    start, titles = header
    if not titles:
        raise InputError(f"{source} is empty")
    indexes = {}
    for name in names:
        if (index := find_column(name, titles, f"{source}, {unit} {start}")) is None:
            raise MissingColumn(f"{source}, {unit} {start}", name, titles)
        indexes[name] = index
    # In a text file, a cell past the last title means that a delimiter split a cell in two.
    width = max(index for index, title in enumerate(titles) if title.strip()) + 1
    columns: dict[str, list[str]] = {name: [] for name in names}
    numbers = []
    for number, cells in rows:
        if number <= start or cells == titles or not "".join(cells).strip():
            continue
        if unit == "line" and "".join(cells[width:]).strip():
            raise InputError(
                f"{source}, line {number}: more cells than the header's {width}. "
                "Put quotes around a cell that holds the delimiter, or give the extra column a name."
            )
        numbers.append(number)
        check_row_count(len(numbers), source)
        for name, index in indexes.items():
            columns[name].append(_unpadded(cells[index]) if index < len(cells) else "")
    return Table(source, columns, numbers, unit)


def _unpadded(cell: str) -> str:
    # The indentation of a cell of several lines can matter: code, a grid.
    return cell.rstrip() if "\n" in cell.strip() else cell.strip()
