"""Matching planned shards with those that a results folder already holds."""

import json
import platform
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from dcbench.errors import InputError
from dcbench.planning.identity import digest, what_changed
from dcbench.planning.plan import Plan
from dcbench.planning.planner import Shard, Slot
from dcbench.storage.rows import Row


@dataclass
class Reconciled:
    shards: list[Shard] = field(default_factory=list)  # the plan's, each with its id
    bystanders: list[Shard] = field(default_factory=list)  # stored and still valid, but not asked for now
    updates: list[Row] = field(default_factory=list)  # for the `shards` table
    notes: list[str] = field(default_factory=list)


def reconcile(plan: Plan, stored: list[Row], follow_renames: bool = True) -> Reconciled:
    result = Reconciled()
    planned = {shard.slot: shard for shard in plan.shards}
    current = _as_configured_now(plan, stored) | planned
    matches = {
        slot: row
        for row in stored
        if (slot := _slot(row)) in current and current[slot].fingerprint == row["fingerprint"]
    }
    if follow_renames:
        matches |= _renamed(plan, stored, matches, result.notes)
    taken_ids = {row["shard"] for row in stored}
    for slot, shard in planned.items():
        row = matches.get(slot)
        shard = _with_id(shard, row["shard"] if row else _new_id(shard, taken_ids))
        result.shards.append(shard)
        result.updates.append(_shard_row(plan, shard) | ({} if row else _origin(shard)))
        if row and row["planned"] > len(shard.spec.order):
            result.notes.append(
                f"limit is down to {len(shard.spec.order)}: later results are kept, but not shown"
            )
    for slot, row in matches.items():
        if slot not in planned and not row["superseded"]:
            result.bystanders.append(_with_id(current[slot], row["shard"]))
            result.updates.append({"shard": row["shard"], "scorer": current[slot].spec.task.scorer.to_json()})
    kept_ids = {row["shard"] for row in matches.values()}
    for row in stored:
        if not row["superseded"] and row["shard"] not in kept_ids and _slot(row) in current:
            result.updates.append({"shard": row["shard"], "superseded": True})
            change = (
                "it was imported"
                if row["source"]
                else what_changed(json.loads(row["settings"]), current[_slot(row)].settings)
            )
            result.notes.append(
                f"{row['approach']} is superseded, and kept out of the tables. Changed: {change}"
            )
    result.notes = [
        f"{count} shard{'s' * (count > 1)}: {note}." for note, count in Counter(result.notes).items()
    ]
    return result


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


def _renamed(plan: Plan, stored: list[Row], matches: dict[Slot, Row], notes: list[str]) -> dict[Slot, Row]:
    """A new label decides nothing about results, so it must not cost anything."""
    other_tasks = plan.planner.tasks.keys() - {shard.slot.task for shard in plan.shards}
    claimed, free = {row["shard"] for row in matches.values()}, defaultdict(list)
    for row in stored:
        if row["shard"] not in claimed and row["task"] not in other_tasks:
            free[row["fingerprint"]].append(row)
    renamed = {}
    for shard in plan.shards:
        if shard.slot not in matches and free[shard.fingerprint]:
            row = renamed[shard.slot] = free[shard.fingerprint].pop()
            names = [
                f"{old} is now {new}" for old, new in zip(_slot(row), shard.slot, strict=True) if old != new
            ]
            notes.append(f"{' and '.join(names)}, with the same settings; the results are kept")
    return renamed


def _new_id(shard: Shard, taken: Iterable[str]) -> str:
    identifier = digest([shard.slot, shard.fingerprint])
    while identifier in taken:  # by a shard that was renamed since
        identifier = digest(identifier)
    return identifier


def _with_id(shard: Shard, identifier: str) -> Shard:
    return replace(shard, spec=replace(shard.spec, id=identifier))


def _shard_row(plan: Plan, shard: Shard) -> Row:
    spec, approach = shard.spec, shard.method.approach
    callers = plan.models_of(shard) - {plan.planner.embedder}
    return {
        "shard": spec.id,
        **shard.slot._asdict(),
        "method": spec.approach.name,
        "feedback": approach.feedback,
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
