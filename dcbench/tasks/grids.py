"""CSV, TSV and spreadsheets: rows of cells, with a header somewhere near the top."""

import csv
import datetime
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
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
    header = _header(tops[delimiter], names)
    rows = _csv_rows(path, text, delimiter, strict=True, first_line=header[0])
    return _table(str(path), "line", header, _aligned(path, rows, names), names)


def read_workbook(path: Path, sheet: str | None, names: list[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
            grids = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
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


def _csv_rows(path: Path, text: str, delimiter: str, strict: bool, first_line: int = 1) -> Iterator[Row]:
    lines = (match[0] for match in islice(_LINE.finditer(text), first_line - 1, None))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell does not end where it should ({error}). "
            'Put quotes around the whole cell and double those inside it: "a ""quoted"" word".'
        ) from error


def _aligned(path: Path, rows: Iterator[Row], names: list[str]) -> Iterator[Row]:
    """The rows under the header, refusing one in which an unquoted delimiter has split a cell."""
    _, titles = next(rows)
    width = max(index for index, title in enumerate(titles) if title.strip()) + 1
    # A split can also push just an empty, optional last cell past the header.
    last_is_optional = fold(titles[width - 1]) not in map(fold, names)
    first_line_of_length: dict[int, int] = {}
    for line, cells in rows:
        if "".join(cells[width:]).strip():
            raise _too_many_cells(path, line, width)
        if len(cells) >= width and last_is_optional and "".join(cells).strip():
            first_line_of_length.setdefault(len(cells), line)
        yield line, cells
    if len(first_line_of_length) > 1 and max(first_line_of_length) > len(titles):
        raise _too_many_cells(path, first_line_of_length[max(first_line_of_length)], width)


def _too_many_cells(path: Path, line: int, width: int) -> InputError:
    return InputError(
        f"{path}, line {line}: more cells than the header's {width}. "
        "Put quotes around a cell that holds the delimiter, or give the extra column a name."
    )


def _sheet_rows(grid: Iterable[Iterable[object]]) -> Iterator[Row]:
    return ((number, [_shown(cell) for cell in row]) for number, row in enumerate(grid, 1))


def _shown(cell: object) -> str:
    """A cell as a spreadsheet shows it with no number format."""
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        return format(Decimal(f"{cell:.15g}"), "f" if 1e-20 < abs(cell) < 1 else "g")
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
    columns: dict[str, list[str]] = {name: [] for name in names}
    numbers = []
    for number, cells in rows:
        if number <= start or cells == titles or not "".join(cells).strip():
            continue
        numbers.append(number)
        check_row_count(len(numbers), source)
        for name, index in indexes.items():
            columns[name].append(_unpadded(cells[index]) if index < len(cells) else "")
    return Table(source, columns, numbers, unit)


def _unpadded(cell: str) -> str:
    # The indentation of a cell of several lines can matter: code, a grid.
    return cell.rstrip() if "\n" in cell.strip() else cell.strip()
