"""A results folder at one moment, as a DuckDB connection that has no access to any file.

DuckDB sees the Parquet files only as read-only buffers, so no query can change them, and a sweep that
goes on writing cannot change a query's answer.
"""

import glob
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from dcbench.errors import InputError
from dcbench.storage.files import read_verified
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


def snapshot(path: Path | str, texts: bool = True, own_tables: Mapping[str, Path] | None = None) -> Database:
    """Every view but `leaderboard`. Without `texts`, the views lack their long text columns."""
    folder = Folder(Path(path))
    database = duckdb.connect(config=_SETTINGS)
    # Asked first: a writer that ends in between has by then recorded how its shards ended.
    database.execute(f"CREATE MACRO has_live_writer() AS {folder.has_live_writer()}")
    database.register("stored_shards", pa.Table.from_pylist(folder.read_shards(), SHARDS))
    # The reverse of the order of writing, so that whatever a row points at is there.
    for table in ("results", "code_runs", "calls", *(["texts"] if texts else [])):
        database.register(f"stored_{table}", _dataset(folder, table))
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    for script in ("rows.sql", "views.sql" if texts else "views_without_texts.sql"):
        database.execute(files(__package__).joinpath(script).read_text(encoding="utf-8"))
    for name, file in (own_tables or {}).items():
        _load_own_table(database, name, file)
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database


def fetch(database: Database, query: str, parameters: object = None) -> list[Row]:
    result = database.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]


def _dataset(folder: Folder, table: str) -> ds.Dataset:
    paths = folder.table_files(table)
    growing = [pa.py_buffer(read_verified(path)) for path in paths[-1:]]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
        full = list(threads.map(_mapped, paths[:-1]))
    parquet = ds.ParquetFileFormat()
    return ds.FileSystemDataset(
        [parquet.make_fragment(buffer) for buffer in full + growing], TABLES[table], parquet
    )


def _mapped(path: Path) -> pa.Buffer:
    """Files are only ever replaced, never changed in place, so a mapping keeps what it saw."""
    read_verified(path)
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def _load_own_table(database: Database, name: str, file: Path) -> None:
    if not file.is_file():
        raise InputError(f"cannot load table '{name}': {file} is not a file.")
    readers = {".parquet": database.read_parquet, ".json": database.read_json, ".jsonl": database.read_json}
    try:
        readers.get(file.suffix.lower(), database.read_csv)(glob.escape(str(file.resolve()))).to_table(name)
    except duckdb.Error as error:
        raise InputError(f"cannot load {file} as table '{name}': {error}") from error
