"""A results folder, read from Python."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dcbench.analysis.leaderboard import leaderboard
from dcbench.analysis.snapshot import Database, fetch, snapshot
from dcbench.analysis.views import connect
from dcbench.errors import DcbenchError
from dcbench.storage.folder import Folder
from dcbench.storage.rows import Row

_STOPPED = """
    SELECT task, model, approach, seed, done + holdout_done AS done, planned + holdout_planned AS planned,
        coalesce(reason, state) AS reason
    FROM shards WHERE NOT superseded AND done + holdout_done < planned + holdout_planned ORDER BY ALL
"""


class Stopped(NamedTuple):
    """A shard that has not answered all its questions."""

    task: str
    model: str
    approach: str
    seed: int | None
    done: int
    planned: int
    reason: str


@dataclass(frozen=True)
class Results:
    """Each call reads the folder as it is then. Part of a sweep is given out only with `partial=True`."""

    folder: Path

    @property
    def complete(self) -> bool:
        with snapshot(self.folder, texts=False) as database:
            return self._shortfall(database) is None

    @property
    def stopped(self) -> list[Stopped]:
        with snapshot(self.folder, texts=False) as database:
            return _stopped(database)

    def connect(self, *, partial: bool = False) -> Database:
        """A DuckDB connection with the views of `dcbench sql`."""
        return self._checked(connect(self.folder), partial)

    def to_arrow(self, *, partial: bool = False) -> pa.Table:
        """The `results` view: a row for each answered question."""
        with self._checked(snapshot(self.folder), partial) as database:
            return database.sql(
                "FROM results ORDER BY task, model, approach, seed, position"
            ).to_arrow_table()

    def leaderboard(self, *, control: str | None = None, partial: bool = False) -> list[Row]:
        """The rows of `dcbench leaderboard --format json`."""
        with self._checked(snapshot(self.folder, texts=False), partial) as database:
            return leaderboard(database, control=control)

    def _checked(self, database: Database, partial: bool) -> Database:
        if not partial and (shortfall := self._shortfall(database)):
            database.close()
            raise DcbenchError(f"{shortfall}\nPass partial=True to read what is there.")
        return database

    def _shortfall(self, database: Database) -> str | None:
        if stopped := _stopped(database):
            first = stopped[0]
            return (
                f"{self.folder} is not complete. Unfinished shards: {len(stopped)}. "
                f"{' / '.join(first[:3])} has {first.done} of {first.planned} answers: {first.reason}"
            )
        return (
            None if fetch(database, "SELECT 1 FROM current_shards") else f"{self.folder} has no shards yet."
        )


def open_results(folder: str | os.PathLike[str]) -> Results:
    path = Path(folder).absolute()
    Folder(path).read_manifest()
    return Results(path)


def _stopped(database: Database) -> list[Stopped]:
    return [Stopped(**row) for row in fetch(database, _STOPPED)]
