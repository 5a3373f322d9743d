"""Reads the wanted columns of a file in any supported format."""

from pathlib import Path

from dcbench.errors import InputError, unknown
from dcbench.tasks.grids import read_delimited, read_workbook
from dcbench.tasks.records import read_json
from dcbench.tasks.table import Table
from dcbench.tasks.text import read_text

MAX_FILE_BYTES = 2 * 2**30

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_COLUMNAR = (".parquet", ".arrow", ".feather")
_SUFFIXES = _DELIMITED + _JSON + _WORKBOOKS + _COLUMNAR


def read_table(path: Path, names: list[str], sheet: str | None = None, encoding: str = "utf-8") -> Table:
    try:
        _check_file(path)
        table = _read(path, list(dict.fromkeys(names)), sheet, encoding)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    if not table:
        raise InputError(f"{table.source} has no rows")
    return table


def _check_file(path: Path) -> None:
    if not path.exists():
        neighbours = [other.name for other in path.parent.glob("*") if other.suffix.lower() in _SUFFIXES]
        raise InputError(f"{path.parent}: {unknown('file', path.name, sorted(neighbours))}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 30} GiB, which is the limit. Split it.")


def _read(path: Path, names: list[str], sheet: str | None, encoding: str) -> Table:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return read_workbook(path, sheet, names)
    if sheet is not None:
        raise InputError(f"{path} is not a spreadsheet, so `sheet` does not apply")
    if suffix in _COLUMNAR or path.is_dir():
        from dcbench.tasks.columnar import read_columnar

        return read_columnar(path, names)
    if suffix in _DELIMITED:
        return read_delimited(path, read_text(path, encoding), names)
    if suffix in _JSON:
        return read_json(path, read_text(path, encoding), names)
    raise InputError(f"{path}: {unknown('file type', suffix, _SUFFIXES)}")
