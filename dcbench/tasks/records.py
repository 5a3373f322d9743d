"""JSON and JSON Lines, with numbers kept as they were written."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dcbench.errors import InputError
from dcbench.tasks.table import MissingColumn, Table, check_row_count, descend, find_field, fold

_VALUE_START = re.compile(r"[^\s\ufeff]")


def read_json(path: Path, text: str, names: list[str]) -> Table:
    values = list(_values(path, text))
    unit = "line"
    if len(values) == 1 and (records := _unwrap(values[0][1], names, path)) is not None:
        unit, values = "record", list(enumerate(records, 1))
        check_row_count(len(values), path)
    values = [(number, record) for number, record in values if not _is_blank(record)]
    table = Table(str(path), {name: [] for name in names}, [number for number, _ in values], unit)
    layouts: dict[tuple[str, ...], list[tuple[list[Any], str, list[str]]]] = {}
    for row, (_, record) in enumerate(values):
        if not isinstance(record, dict):
            raise InputError(f'{table.place(row)}: expected an object, as {{"input": ..., "target": ...}}')
        keys = tuple(record)
        if keys not in layouts:
            layouts[keys] = [
                (table.columns[name], *(find_field(name, keys, table.place(row)) or (name, [])))
                for name in names
            ]
        for column, key, steps in layouts[keys]:
            cell = descend(record.get(key), steps)
            column.append(cell if isinstance(cell, str) else _as_typed(cell))
    for name in names if values else []:
        if not any(find_field(name, keys, str(path)) for keys in layouts):
            raise MissingColumn(table.place(0), name, values[0][1])
    return table


def _values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line: one for JSON, many for JSON Lines."""
    decoder = json.JSONDecoder(
        parse_int=str,
        parse_float=str,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=_without_repeats,
    )
    line, counted, end, count = 1, 0, 0, 0
    while start := _VALUE_START.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            begun = f", in the value that starts on line {line}" if error.lineno != line else ""
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON{begun} ({error.msg})"
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {line}: {error}") from error
        check_row_count(count := count + 1, path)
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = next(key for key, _ in pairs if record.pop(key, pairs) is pairs)
        raise ValueError(f"an object has the key '{repeated}' twice")
    return record


def _unwrap(document: Any, names: list[str], path: Path) -> list[Any] | None:
    """The records of a whole-file document, or None if it is itself one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    wanted = {fold(part) for name in names for part in (name, name.partition(".")[0])}
    columns = {key: value for key, value in document.items() if fold(key) in wanted}
    if columns and not any("." in name for name in names):
        return _from_columns(columns, path)
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if columns or not lists:
        return None
    fitting = [key for key in lists if wanted & set(map(fold, document[key][0]))] or lists[:1]
    if len(fitting) > 1:
        raise InputError(f"{path}: the lists {', '.join(fitting)} all fit. Keep one in the file.")
    return list(document[fitting[0]])


def _from_columns(columns: dict[str, Any], path: Path) -> list[Any] | None:
    """Records from a list or, as pandas writes it, a mapping for each column."""
    if not all(isinstance(column, list | dict) for column in columns.values()):
        return None
    keyed = {
        key: cells if isinstance(cells, dict) else dict(enumerate(cells)) for key, cells in columns.items()
    }
    rows = next(iter(keyed.values())).keys()
    if any(cells.keys() != rows for cells in keyed.values()):
        raise InputError(f"{path}: the columns {', '.join(columns)} do not have the same rows")
    return [{key: cells[row] for key, cells in keyed.items()} for row in rows]


def _is_blank(record: Any) -> bool:
    cells = record.values() if isinstance(record, dict) else [record]
    return not any(cells) and False not in cells


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, list):
        return [item if isinstance(item, str) else _as_typed(item) for item in cell]
    return json.dumps(cell) if isinstance(cell, bool) else cell
