"""The first stop of every write: committed in microseconds, and emptied as Parquet takes the rows over."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from dcbench.storage.files import damaged
from dcbench.storage.rows import Rows


class Entry(msgspec.Struct):
    rows: Rows
    unconfirmed_usd: float


class Journal:
    """Numbered entries, safe to use from several threads. A full or failing disk raises OSError."""

    def __init__(self, path: Path, last_exported: int) -> None:
        self._path = path
        self._lock = threading.Lock()
        with self._guard():
            self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            # NORMAL survives any kill. A power cut can cost the entries since the last Parquet write.
            self._database.executescript(
                "PRAGMA page_size = 16384; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
                "CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY, entry BLOB NOT NULL)"
            )
            (newest,) = self._database.execute("SELECT max(number) FROM entries").fetchone()
        self._newest: int = max(newest or 0, last_exported)

    def append(self, entry: Entry) -> None:
        content = msgspec.msgpack.encode(entry)
        with self._guard():
            self._database.execute("INSERT INTO entries VALUES (?, ?)", (self._newest + 1, content))
            self._newest += 1

    def read(self) -> list[tuple[int, Entry]]:
        with self._guard():
            stored = self._database.execute("SELECT number, entry FROM entries ORDER BY number").fetchall()
        try:
            return [(number, msgspec.msgpack.decode(content, type=Entry)) for number, content in stored]
        except (msgspec.DecodeError, UnicodeError) as error:
            raise damaged(self._path, str(error)) from error

    def forget_through(self, number: int) -> None:
        with self._guard():
            self._database.execute("DELETE FROM entries WHERE number <= ?", (number,))

    def close(self, delete: bool) -> None:
        with self._guard():
            self._database.close()
        if delete:
            for suffix in ("-wal", ""):
                self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise OSError(str(error)) from error
        except sqlite3.DatabaseError as error:
            raise damaged(self._path, str(error)) from error
