"""Writing shards in the reference's format, for notebooks that read it."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

import msgspec

from dcbench.analysis.reference_files import Exported, NamedScorer, RowFacts, params_file, read_params
from dcbench.analysis.reference_rows import Step, reference_row
from dcbench.analysis.selection import Selection, select
from dcbench.analysis.snapshot import Database, fetch, snapshot
from dcbench.errors import InputError
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME
from dcbench.scoring import extract_answer
from dcbench.storage.files import write_atomically
from dcbench.storage.rows import Row, text_id

_ROWS_AT_ONCE = 20_000  # shards are read in groups, as each reading goes through all the texts
_SUPERSEDED = "SELECT shard, task, model, approach FROM stored_shards WHERE superseded"
_LEARNING = "checkpoint IS NULL AND shard IN (SELECT unnest($1))"
_RESULTS = f"FROM result_rows WHERE {_LEARNING}"
_CALLS = f"FROM call_rows WHERE role = 'generator' AND {_LEARNING}"
_TEXTS = f"""
    FROM stored_texts WHERE id IN (
        SELECT unnest([question_id, output_id, memory_id, notes_id] || coalesce(shown_ids, [])) {_RESULTS}
        UNION SELECT unnest([reply_id] || flatten([m.part_ids FOR m IN messages])) {_CALLS}
    )
