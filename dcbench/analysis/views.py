"""A results folder as SQL views, and the queries that users run on them."""

from collections.abc import Mapping
from pathlib import Path

import duckdb
import pyarrow as pa

from dcbench.analysis.leaderboard import COLUMNS, leaderboard
from dcbench.analysis.snapshot import Database, snapshot
from dcbench.errors import InputError
from dcbench.storage.rows import Row

VIEWS = ("results", "holdout", "calls", "code_runs", "shards", "leaderboard")

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_READING = {
    duckdb.StatementType.SELECT,
    duckdb.StatementType.EXPLAIN,
    duckdb.StatementType.MULTI,
}  # MULTI: PIVOT


def connect(
    path: Path | str, texts: bool = True, sealed: bool = False, own_tables: Mapping[str, Path] | None = None
) -> Database:
    """All of VIEWS. The options are those of `snapshot`."""
    for name in own_tables or {}:
        if name.lower() in VIEWS:
            raise InputError(f"'{name}' is one of dcbench's views. Give your table another name.")
    database = snapshot(path, texts, sealed, own_tables)
    rows = leaderboard(database)
    by_role = {name: float if name.endswith("usd") else int for row in rows[:1] for name in row}
    schema = pa.schema([(name, _ARROW_TYPES[kind]) for name, kind in (by_role | COLUMNS).items()])
    database.register("leaderboard", pa.Table.from_pylist(rows, schema))
    return database


def run_query(database: Database, query: str) -> tuple[list[str], list[Row]]:
    """A user's query: its column names, made distinct, and its rows."""
    try:
        statements = database.extract_statements(query)
        if len(statements) != 1 or statements[0].type not in _READING:
            raise InputError(f"give one query that only reads, such as SELECT. Views: {', '.join(VIEWS)}.")
        result = database.execute(query)
        names = _distinct([column[0] for column in result.description])
        return names, [dict(zip(names, values, strict=True)) for values in result.fetchall()]
    except duckdb.PermissionException as error:
        raise InputError(
            "a query cannot read or write files. Bring one in with --table NAME=FILE, "
            "and save the answer with --format csv > FILE."
        ) from error
    except duckdb.Error as error:
        raise InputError(f"{error}\nViews: {', '.join(VIEWS)}. `DESCRIBE results` lists columns.") from error


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        candidate, copy = name, 1
        while candidate in distinct or (copy > 1 and candidate in names):
            copy += 1
            candidate = f"{name}_{copy}"
        distinct.append(candidate)
    return distinct
