"""The layout of a results folder, as readers and the writer both see it."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow as pa
from filelock import FileLock, Timeout

from dcbench.errors import InputError
from dcbench.storage.files import damaged, read_parquet, write_atomically
from dcbench.storage.rows import Row
from dcbench.storage.schema import FORMAT_VERSION, SHARDS, TABLES


class _Version(msgspec.Struct):
    format_version: int


class Manifest(msgspec.Struct):
    format_version: int = FORMAT_VERSION
    file_counts: dict[str, int] = {}  # so that a lost last file is noticed
    unconfirmed_usd: float = 0.0  # the most that calls with no stored reply can have cost


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest_file = path / "dcbench.json"
        self.shards_file = path / "shards.parquet"
        self.journal_file = path / "journal.sqlite"
        self.lock = FileLock(path / ".lock", thread_local=False)

    @property
    def exists(self) -> bool:
        return self.manifest_file.is_file()

    def read_manifest(self) -> Manifest:
        if not self.exists:
            raise InputError(f"{self.path} is not a dcbench results folder: it has no dcbench.json.")
        content = self.manifest_file.read_bytes()
        try:
            version = msgspec.json.decode(content, type=_Version).format_version
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has format version {version}, and this dcbench reads up to "
                    f"{FORMAT_VERSION}. Upgrade dcbench to open it."
                )
            return msgspec.json.decode(content, type=Manifest)
        except msgspec.DecodeError as error:
            raise damaged(self.manifest_file, str(error)) from error

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.manifest_file, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def read_shards(self) -> list[Row]:
        if not self.read_manifest().file_counts.get("shards") and not self.shards_file.exists():
            return []
        rows: list[Row] = read_parquet(self.shards_file, SHARDS)[0].to_pylist()
        return rows

    def table_file(self, table: str, number: int) -> Path:
        return self.path / table / f"{number:06}.parquet"

    def table_files(self, table: str) -> list[Path]:
        """A table's files, in order. Only the last one still grows. Read them through `read_verified`."""
        recorded = self.read_manifest().file_counts.get(table, 0)
        present = set((self.path / table).glob("[!.]*.parquet"))
        numbers = [int(path.stem) for path in present if path.stem.isdecimal() and len(path.stem) == 6]
        expected = [self.table_file(table, n) for n in range(max(recorded, max(numbers, default=-1) + 1))]
        for path in present.difference(expected):
            raise InputError(f"{path} was not written by dcbench, and would distort queries. Move it away.")
        for path in expected:
            if not path.exists():
                raise damaged(path, "it is not there")
        return expected

    def scan(self, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A table's rows, a file at a time."""
        for path in self.table_files(table):
            yield read_parquet(path, TABLES[table], columns)[0]

    def has_live_writer(self) -> bool:
        if not self.journal_file.exists():
            return False
        try:
            with FileLock(self.lock.lock_file, blocking=False):
                return False
        except Timeout:
            return True
        except OSError:  # a read-only copy
            return False
