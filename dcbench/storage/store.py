"""The one writer of a results folder."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import pyarrow as pa
from filelock import Timeout

from dcbench.errors import DcbenchError, InputError
from dcbench.storage.files import damaged, write_parquet
from dcbench.storage.folder import Folder, Manifest
from dcbench.storage.journal import Entry, Journal
from dcbench.storage.rows import Row, Rows
from dcbench.storage.schema import SHARDS, TABLES
from dcbench.storage.segments import Segments


class WriteError(DcbenchError):
    """The disk is full or failing. Everything committed before is safe."""


class Store:
    """Opening it locks the folder and finishes whatever a killed writer left in the journal."""

    def __init__(self, path: Path, compression_level: int = 3) -> None:
        self.folder = Folder(path)
        self._flushing = threading.Lock()
        self._lock_folder()
        with ExitStack() as undo, self._writing():
            undo.callback(self.folder.lock.release)
            if not self.folder.exists:
                self._create()
            self._tables = {name: Segments(self.folder, name, compression_level) for name in TABLES}
            self._shards = {row["shard"]: row for row in self.folder.read_shards()}
            self._text_ids = {
                identifier
                for part in self.folder.scan("texts", ["id"])
                for identifier in part["id"].to_pylist()
            }
            last_exported = max(table.journal_through for table in self._tables.values())
            self._journal = Journal(self.folder.journal_file, last_exported)
            undo.callback(self._journal.close, delete=False)
            self.flush()
            self.unconfirmed_usd = self.folder.read_manifest().unconfirmed_usd
            undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def shards(self) -> list[Row]:
        """The shard rows as of the last flush."""
        return list(self._shards.values())

    def warm_up(self) -> None:
        """pyarrow imports pandas, if it is there, with its first rows. In mid-run that stalls every call."""
        pa.Table.from_pylist([{}], SHARDS)

    def commit(self, rows: Rows, unconfirmed_usd: float | None = None) -> None:
        """Save all the rows or none. A `shards` row may be partial: it updates the row with its `shard`."""
        if unconfirmed_usd is not None:
            self.unconfirmed_usd = unconfirmed_usd
        with self._writing():
            self._journal.append(Entry(rows, self.unconfirmed_usd))

    def flush(self) -> None:
        """Move the journal's rows into Parquet. It may run in another thread beside `commit`."""
        with self._flushing, self._writing():
            entries = self._journal.read()
            if not entries:
                return
            newest, last_entry = entries[-1]
            for name, table in self._tables.items():
                unexported = (entry for number, entry in entries if number > table.journal_through)
                rows = [row for entry in unexported for row in entry.rows.get(name, ())]
                if name == "texts":
                    self._append_texts(rows, newest)
                elif rows:
                    table.append(rows, newest)
            self._update_shards([row for _, entry in entries for row in entry.rows.get("shards", ())])
            counts = {name: len(table.files) for name, table in self._tables.items()}
            counts["shards"] = int(bool(self._shards))
            self.folder.write_manifest(
                Manifest(file_counts=counts, unconfirmed_usd=last_entry.unconfirmed_usd)
            )
            self._journal.forget_through(newest)

    def rewrite_results(self, change: Callable[[pa.Table], pa.Table | None]) -> None:
        """Replace each results file's rows by `change(rows)`, unless that is None. Each file is atomic."""
        self.flush()
        with self._writing():
            self._tables["results"].rewrite(change)

    def close(self) -> None:
        exported = False
        try:
            self.flush()
            exported = True
        finally:
            self._journal.close(delete=exported)
            self.folder.lock.release()

    def _lock_folder(self) -> None:
        try:
            self.folder.path.mkdir(parents=True, exist_ok=True)
            self.folder.lock.acquire(timeout=0.5)  # a reader may hold it for an instant
        except Timeout:
            raise InputError(f"another dcbench is writing to {self.folder.path}. Let it end first.") from None
        except OSError as error:
            raise InputError(f"cannot write results to {self.folder.path}: {error.strerror}.") from error

    def _create(self) -> None:
        if self.folder.shards_file.exists() or self.folder.journal_file.exists():
            raise damaged(self.folder.manifest_file, "it is not there")
        self.folder.write_manifest(Manifest())

    def _append_texts(self, rows: list[Row], journal_through: int) -> None:
        if new := {row["id"]: row for row in rows if row["id"] not in self._text_ids}:
            self._tables["texts"].append(list(new.values()), journal_through)
            self._text_ids.update(new)

    def _update_shards(self, updates: list[Row]) -> None:
        if not updates:
            return
        for update in updates:
            self._shards[update["shard"]] = self._shards.get(update["shard"], {}) | update
        write_parquet(self.folder.shards_file, pa.Table.from_pylist(self.shards, SHARDS))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WriteError(
                f"cannot write to {self.folder.path}: {error}. "
                "What was saved is intact: free some space and run the same command again."
            ) from error
