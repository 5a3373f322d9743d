"""What happened at a question: its prompts, replies and code runs in order, and its verdict."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dcbench.analysis.selection import Selection, select
from dcbench.analysis.snapshot import Database, fetch
from dcbench.errors import InputError, unknown
from dcbench.storage.rows import Row

SHARD_NAMES = ("task", "model", "approach", "seed")
STATUSES = ("ok", "no_answer", "truncated", "refused", "overflow")

_MOST_CANDIDATES = 30
_PROPOSING_ROLES = ("curator", "distiller")
_AT_PLACE = """SEMI JOIN {places} p
    ON p.shard = x.shard AND p.position = x.position AND p.checkpoint IS NOT DISTINCT FROM x.checkpoint"""
_RESULTS = f"""
    SELECT shard, checkpoint, position, question_id, target, answer, correct, status, output_id, memory_id,
        notes_id, curations, retrieved, similarities, dropped_examples
    FROM result_rows x {_AT_PLACE} ORDER BY shard, checkpoint NULLS FIRST, position"""
_CALLS = f"""
    SELECT shard, checkpoint, position, 'call' AS kind, sequence, role, called_model, messages, reasoning_id,
        reply_id, status, finish_reason, input_tokens, output_tokens, cached_tokens, cost_usd, latency_s
    FROM stored_calls x {_AT_PLACE}"""
_CODE_RUNS = f"""
    SELECT shard, checkpoint, position, 'code' AS kind, sequence, code_id, output_id, outcome, seconds
    FROM stored_code_runs x {_AT_PLACE}"""


@dataclass(frozen=True)
class Filter:
    positions: Sequence[int] = ()
    checkpoint: int | None = None  # None: the learning questions
    correct: bool | None = None
    statuses: Sequence[str] = ()
    search: str | None = None


def choose_shard(database: Database, only: Selection, among: str = "true") -> Row:
    """The one shard that `only` leaves. Of several, those that fail the SQL condition `among` drop out."""
    shards = select(fetch(database, f"SELECT *, {among} AS suits FROM current_shards"), only)
    shards = [shard for shard in shards if shard["suits"]] or shards
    if not shards:
        raise InputError("there are no results here yet.")
    if len(shards) == 1:
        return shards[0]
    varying = [name for name in SHARD_NAMES if len({shard[name] for shard in shards}) > 1]
    lines = [f"  {as_options(shard, varying)}" for shard in shards[:_MOST_CANDIDATES]]
    if len(shards) > _MOST_CANDIDATES:
        lines.append(f"  and {len(shards) - _MOST_CANDIDATES} more, which `dcbench status` lists")
    raise InputError("\n".join([f"{len(shards)} shards fit. Add one of:", *lines]))


def as_options(shard: Row, names: Sequence[str] = SHARD_NAMES) -> str:
    """The command-line options that choose this shard."""
    from shlex import quote

    return " ".join(f"--{name} {quote(str(shard[name]))}" for name in names if shard[name] is not None)


def title_of(shard: Row) -> str:
    seed = "" if shard["seed"] is None else f" / seed {shard['seed']}"
    return f"{shard['task']} / {shard['model']} / {shard['approach']}{seed}"


def require_position(shard: Row, position: int, answered: Collection[int]) -> None:
    if position not in answered:
        known = f"Positions run from {min(answered)} to {max(answered)}" if answered else "It has none yet"
        gaps = ", with gaps" if answered and len(answered) <= max(answered) - min(answered) else ""
        raise InputError(f"{title_of(shard)} has no answer at position {position}. {known}{gaps}.")


def find_questions(database: Database, shard: Row, wanted: Filter) -> list[Row]:
    """The shard's answered questions that pass the filter, in order."""
    for status in wanted.statuses:
        if status not in STATUSES:
            raise InputError(unknown("status", status, STATUSES))
    if wanted.checkpoint is not None and wanted.checkpoint not in (shard["checkpoints"] or ()):
        if not shard["checkpoints"]:
            raise InputError(f"{title_of(shard)} has no held-out questions, so no checkpoint.")
        raise InputError(unknown("checkpoint", wanted.checkpoint, map(str, shard["checkpoints"])))
    rows = fetch(
        database,
        "SELECT shard, checkpoint, position, correct, status, answer, target, question_id, output_id "
        "FROM result_rows WHERE shard = ? AND checkpoint IS NOT DISTINCT FROM ? ORDER BY position",
        [shard["shard"], wanted.checkpoint],
    )
    for position in wanted.positions:
        require_position(shard, position, {row["position"] for row in rows})
    rows = [
        row
        for row in rows
        if row["position"] in (wanted.positions or [row["position"]])
        and wanted.correct in (None, row["correct"])
        and row["status"] in (wanted.statuses or STATUSES)
    ]
    needle = (wanted.search or "").casefold()
    return [
        row
        for row in with_texts(database, rows)
        if any(needle in (row[name] or "").casefold() for name in ("question", "output"))
    ]


