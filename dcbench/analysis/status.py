"""How far each shard is, what it has cost, and why it stopped."""

from pathlib import Path
from typing import NamedTuple

from dcbench.analysis.selection import marks_of
from dcbench.analysis.snapshot import fetch, snapshot
from dcbench.storage.folder import Folder
from dcbench.storage.rows import Row

COLUMNS = (
    *("task", "model", "approach", "seed", "state", "reason", "done", "planned", "correct"),
    *("holdout_done", "holdout_planned", "calls", "cost_usd", "known_cost_usd"),
    *("feedback", "batch", "simulated", "shard"),
)


class Status(NamedTuple):
    shards: list[Row]  # superseded ones too, as their cost counts towards the budget
    unconfirmed_usd: float  # the most that calls with no stored reply can have cost
    running: bool
    unsaved: bool  # a killed writer left rows in the journal, which the next writer takes over


def status(path: Path | str) -> Status:
    folder = Folder(Path(path))
    database = snapshot(path, texts=False)
    order = {
        row["shard"]: index for index, row in enumerate(fetch(database, "SELECT shard FROM stored_shards"))
    }
    shards = fetch(database, f"SELECT {', '.join(COLUMNS)} FROM shards")
    shards.sort(key=lambda row: order[row["shard"]])
    running = folder.has_live_writer()
    return Status(
        [row | {"marks": ", ".join(marks_of(row))} for row in shards],
        folder.read_manifest().unconfirmed_usd,
        running,
        unsaved=not running and folder.journal_file.exists(),
    )
