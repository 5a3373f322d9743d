"""Reading back how far shards got."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from dcbench.engine.shard import EffectKey, Finished, Place, Progress, SavedEffects, ShardSpec
from dcbench.questions import Attempt
from dcbench.sheets import EMPTY_SHEET
from dcbench.storage.folder import Folder
from dcbench.storage.lookup import rows_of, texts_by_id
from dcbench.storage.rows import Row

_PLACE = ["shard", "position", "checkpoint"]


@dataclass(slots=True)
class Tally:
    done: int = 0  # held-out questions included
    answered: int = 0
    correct: int = 0
    cost_usd: float | None = 0.0  # None: unknown

    def add_result(self, row: Row) -> None:
        self.done += 1
        if row["checkpoint"] is None:
            self.answered += 1
            self.correct += row["correct"]

    def add_call(self, row: Row) -> None:
        cost = row["cost_usd"]
        self.cost_usd = None if cost is None or self.cost_usd is None else self.cost_usd + cost


def read_tallies(folder: Folder, specs: Sequence[ShardSpec]) -> dict[str, Tally]:
    by_id, tallies = {spec.id: spec for spec in specs}, {spec.id: Tally() for spec in specs}
    if folder.exists:
        for row in rows_of(folder, "results", by_id, [*_PLACE, "correct"]):
            if by_id[row["shard"]].plans(_place(row)):
                tallies[row["shard"]].add_result(row)
        for row in rows_of(folder, "calls", by_id, ["shard", "cost_usd"]):
            tallies[row["shard"]].add_call(row)
    return tallies


def spent_usd(folder: Folder) -> float:
    """Every known cost in the folder, that of superseded shards too."""
    parts = folder.scan("calls", ["cost_usd"]) if folder.exists else ()
    return sum(sum(part["cost_usd"].drop_null().to_pylist()) for part in parts)


def read_progress(folder: Folder, specs: Sequence[ShardSpec]) -> dict[str, Progress]:
    by_id, progress = {spec.id: spec for spec in specs}, {spec.id: Progress() for spec in specs}
    results: defaultdict[str, dict[Place, Row]] = defaultdict(dict)
    columns = [*_PLACE, "correct", "status", "output_id", "memory_id", "notes_id", "dropped_examples"]
    for row in rows_of(folder, "results", by_id, columns):
        if by_id[row["shard"]].plans(_place(row)):
            results[row["shard"]][_place(row)] = row
    for shard, rows in results.items():
        _forget_unread_texts(by_id[shard], rows)
    finished = [row for rows in results.values() for row in rows.values()]
    wanted = [row[column] for row in finished for column in ("output_id", "memory_id", "notes_id")]
    texts: dict[int | None, str] = {**texts_by_id(folder, wanted)}  # type: ignore[dict-item]
    for row in finished:
        attempt = Attempt(
            texts.get(row["output_id"], ""), "ok" if row["status"] == "no_answer" else row["status"]
        )
        progress[row["shard"]].finished[_place(row)] = Finished(
            attempt,
            row["correct"],
            texts.get(row["memory_id"]),
            texts.get(row["notes_id"]),
            row["dropped_examples"],
        )
    unfinished = read_effects(folder, by_id, lambda shard, place: place not in results[shard])
    for shard, effects in unfinished.items():
        progress[shard].effects = effects
    return progress


def read_effects(
    folder: Folder, shards: Collection[str], is_wanted: Callable[[str, Place], bool]
) -> dict[str, dict[Place, SavedEffects]]:
    effects = [
        (row, row[text_column], row.get("status", "ok"))
        for table, text_column, more in (("calls", "reply_id", ["status"]), ("code_runs", "output_id", []))
        for row in rows_of(folder, table, shards, [*_PLACE, "request", "occurrence", text_column, *more])
        if row["request"] is not None and is_wanted(row["shard"], _place(row))
    ]
    texts = texts_by_id(folder, (text for _, text, _ in effects))
    found: dict[str, dict[Place, SavedEffects]] = {shard: {} for shard in shards}
    for row, text, status in effects:
        saved = found[row["shard"]].setdefault(_place(row), {})
        saved.setdefault(EffectKey(row["request"], row["occurrence"]), (texts[text], status))
    return found


def read_final_memory(folder: Folder, spec: ShardSpec) -> str:
    """A complete shard's last sheet, or else all its notes."""
    stored = rows_of(folder, "results", [spec.id], [*_PLACE, "memory_id", "notes_id"])
    rows = sorted(
        (row for row in stored if row["checkpoint"] is None and spec.plans(_place(row))), key=_place
    )
    sheets = [row["memory_id"] for row in rows if row["memory_id"] is not None]
    wanted = sheets[-1:] or [row["notes_id"] for row in rows if row["notes_id"] is not None]
    texts = texts_by_id(folder, wanted)
    return (
        "\n\n".join(texts[identifier] for identifier in wanted)
        if wanted
        else spec.first_memory or EMPTY_SHEET
    )


def _place(row: Row) -> Place:
    return Place(row["position"], row["checkpoint"])


def _forget_unread_texts(spec: ShardSpec, rows: dict[Place, Row]) -> None:
    reads_examples, checkpoints = spec.approach.build().reads_examples, set(spec.checkpoints)
    with_sheet = {place for place, row in rows.items() if row["memory_id"] is not None}
    for (position, checkpoint), row in rows.items():
        is_replaced = Place(position + 1) in with_sheet and position + 1 not in checkpoints
        if checkpoint is not None or is_replaced:
            row["memory_id"] = None
        if checkpoint is not None or not reads_examples:
            row["output_id"] = row["notes_id"] = None