def read_transcripts(database: Database, shard: Row, questions: Sequence[Row]) -> Iterator[Row]:
    """With every text in full, and each message exactly as it was sent."""
    types = {"shard": pa.string(), "checkpoint": pa.int32(), "position": pa.int32()}
    database.register("shown_places", pa.Table.from_pylist(list(questions), pa.schema(types.items())))
    for transcript in with_texts(database, read_outlines(database, "shown_places")):
        for event in transcript["events"]:
            for message in event.get("messages", ()):
                message["content"] = "".join(message.pop("parts"))
        yield {name: shard[name] for name in (*SHARD_NAMES, "simulated")} | transcript


def read_outlines(database: Database, places: str) -> list[Row]:
    """The transcripts of the questions in the table `places`, with ids in place of long texts."""

    def rows(query: str) -> list[Row]:
        return fetch(database, query.format(places=places))

    outlines: dict[tuple[str, int | None, int], Row] = {
        (r["shard"], r["checkpoint"], r["position"]): r | {"events": []} for r in rows(_RESULTS)
    }
    # The sort is stable: code that a provider ran follows the call whose number it shares.
    for event in sorted([*rows(_CALLS), *rows(_CODE_RUNS)], key=lambda event: event["sequence"] or 0):
        outlines[event.pop("shard"), event.pop("checkpoint"), event.pop("position")]["events"].append(event)
    for outline in outlines.values():
        calls = [event for event in outline["events"] if event["kind"] == "call"]
        costs = [call["cost_usd"] for call in calls]
        outline["cost_usd"] = sum(costs) if costs and None not in costs else None
        proposers = [call for call in calls if call["role"] in _PROPOSING_ROLES]
        if len(proposers) == len(outline["curations"] or ()):
            for call, curation in zip(proposers, outline["curations"] or (), strict=True):
                call["curation"] = curation
    return list(outlines.values())


def with_texts(database: Database, rows: Sequence[Row]) -> Iterator[Row]:
    ids: set[int] = set()
    for row in rows:
        replace_ids(row, ids.add)
    texts = read_texts(database, ids)
    return (replace_ids(row, texts.__getitem__) for row in rows)


def replace_ids(row: Row, lookup: Callable[[int], Any]) -> Row:
    """A copy in which `reply_id` has become `reply`, `part_ids` has become `parts`, and so on."""
    copy: Row = {}
    for name, value in row.items():
        if name.endswith("_id"):
            copy[name[:-3]] = None if value is None else lookup(value)
        elif name.endswith("_ids"):
            copy[f"{name[:-4]}s"] = list(map(lookup, value))
        elif name in ("events", "messages"):
            copy[name] = [replace_ids(item, lookup) for item in value or ()]
        else:
            copy[name] = value
    return copy


def read_texts(database: Database, ids: Collection[int]) -> dict[int, str]:
    database.register("wanted_texts", pa.table({"id": pa.array(list(ids), pa.int64())}))
    query = "SELECT id, text FROM stored_texts SEMI JOIN wanted_texts USING (id)"
    return dict(database.execute(query).fetchall())
