"""Parquet, Arrow, and the folders that Hugging Face's `save_to_disk` writes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from dcbench.errors import InputError
from dcbench.tasks.table import MissingColumn, Table, check_row_count, descend, find_field


def read_columnar(path: Path, names: list[str]) -> Table:
    columns: dict[str, list[Any]] = {name: [] for name in names}
    numbers: list[int] = []
    count = 0
    for file in _saved_files(path) if path.is_dir() else [path]:
        try:
            table = _read_parquet(file) if file.suffix.lower() == ".parquet" else _read_arrow(file)
            check_row_count(count + table.num_rows, path)
            filled = _filled_rows(table)
            numbers += [count + row + 1 for row in filled]
            count += table.num_rows
            for name in names:
                if (field := find_field(name, table.column_names, str(path))) is None:
                    raise MissingColumn(str(path), name, table.column_names)
                cells = _cells(table[field[0]], field[1])
                columns[name] += [cells[row] for row in filled]
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(f"cannot read {file}: {error}") from error
    return Table(str(path), columns, numbers)


def _saved_files(folder: Path) -> list[Path]:
    state = folder / "state.json"
    if not state.is_file():
        splits = ", ".join(sorted(str(path.parent) for path in folder.glob("*/state.json")))
        advice = f"Name one of its splits: {splits}." if splits else "Name a file inside it."
        raise InputError(f"{folder} is a folder, but not one data set written by save_to_disk. {advice}")
    try:
        return [folder / file["filename"] for file in json.loads(state.read_bytes())["_data_files"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{state} does not list the data set's files") from error


def _read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        check_row_count(file.metadata.num_rows, path)
        return file.read()


def _read_arrow(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()


def _filled_rows(table: pa.Table) -> Sequence[int]:
    """The rows that are not null in every column."""
    if not all(column.null_count for column in table.columns):
        return range(table.num_rows)
    validity = zip(*(column.is_valid().to_pylist() for column in table.columns), strict=True)
    return [row for row, valid in enumerate(validity) if any(valid)]


def _cells(column: pa.ChunkedArray, steps: list[str]) -> list[Any]:
    if pa.types.is_nested(column.type):
        return [_as_text(descend(cell, steps)) for cell in column.to_pylist()]
    if steps:
        return [None] * len(column)
    is_text = column.type in (pa.string(), pa.large_string())
    cells: list[Any] = (column if is_text else column.cast(pa.large_string())).to_pylist()
    return [None if cell == "nan" else cell for cell in cells] if pa.types.is_floating(column.type) else cells


def _as_text(cell: Any) -> Any:
    if isinstance(cell, list):
        return [_as_text(item) for item in cell]
    if cell is None or isinstance(cell, str | dict):
        return cell
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
