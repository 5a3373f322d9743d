"""Grading stored outputs again. No model is called, and no output changes."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dcbench.analysis.selection import Selection, select
from dcbench.analysis.stored_scorers import stored_scorer
from dcbench.errors import InputError
from dcbench.scoring import Grade, Grader, ScorerSpec
from dcbench.storage.files import damaged
from dcbench.storage.folder import Folder
from dcbench.storage.lookup import texts_by_id
from dcbench.storage.rows import Row
from dcbench.storage.store import Store

KeyLookup = Callable[[int, int | None], str | None]  # (position, checkpoint); None keeps the stored key

_Place = tuple[str, int, int | None]


class _Attempt(NamedTuple):
    shard: str
    position: int
    checkpoint: int | None
    question_id: int
    output_id: int | None
    target: str
    correct: bool
    status: str
    graded_by: str


class Rescored(NamedTuple):
    shards: int
    changed: int  # verdicts
    with_feedback: int  # shards that were left alone


def regrade(
    store: Store,
    graders: Mapping[str, Grader],
    keys: Mapping[str, KeyLookup] | None = None,
    everything: bool = False,
) -> int:
    """Bring these shards' rows up to date with their grader and keys. Returns how many verdicts changed."""
    store.flush()
    stale: dict[_Attempt, str] = {}  # and the key to grade it by
    for attempt in _attempts(store.folder, graders):
        lookup = keys.get(attempt.shard) if keys else None
        key = lookup(attempt.position, attempt.checkpoint) if lookup else None
        if (
            everything
            or attempt.graded_by != graders[attempt.shard].name
            or key not in (None, attempt.target)
        ):
            stale[attempt] = attempt.target if key is None else key
    if not stale:
        return 0
    grades = _grade(store.folder, graders, stale)
    store.rewrite_results(lambda table: _with_grades(table, grades))
    return sum(grades[attempt[:3]]["correct"] != attempt.correct for attempt in stale)


def rescore(path: Path, only: Selection | None = None, scorer: ScorerSpec | None = None) -> Rescored:
    """Grade every chosen output again, with `scorer` or else its shard's own built-in one."""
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
        specs = {shard["shard"]: scorer or stored_scorer(shard) for shard in free}
        by_spec = {spec: Grader(spec) for spec in set(specs.values())}
        graders = {shard: by_spec[spec] for shard, spec in specs.items()}
        _check_keys(store.folder, graders, {shard["shard"]: shard["task"] for shard in free})
        changed = regrade(store, graders, everything=True)
        store.commit(
            {"shards": [{"shard": shard, "scorer": spec.to_json()} for shard, spec in specs.items()]}
        )
    return Rescored(len(free), changed, len(told))


def _attempts(folder: Folder, graders: Mapping[str, Grader]) -> Iterator[_Attempt]:
    for part in folder.scan("results", list(_Attempt._fields)) if graders else ():
        rows = zip(*part.to_pydict().values(), strict=True)
        yield from (_Attempt(*row) for row in rows if row[0] in graders)


def _grade(folder: Folder, graders: Mapping[str, Grader], keys: dict[_Attempt, str]) -> dict[_Place, Row]:
    """In one pass over the texts, which may be far larger than memory."""
    questions = texts_by_id(folder, (attempt.question_id for attempt in keys))
    waiting: dict[int | None, list[_Attempt]] = {}
    for attempt in keys:
        waiting.setdefault(attempt.output_id, []).append(attempt)
    grades = {}
    stored = (pair for part in folder.scan("texts") for pair in zip(*part.to_pydict().values(), strict=True))
    for identifier, output in chain([(None, "")], stored):
        for attempt in waiting.pop(identifier, ()):
            grader, question = graders[attempt.shard], questions[attempt.question_id]
            grades[attempt[:3]] = grader.grade_reply(
                attempt.status, output, keys[attempt], question
            )._asdict()
    if waiting:
        raise damaged(folder.path / "texts", f"{len(waiting)} outputs are not in it")
    return grades


def _with_grades(table: pa.Table, grades: dict[_Place, Row]) -> pa.Table | None:
    places = zip(*table.select(_Attempt._fields[:3]).to_pydict().values(), strict=True)
    old = table.select(Grade._fields).to_pylist()
    new = [grades.get(place, row) for place, row in zip(places, old, strict=True)]
    if new == old:
        return None
    for name in Grade._fields:
        field = table.schema.field(name)
        values = pa.array([row[name] for row in new], field.type)
        table = table.set_column(table.schema.get_field_index(name), field, values)
    return table


def _check_keys(folder: Folder, graders: Mapping[str, Grader], tasks: Mapping[str, str]) -> None:
    distinct = {(graders[a.shard], a.target, a.question_id): a for a in _attempts(folder, graders)}
    questions = texts_by_id(folder, (question for _, _, question in distinct))
    for (grader, key, question), attempt in distinct.items():
        try:
            grader.check_key(key, questions[question])
        except ValueError as error:
            raise InputError(
                f"task {tasks[attempt.shard]}, position {attempt.position}: scorer {grader.name} cannot read "
                f"the key {key[:80]!r}: {error}. Nothing was changed; --task limits which are rescored."
            ) from error