"""

Texts = dict[int | None, str]


def export_runs(path: Path, out: Path, only: Selection | None = None) -> list[Path]:
    """A JSONL file and its `_params.json` for each shard. Held-out answers, tokens and costs are left out."""
    database = snapshot(path)
    current = fetch(database, "FROM shards WHERE NOT superseded ORDER BY task, model, approach, seed")
    cells: dict[tuple[str, ...], list[str]] = {}
    for shard in current:
        cells.setdefault(_cell_of(shard), []).append(shard["shard"])
    shards = [shard for shard in select(current, only) if shard["done"]]
    if not shards:
        raise InputError(f"{path} has no results to export.")
    files: dict[str, Path] = {}
    try:
        taken: set[str] = set()
        for shard in shards:
            files[shard["shard"]] = _free_file(out, shard, len(cells[_cell_of(shard)]) > 1, taken)
        for group in _groups(shards):
            for shard, rows, facts in _convert(database, group):
                _write(files[shard["shard"]], rows, _params(shard, facts, cells[_cell_of(shard)]))
        exported = set(map(_cell_of, shards))
        replaced = [row["shard"] for row in fetch(database, _SUPERSEDED) if _cell_of(row) in exported]
        _remove_stale(list(files.values()), {*files, *replaced})
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error}.") from error
    return list(files.values())


def _reference_name(method: str) -> str:
    return next((theirs for theirs, ours in APPROACH_BY_REFERENCE_NAME.items() if ours == method), method)


def _cell_of(shard: Row) -> tuple[str, ...]:
    return shard["task"], shard["model"], shard["approach"]


def _free_file(out: Path, shard: Row, several_seeds: bool, taken: set[str]) -> Path:
    parts = [shard["model"], _reference_name(shard["method"])]
    parts += [shard["approach"]] if shard["approach"] != shard["method"] else []
    parts += [f"seed{shard['seed']}"] if several_seeds else []
    stem = "_".join(map(_file_name, parts))
    names = chain([stem], (f"{stem}_{number}" for number in count(2)))
    candidates = (out / _file_name(shard["task"]) / f"{name}.jsonl" for name in names)
    file = next(file for file in candidates if str(file).casefold() not in taken)
    taken.add(str(file).casefold())
    params = params_file(file)
    if (file.exists() or params.exists()) and not (params.exists() and b'"dcbench":' in params.read_bytes()):
        raise InputError(f"{file} exists and is not an earlier export. Choose another --out.")
    return file


def _remove_stale(written: list[Path], shards: set[str]) -> None:
    """Earlier exports of these shards under other names, which a notebook would take for current runs."""
    for folder in {file.parent for file in written}:
        for file in set(folder.glob("*.jsonl")).difference(written):
            with suppress(InputError):  # whatever it is, it is not ours
                exported = read_params(params_file(file))[1].dcbench
                if exported and exported.shard in shards:
                    file.unlink()
                    params_file(file).unlink()


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.+-]|^\.", "_", name).encode()[:60].decode(errors="ignore")


def _groups(shards: list[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    rows = 0
    for shard in shards:
        if group and rows + shard["done"] > _ROWS_AT_ONCE:
            yield group
            group, rows = [], 0
        group.append(shard)
        rows += shard["done"]
    yield group


def _convert(database: Database, shards: list[Row]) -> Iterator[tuple[Row, list[Row], dict[int, RowFacts]]]:
    wanted = [[shard["shard"] for shard in shards]]
    texts: Texts = dict(database.execute(_TEXTS, wanted).fetchall())
    results: dict[str, dict[int, Row]] = {}
    for result in fetch(database, f"{_RESULTS} ORDER BY position", wanted):
        results.setdefault(result["shard"], {})[result["position"]] = result | {"calls": []}
    for call in fetch(
        database, f"SELECT shard, position, messages, reply_id {_CALLS} ORDER BY sequence", wanted
    ):
        if call["position"] in results[call["shard"]]:
            results[call["shard"]][call["position"]]["calls"].append(call)
    for shard in shards:
        rows, facts = [], {}
        for result in results[shard["shard"]].values():
            rows.append(row := _row(shard, result, results[shard["shard"]], texts))
            notes = {"notes": texts.get(result["notes_id"])}
            facts[text_id(row["input"])] = msgspec.convert(result | notes, RowFacts)
        yield shard, rows, facts


def _row(shard: Row, result: Row, by_position: dict[int, Row], texts: Texts) -> Row:
    question, output = texts[result["question_id"]], texts.get(result["output_id"], "")
    memory = texts.get(result["memory_id"])
    previous = by_position.get(result["position"] - 1)
    steps = _steps(result["calls"], texts) or [Step()]
    if len(steps) == 1 or shard["method"] != "majority":
        steps[-1].generator_output, steps[-1].generator_answer = output, result["answer"]
    if shard["method"] in ("synthesis", "frozen"):
        steps[0].current_cheatsheet = memory
    elif memory is not None:
        steps[0].current_cheatsheet = (
            texts.get(previous["memory_id"]) if previous else shard["initial_memory"]
        )
        steps[-1].new_cheatsheet = memory
    examples = (by_position[position] for position in result["retrieved"] or () if position in by_position)
    return reference_row(
        shard["method"],
        shown="".join(texts[part] for part in result["shown_ids"] or ()) or question,
        question=question,
        target=result["target"],
        steps=steps,
        answer=result["answer"],
        output=output,
        cheatsheet=memory,
        examples=[(texts[e["question_id"]], texts.get(e["output_id"], "")) for e in examples],
    )


def _steps(calls: list[Row], texts: Texts) -> list[Step]:
    """A call that carries earlier turns goes on with the same round, after a code run."""
    steps: list[Step] = []
    for call in calls:
        turns = [(m["role"], "".join(texts[part] for part in m["part_ids"])) for m in call["messages"]]
        said = [text for role, text in turns if role == "assistant"]
        output = "\n\n".join([*said, texts.get(call["reply_id"], "")])
        if said and steps:
            steps.pop()
        prompt = next((text for role, text in turns if role == "user"), None)
        steps.append(Step(prompt, output, extract_answer(output)))
    return steps


def _params(shard: Row, facts: dict[int, RowFacts], cell: list[str]) -> Row:
    same = ("method", "seed", "planned", "feedback", "batch", "simulated", "initial_memory")
    return {
        "task": shard["task"],
        "model_name": shard["model"],
        "approach_name": _reference_name(shard["method"]),
        "max_n_samples": shard["planned"],
        "dcbench": Exported(
            shard=shard["shard"],
            cell=hashlib.sha256(" ".join(cell).encode()).hexdigest()[:16],
            label=shard["approach"],
            scorer=msgspec.json.decode(shard["scorer"], type=NamedScorer),
            rows=facts,
            **{name: shard[name] for name in same},
        ),
    }


def _write(file: Path, rows: list[Row], params: Row) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(params_file(file), msgspec.json.encode(params) + b"\n")
    write_atomically(file, "".join(f"{json.dumps(row)}\n" for row in rows).encode())
