"""Finding the shards whose text may quote GPQA, whose authors ask that it not be published."""

import hashlib
import json
import re
from functools import cache
from importlib.resources import files

from dcbench.analysis.snapshot import Database, fetch
from dcbench.sheets import EMPTY_SHEET
from dcbench.storage.rows import Row, text_id

_OPENING = 80  # letters and digits: enough to tell questions apart, and mostly before the shuffled options


def opening_digest(question: str) -> str:
    return _digest(_letters(question)[:_OPENING])


def shards_with_gpqa(database: Database) -> set[str]:
    """Those that ask GPQA's questions under any name, and those that start from such a shard's memory."""
    questions = [
        row["id"]
        for row in fetch(database, "SELECT id, opening FROM text_sizes WHERE opening IS NOT NULL")
        if opening_digest(row["opening"]) in _known_openings()
    ]
    asking = fetch(
        database,
        "SELECT DISTINCT shard FROM stored_results WHERE question_id IN (SELECT unnest(?::BIGINT[]))",
        [questions],
    )
    # Superseded shards count too, as their memories may live on in others.
    shards = fetch(database, "SELECT shard, task, fingerprint, settings, initial_memory FROM stored_shards")
    quotes = cache(_quotes_a_question)
    found = {row["shard"] for row in asking}
    found |= {s["shard"] for s in shards if "gpqa" in s["task"].lower() or quotes(s["initial_memory"] or "")}
    while found and (heirs := _heirs(database, shards, found) - found):
        found |= heirs
    return found


def _heirs(database: Database, shards: list[Row], sources: set[str]) -> set[str]:
    first_sheet = {s["shard"]: text_id((s["initial_memory"] or "").strip()) for s in shards}
    memories = fetch(
        database,
        "SELECT DISTINCT shard, memory_id FROM stored_results WHERE shard IN (SELECT unnest(?::VARCHAR[]))",
        [list(sources)],
    )
    # A sheet that a source merely started from, such as the empty one, owes nothing to its questions.
    written = {row["memory_id"] for row in memories if row["memory_id"] != first_sheet[row["shard"]]}
    written -= {text_id(""), text_id(EMPTY_SHEET)}
    fingerprints = {shard["fingerprint"] for shard in shards if shard["shard"] in sources} - {None}
    return {
        shard["shard"]
        for shard in shards
        if first_sheet[shard["shard"]] in written
        or json.loads(shard["settings"] or "{}").get("source", {}).get("shard") in fingerprints
    }


def _quotes_a_question(sheet: str) -> bool:
    letters, known = _letters(sheet), _known_openings()
    return any(_digest(letters[at : at + _OPENING]) in known for at in range(len(letters) - _OPENING + 1))


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]+", "", text.lower())


def _digest(letters: str) -> str:
    return hashlib.sha256(letters.encode()).hexdigest()[:16]


@cache
def _known_openings() -> frozenset[str]:
    """`opening_digest` of each question of GPQA Diamond. No text can be recovered from them."""
    return frozenset(files(__package__).joinpath("gpqa_digests.txt").read_text(encoding="utf-8").split())
