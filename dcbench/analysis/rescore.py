"""Grading stored outputs again. No model is called, and no output changes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dcbench.analysis.selection import Selection, select
from dcbench.errors import InputError
from dcbench.scoring import Grader, ScorerSpec, Verdict
from dcbench.storage.folder import Folder
from dcbench.storage.lookup import texts_by_id
from dcbench.storage.rows import Row
from dcbench.storage.store import Store

KeyLookup = Callable[[int, int | None], str | None]  # (position, checkpoint); None keeps the stored key

_GRADE = ("target", "answer", "correct", "status", "graded_by")
_UNANSWERED = ("refused", "overflow")


class Rescored(NamedTuple):
    shards: int
    changed: int  # verdicts
    with_feedback: int  # shards that were left alone


def result_status(reply_status: str, verdict: Verdict) -> str:
    if reply_status in ("ok", "no_answer"):
        return "no_answer" if verdict.answer is None else "ok"
    return reply_status


def grade_columns(grader: Grader, reply_status: str, output: str, key: str, question: str) -> Row:
    """The columns of a `results` row that depend on the scorer and the key."""
    verdict = Verdict(None, False) if reply_status in _UNANSWERED else grader.grade(output, key, question)
    values = key, verdict.answer, verdict.correct, result_status(reply_status, verdict), grader.name
    return dict(zip(_GRADE, values, strict=True))


def regrade(
    store: Store,
    graders: Mapping[str, Grader],
    keys: Mapping[str, KeyLookup] | None = None,
    everything: bool = False,
) -> int:
    """Bring these shards' rows up to date with their grader and keys. Returns how many verdicts changed."""
    if not graders:
        return 0
    shards = pa.array(graders, pa.string())
    changed = 0

    def stale_keys(table: pa.Table) -> dict[int, str]:
        indexes = pc.indices_nonzero(pc.is_in(table["shard"], shards))
        names = ("shard", "position", "checkpoint", "target", "graded_by")
        columns = (column.to_pylist() for column in table.select(names).take(indexes).columns)
        stale = {}
        for index, shard, position, checkpoint, target, by in zip(indexes.to_pylist(), *columns, strict=True):
            key = keys[shard](position, checkpoint) if keys and shard in keys else None
            if everything or by != graders[shard].name or key not in (None, target):
                stale[index] = target if key is None else key
        return stale

    def change(table: pa.Table) -> pa.Table | None:
        nonlocal changed
        if not (stale := stale_keys(table)):
            return None
        rows = table.select(["shard", "question_id", "output_id", *_GRADE]).to_pylist()
        texts = texts_by_id(
            store.folder, (rows[i][name] for i in stale for name in ("question_id", "output_id"))
        )
        for index, key in stale.items():
            row = rows[index]
            output, question = texts.get(row["output_id"], ""), texts[row["question_id"]]
            grade = grade_columns(graders[row["shard"]], row["status"], output, key, question)
            changed += grade["correct"] != row["correct"]
            row |= grade
        for name in _GRADE:
            field = table.schema.field(name)
            values = pa.array([row[name] for row in rows], field.type)
            table = table.set_column(table.schema.get_field_index(name), field, values)
        return table

    store.rewrite_results(change)
    return changed


def rescore(path: Path, only: Selection | None = None, scorer: ScorerSpec | None = None) -> Rescored:
    """Grade every chosen output again, with `scorer` or else its shard's own."""
    Folder(path).read_manifest()  # a mistyped path must not become a new folder
    with Store(path) as store:
        chosen = select([shard for shard in store.shards if not shard["superseded"]], only)
        told = [shard for shard in chosen if shard["feedback"] not in (None, "none")]
        for shard in told:
            if scorer is not None and scorer.to_json() != shard["scorer"]:
                raise InputError(
                    f"{shard['task']} / {shard['model']} / {shard['approach']} learnt from its scorer's "
                    "feedback, so another scorer needs a new run: change it in the config and sweep again. "
                    "To rescore the other shards, choose them with --approach."
                )
        free = [shard for shard in chosen if shard["feedback"] in (None, "none")]
        specs = {shard["shard"]: scorer.to_json() if scorer else shard["scorer"] for shard in free}
        by_spec = {spec: Grader(scorer or ScorerSpec.from_json(spec)) for spec in set(specs.values())}
        graders = {shard: by_spec[spec] for shard, spec in specs.items()}
        _check_keys(store.folder, graders, {shard["shard"]: shard["task"] for shard in free})
        changed = regrade(store, graders, everything=True)
        store.commit({"shards": [{"shard": shard, "scorer": spec} for shard, spec in specs.items()]})
    return Rescored(len(free), changed, len(told))


def _check_keys(folder: Folder, graders: Mapping[str, Grader], tasks: Mapping[str, str]) -> None:
    distinct = {
        (graders[row["shard"]], row["target"], row["question_id"]): row
        for part in folder.scan("results", ["shard", "position", "target", "question_id"])
        for row in part.to_pylist()
        if row["shard"] in graders
    }
    questions = texts_by_id(folder, (question for _, _, question in distinct))
    for (grader, key, question), row in distinct.items():
        try:
            grader.check_key(key, questions[question])
        except ValueError as error:
            raise InputError(
                f"task {tasks[row['shard']]}, position {row['position']}: scorer {grader.name} cannot read "
                f"the key {key[:80]!r}: {error}. Nothing was changed; --task limits which are rescored."
            ) from error
