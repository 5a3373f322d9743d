"""A results folder at one moment, as a DuckDB connection: a sweep that goes on does not show in it."""

import glob
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa

from dcbench.errors import InputError
from dcbench.storage.files import read_parquet, read_verified
from dcbench.storage.folder import Folder
from dcbench.storage.rows import Row
from dcbench.storage.schema import SHARDS, TABLES

Database = duckdb.DuckDBPyConnection

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}


def snapshot(
    path: Path | str, texts: bool = True, sealed: bool = False, own_tables: Mapping[str, Path] | None = None
) -> Database:
    """Every view but `leaderboard`. Without `texts`, the views lack their long text columns.

    A `sealed` connection is for queries that others wrote. It is slower, but sees the stored files only as
    read-only buffers and can open no file at all.
    """
    folder = Folder(Path(path))
    database = duckdb.connect(config=_SETTINGS)
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    has_shards = folder.read_manifest().file_counts.get("shards") or folder.shards_file.exists()
    # Asked first: a writer that ends in between has by then recorded how its shards ended.
    database.execute(f"CREATE MACRO has_live_writer() AS {folder.has_live_writer()}")
    _load(database, "stored_shards", _rows([folder.shards_file] if has_shards else [], SHARDS))
    # The reverse of the order of writing, so that whatever a row points at is there.
    for table in ("results", "code_runs", "calls", *(["texts"] if texts else [])):
        paths = folder.table_files(table)
        full, growing = paths[:-1], _rows(paths[-1:], TABLES[table])
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            list(threads.map(_verify, full))
        _load(database, f"newest_{table}", growing)
        older = ""
        if full:
            (_attach_buffers if sealed else _attach_files)(database, f"older_{table}", full, TABLES[table])
            older = f"FROM older_{table} UNION ALL"
        database.execute(f"CREATE VIEW stored_{table} AS {older} FROM newest_{table}")
    for script in ("rows.sql", "views.sql" if texts else "views_without_texts.sql"):
        database.execute(files(__package__).joinpath(script).read_text(encoding="utf-8"))
    for name, file in (own_tables or {}).items():
        _load_own_table(database, name, file)
    if sealed:
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database


def fetch(database: Database, query: str, parameters: object = None) -> list[Row]:
    result = database.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]


def _rows(paths: list[Path], schema: pa.Schema) -> pa.Table:
    return read_parquet(paths[0], schema)[0] if paths else pa.Table.from_batches([], schema)


def _load(database: Database, name: str, rows: pa.Table) -> None:
    database.from_arrow(rows).to_table(name)


def _verify(path: Path) -> None:
    read_verified(path)


def _attach_files(database: Database, name: str, paths: list[Path], schema: pa.Schema) -> None:
    database.read_parquet([_literally(path) for path in paths], hive_partitioning=False).to_view(name)


def _attach_buffers(database: Database, name: str, paths: list[Path], schema: pa.Schema) -> None:
    import pyarrow.dataset as ds

    parquet, fragments = ds.ParquetFileFormat(), []
    for path in paths:
        with pa.memory_map(str(path)) as file:
            fragments.append(parquet.make_fragment(file.read_buffer()))
    database.register(name, ds.FileSystemDataset(fragments, schema, parquet))


def _literally(path: Path) -> str:
    """DuckDB takes every path as a pattern."""
    return glob.escape(str(path.resolve()))


def _load_own_table(database: Database, name: str, file: Path) -> None:
    if not file.is_file():
        raise InputError(f"cannot load table '{name}': {file} is not a file.")
    readers: dict[str, Callable[[str], duckdb.DuckDBPyRelation]] = {
        ".parquet": database.read_parquet,
        ".json": database.read_json,
        ".jsonl": database.read_json,
    }
    try:
        readers.get(file.suffix.lower(), database.read_csv)(_literally(file)).to_table(name)
    except duckdb.Error as error:
        raise InputError(f"cannot load {file} as table '{name}': {error}") from error
