"""What a learner was asked, and each sheet it had. With no answer key, they stay out of `results`."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dcbench.errors import DcbenchError
from dcbench.questions import Example

FILE_NAME = "learner.sqlite"
_SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS turns (
        number INTEGER PRIMARY KEY, position INTEGER UNIQUE, turn TEXT NOT NULL, example TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS sheets (position INTEGER PRIMARY KEY, sheet TEXT NOT NULL);
"""


@dataclass(frozen=True)
class Turn:
    """One question, and what came of it."""

    position: int
    question: str
    answer: str | None
    output: str
    status: str  # ok, no_answer, truncated, refused or overflow
    correct: bool | None  # None: no key was given


class TurnLog:
    """A turn's `number` is never used again. Its `position` is null once it is rolled back."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        with self._explaining():
            self._database = sqlite3.connect(self._path)
            self._database.executescript(_SCHEMA)

    @property
    def next_number(self) -> int:
        return int(self._read("SELECT coalesce(max(number) + 1, 0) FROM turns")[0])

    def turns(self) -> list[Turn]:
        return [msgspec.json.decode(text, type=Turn) for text in self._current("turn")]

    def examples(self) -> list[Example]:
        return [msgspec.json.decode(text, type=Example) for text in self._current("example")]

    def sheet_at(self, position: int) -> str | None:
        """The sheet that the question at this position starts from, if any was written by then."""
        query = "SELECT sheet FROM sheets WHERE position <= ? ORDER BY position DESC LIMIT 1"
        return next(iter(self._read(query, position)), None)

    def add(self, number: int, turn: Turn, example: Example, sheet: str | None) -> None:
        texts = (msgspec.json.encode(value).decode() for value in (turn, example))
        with self._explaining(), self._database:
            self._database.execute("INSERT INTO turns VALUES (?, ?, ?, ?)", (number, turn.position, *texts))
            if sheet is not None:
                self._database.execute("INSERT INTO sheets VALUES (?, ?)", (turn.position + 1, sheet))

    def set_sheet(self, position: int, sheet: str) -> None:
        with self._explaining(), self._database:
            self._database.execute("INSERT OR REPLACE INTO sheets VALUES (?, ?)", (position, sheet))

    def roll_back(self, position: int) -> None:
        with self._explaining(), self._database:
            self._database.execute("UPDATE turns SET position = NULL WHERE position >= ?", (position,))
            self._database.execute("DELETE FROM sheets WHERE position > ?", (position,))

    def close(self) -> None:
        self._database.close()

    def _current(self, column: str) -> list[str]:
        return self._read(f"SELECT {column} FROM turns WHERE position IS NOT NULL ORDER BY position")

    def _read(self, query: str, *parameters: int) -> list[str]:
        with self._explaining():
            return [value for (value,) in self._database.execute(query, parameters)]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise DcbenchError(f"cannot use {self._path}: {error}.") from error
