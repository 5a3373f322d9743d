"""A results folder as one HTML file."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from dcbench.analysis.leaderboard import leaderboard
from dcbench.analysis.selection import Selection, select
from dcbench.analysis.snapshot import Database, fetch, snapshot
from dcbench.analysis.transcripts import SHARD_NAMES, as_options
from dcbench.errors import InputError
from dcbench.report import DEFAULT_TEXT_MB, MOST_TEXT_MB
from dcbench.report.curves import WINDOW, curves_of
from dcbench.report.gpqa import shards_with_gpqa
from dcbench.report.page import render_page
from dcbench.report.results import collapses, read_results
from dcbench.report.texts import choose_transcripts, measure_texts, pack_transcripts
from dcbench.storage.files import write_atomically
from dcbench.storage.rows import Row

_SHARD_FACTS = ("state", "method", "batch")


class Written(NamedTuple):
    path: Path
    notes: list[str]  # what was left out, and why


def write_report(
    folder: Path,
    output: Path | None = None,
    only: Selection | None = None,
    control: str | None = None,
    text_mb: float = DEFAULT_TEXT_MB,
    include_gpqa: bool = False,
) -> Written:
    if not 0 <= text_mb <= MOST_TEXT_MB:
        raise InputError(f"a report holds from 0 to {MOST_TEXT_MB} MB of text, not {text_mb}.")
    output = output or folder / "report.html"
    if output.suffix.lower() not in (".html", ".htm"):  # also keeps it off results, configs and keys
        raise InputError(f"the report's name must end in .html, which {output} does not.")
    database = snapshot(folder)
    shards = select(fetch(database, "FROM current_shards"), only)
    if not shards:
        raise InputError(f"{folder} has no results yet.")
    progress = {row["shard"]: row for row in fetch(database, "SELECT shard, state FROM shards")}
    shards = [shard | progress[shard["shard"]] for shard in shards]

    measure_texts(database)
    gpqa = shards_with_gpqa(database) & {shard["shard"] for shard in shards}
    withheld = set() if include_gpqa else gpqa
    quoted = [shard["shard"] for shard in shards if shard["shard"] not in withheld]
    chosen, wanted = choose_transcripts(database, quoted, int(text_mb * 1e6))
    notes = _notes(chosen, wanted, text_mb, len(gpqa), include_gpqa)

    parts = _parts(database, shards, withheld, leaderboard(database, only, control))
    parts["sweep"] |= {"name": folder.resolve().name, "notes": notes}
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(output, render_page(folder.resolve().name, parts).encode(errors="replace"))
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}. Name another with --output.") from error
    return Written(output, notes)


def _parts(database: Database, shards: list[Row], withheld: set[str], board: list[Row]) -> Row:
    """What the page reads, by name. It unpacks `sweep` when it opens, and any other part on first use."""
    results = read_results(database, shards)
    transcripts, chunks = pack_transcripts(database)
    members: dict[tuple[str, ...], list[int]] = {}
    parts: Row = {f"texts-{index}": chunk for index, chunk in enumerate(chunks)}
    for index, shard in enumerate(shards):
        members.setdefault(tuple(shard[name] for name in SHARD_NAMES[:3]), []).append(index)
        parts[f"results-{index}"] = results[index]
        if own := transcripts.get(shard["shard"]):
            parts[f"transcripts-{index}"] = {"initial": shard["initial_memory"], "questions": own}
    cells: list[Row] = []
    for row in board:
        own_shards = members[row["task"], row["model"], row["approach"]]
        curves = curves_of([(shards[index], results[index]) for index in own_shards])
        parts[f"curves-{len(cells)}"] = curves
        cells.append(row | {"shards": own_shards})
    parts["sweep"] = {
        "built": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "window": WINDOW,
        "cells": cells,
        "shards": [_described(*pair, withheld) for pair in zip(shards, results, strict=True)],
        "collapses": collapses(shards, results),
        "chunk_sizes": [len(chunk) for chunk in chunks],
    }
    return parts


def _described(shard: Row, results: Row, withheld: set[str]) -> Row:
    return {name: shard[name] for name in _SHARD_FACTS} | {
        "seed": None if shard["seed"] is None else str(shard["seed"]),  # JavaScript would round a large one
        "options": as_options(shard),
        "imported": shard["source"] is not None,
        "withheld": shard["shard"] in withheld,
        "memory": results["memory"],
    }


def _notes(chosen: int, wanted: int, text_mb: float, gpqa_shards: int, include_gpqa: bool) -> list[str]:
    notes = []
    if gpqa_shards and include_gpqa:
        notes.append("This report may hold GPQA's text, whose authors ask that it not be published.")
    elif gpqa_shards:
        notes.append(
            f"The text of {gpqa_shards} shard{'s' * (gpqa_shards > 1)} is left out, as it may quote GPQA, "
            "whose authors ask that it not be published. --include-gpqa keeps it in."
        )
    if chosen < wanted:
        notes.append(
            f"{wanted - chosen:,} of {wanted:,} transcripts are left out, to keep within {text_mb:g} MB of "
            "text. Every number covers all results. Kept first: the worst sheet faults, the first seed's "
            "last sheets, then each seed's questions in order. For more, raise --text-mb or narrow the "
            "report with --task, --model or --approach."
        )
    return notes
