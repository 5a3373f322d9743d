"""Matching planned shards with those that a results folder already holds."""

import json
import platform
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from dcbench.errors import InputError
from dcbench.planning.identity import digest, what_changed
from dcbench.planning.plan import Plan
from dcbench.planning.planner import Shard, Slot
from dcbench.planning.questions import AnswerKey, Order, TaskQuestions
from dcbench.storage.rows import Row


@dataclass
class Reconciled:
    shards: list[Shard] = field(default_factory=list)  # the plan's, each with its id
    answer_keys: dict[str, AnswerKey] = field(default_factory=dict)  # by id; also of valid shards beside them
    updates: list[Row] = field(default_factory=list)  # for the `shards` table
    notes: list[str] = field(default_factory=list)

    def keep(self, row: Row, key: AnswerKey) -> None:
        self.answer_keys[row["shard"]] = key
        self.updates.append({"shard": row["shard"], "scorer": key.questions.task.scorer.to_json()})

    def supersede(self, row: Row, change: str) -> None:
        self.updates.append({"shard": row["shard"], "superseded": True})
        self.notes.append(f"{row['approach']} is superseded, and kept out of the tables. Changed: {change}")


def reconcile(plan: Plan, stored: list[Row], follow_renames: bool = True) -> Reconciled:
    result = Reconciled()
    planned = {shard.slot: shard for shard in plan.shards}
    current = _as_configured_now(plan, stored) | planned
    matches: dict[Slot, Row] = {}
    taken_ids = {row["shard"] for row in stored}

    def match(shards: dict[Slot, Shard]) -> None:
        for row in stored:
            if (slot := _slot(row)) in shards and shards[slot].fingerprint == row["fingerprint"]:
                matches[slot] = row
        if follow_renames:
            unmatched = [shards[slot] for slot in planned if slot in shards and slot not in matches]
            matches.update(_renamed(plan, unmatched, stored, matches, result.notes))

    def id_of(shard: Shard) -> str:
        return matches[shard.slot]["shard"] if shard.slot in matches else _new_id(shard, taken_ids)

    # A frozen shard's identity holds its source's id, so the sources are matched first.
    match({shard.slot: shard for shard in (shard.source or shard for shard in current.values())})
    if frozen := {
        slot: _bound(shard, id_of(shard.source)) for slot, shard in current.items() if shard.source
    }:
        match(frozen)
        current |= frozen
    for slot in planned:
        row, shard = matches.get(slot), _with_id(current[slot], id_of(current[slot]))
        result.shards.append(shard)
        result.answer_keys[shard.spec.id] = shard.answer_key
        result.updates.append(_shard_row(plan, shard) | ({} if row else _origin(shard)))
        if row and row["planned"] > len(shard.spec.order):
            result.notes.append(
                f"limit is down to {len(shard.spec.order)}: later results are kept, but not shown"
            )
    tasks = {slot.task for slot in planned}
    for row in stored:
        if row["superseded"] or row["shard"] in result.answer_keys or row["task"] not in tasks:
            continue
        if (configured := current.get(_slot(row))) is None:
            _check_removed_entry(row, plan.planner.tasks[row["task"]], result)
        elif matches.get(configured.slot) is row:
            result.keep(row, configured.answer_key)
        elif row["source"]:
            result.supersede(row, "it was imported")
        else:
            result.supersede(row, what_changed(json.loads(row["settings"]), configured.settings))
    _check_frozen_elsewhere(stored, result)
    result.notes = [
        f"{count} shard{'s' * (count > 1)}: {note}." for note, count in Counter(result.notes).items()
    ]
    return result


def _check_removed_entry(row: Row, questions: TaskQuestions, result: Reconciled) -> None:
    """A shard that the config no longer names stays in its task's table, so it must keep up with the task."""
    if row["source"]:
        return
    settings, seed = json.loads(row["settings"]), row["seed"]
    shuffle = questions.order_digest(seed, shuffle=True) == settings["questions_digest"]
    now = {
        "questions_digest": questions.order_digest(seed, shuffle),
        "instructions_digest": questions.instructions_digest,
        **(questions.feedback_settings if settings["approach"]["feedback"] != "none" else {}),
    }
    if (then := {name: settings[name] for name in now}) != now:
        result.supersede(row, what_changed(then, now))
    else:
        order = Order(seed, shuffle, frozenset(settings.get("dropped_questions", ())))
        result.keep(row, AnswerKey(questions, order, row["planned"]))


