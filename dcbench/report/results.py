"""Every result's verdict and sheet size. These are small, so none is ever left out."""

from itertools import accumulate

from dcbench.analysis.snapshot import Database
from dcbench.storage.rows import Row

_MOST_COLLAPSES = 3
_NOTABLE_LOSS = 500  # characters: half of a tiny sheet is no headline
_COLUMNS = {
    "checkpoint": "checkpoint",
    "position": "position",
    "question": "question",
    "correct": "correct",
    "status": "status",
    "size": "memory_chars",
    "growth": "memory_growth",
    "shrank": "memory_shrank",
    "placeholder": "placeholder",
    "rejected": "rejected_sheets",
    "notes": "notes.size",
}
_RESULTS = f"""
    WITH questions AS (
        SELECT question_id, row_number() OVER (ORDER BY min(position), question_id) AS question
        FROM result_rows GROUP BY question_id
    )
    SELECT shard, list(struct_pack({", ".join(f'"{name}" := {sql}' for name, sql in _COLUMNS.items())})
        ORDER BY checkpoint NULLS FIRST, position)
    FROM graded_rows JOIN questions USING (question_id) LEFT JOIN text_sizes notes ON notes.id = notes_id
    GROUP BY shard"""


def read_results(database: Database, shards: list[Row]) -> list[Row]:
    """For each shard: its `learning` and `held_out` rows in order, and the kind of `memory` that it keeps."""
    rows_of = dict(database.execute(_RESULTS).fetchall())
    return [_of_shard(rows_of.get(shard["shard"], [])) for shard in shards]


def collapses(shards: list[Row], results: list[Row]) -> list[Row]:
    """The largest losses, one to a shard, with those behind a placeholder first."""

    def harm(row: Row) -> tuple[bool, int]:
        return bool(row["placeholder"]), -row["growth"]

    def losses(own: Row) -> list[Row]:
        return [row for row in own["learning"] if row["shrank"] and -row["growth"] >= _NOTABLE_LOSS]

    worst = [
        max(shrunk, key=harm) | {"shard": index}
        for index, (shard, own) in enumerate(zip(shards, results, strict=True))
        # Synthesis writes a new sheet for each question, so a shorter one is no loss.
        if shard["method"] != "synthesis" and (shrunk := losses(own))
    ]
    return sorted(worst, key=harm, reverse=True)[:_MOST_COLLAPSES]


def _of_shard(rows: list[Row]) -> Row:
    learning = [row for row in rows if row["checkpoint"] is None]
    notes = [row.pop("notes") or 0 for row in rows][: len(learning)]
    memory = "sheet" if any(row["size"] is not None for row in learning) else "notes" if any(notes) else None
    if memory == "notes":
        for row, added, total in zip(learning, notes, accumulate(notes), strict=True):
            row |= {"size": total, "growth": added}
    return {"learning": learning, "held_out": rows[len(learning) :], "memory": memory}