def _check_frozen_elsewhere(stored: list[Row], result: Reconciled) -> None:
    """A frozen shard that is not being run must not outlive the memory that the tables say it came from."""
    changes = {update["shard"]: update for update in result.updates}
    for row in stored:
        source = json.loads(row["settings"]).get("source") if row["method"] == "frozen" else None
        if source is None or row["superseded"] or "superseded" in changes.get(row["shard"], {}):
            continue
        change = changes.get(source["shard"], {})
        if change.get("superseded") or change.get("planned", source["questions"]) != source["questions"]:
            result.supersede(row, "the shard that its memory comes from")


def _slot(row: Row) -> Slot:
    return Slot(row["task"], row["model"], row["approach"], row["seed"])


def _as_configured_now(plan: Plan, stored: list[Row]) -> dict[Slot, Shard]:
    """Stored shards beside the planned ones, such as other seeds: no table may mix old settings with new."""
    tasks, shards = {shard.slot.task for shard in plan.shards}, {}
    for slot in map(_slot, stored):
        if slot.task in tasks and slot.seed is not None and plan.planner.has_cell(*slot[:3]):
            try:
                shards[slot] = plan.planner.shard(slot)
            except InputError:
                continue  # it is not to be run now, so its fault need not stop the others
    return shards


def _renamed(
    plan: Plan, unmatched: list[Shard], stored: list[Row], matches: dict[Slot, Row], notes: list[str]
) -> dict[Slot, Row]:
    """A new label decides nothing about results, so it must not cost anything."""
    other_tasks = plan.planner.tasks.keys() - {shard.slot.task for shard in plan.shards}
    claimed, free = {row["shard"] for row in matches.values()}, defaultdict(list)
    for row in stored:
        if row["shard"] not in claimed and row["task"] not in other_tasks:
            free[row["fingerprint"]].append(row)
    renamed = {}
    for shard in unmatched:
        if free[shard.fingerprint]:
            row = renamed[shard.slot] = free[shard.fingerprint].pop()
            names = [
                f"{old} is now {new}" for old, new in zip(_slot(row), shard.slot, strict=True) if old != new
            ]
            notes.append(f"{' and '.join(names)}, with the same settings; the results are kept")
    return renamed


def _new_id(shard: Shard, taken: Container[str]) -> str:
    identifier = digest([shard.slot, shard.fingerprint])
    while identifier in taken:  # by a shard that was renamed since
        identifier = digest(identifier)
    return identifier


def _bound(shard: Shard, source_id: str) -> Shard:
    return replace(
        shard, settings=shard.settings | {"source": shard.settings["source"] | {"shard": source_id}}
    )


def _with_id(shard: Shard, identifier: str) -> Shard:
    return replace(shard, spec=replace(shard.spec, id=identifier))


def _shard_row(plan: Plan, shard: Shard) -> Row:
    spec, approach = shard.spec, shard.method.approach
    learner = shard.source or shard  # a frozen memory bears the marks of how it was learned
    callers = (plan.models_of(shard) | plan.models_of(learner)) - {plan.planner.embedder}
    return {
        "shard": spec.id,
        **shard.slot._asdict(),
        "method": spec.approach.name,
        "feedback": learner.method.approach.feedback,
        "batch": approach.batch_size,
        "simulated": any(plan.planner.models[index].simulated for index in callers if index is not None),
        "superseded": False,
        "planned": len(spec.order),
        "holdout_planned": spec.size - len(spec.order),
        "checkpoints": spec.checkpoints,
        "scorer": spec.task.scorer.to_json(),
    }


def _origin(shard: Shard) -> Row:
    return {
        "initial_memory": shard.spec.first_memory,
        "fingerprint": shard.fingerprint,
        "settings": json.dumps(shard.settings, default=str),
        "versions": _versions(),
        "created_at": datetime.now(UTC),
    }


@cache
def _versions() -> str:
    packages = ("dcbench", "openai", "anthropic", "ray", "numpy", "sympy", "scipy", "genai-prices")
    return json.dumps({"python": platform.python_version(), **{name: version(name) for name in packages}})
