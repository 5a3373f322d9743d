"""The shards that one command is asked to run."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dcbench.errors import InputError, unknown
from dcbench.planning.config_file import ConfigSource
from dcbench.planning.planner import Planner, Shard, Slot
from dcbench.providers.keys import read_environment
from dcbench.providers.prices import Pricing

MOST_SHARDS = 100_000


@dataclass(frozen=True)
class Plan:
    planner: Planner
    shards: list[Shard]

    def models_of(self, shard: Shard) -> set[int]:
        approach, embedder = shard.method.approach, self.planner.embedder
        used = {shard.spec.generator.model}
        if approach.curates:
            used.add(shard.spec.curator.model)
        if embedder is not None and shard.needs_embedder:
            used.add(embedder)
        return used

    def models_used(self, shards: Iterable[Shard]) -> set[int]:
        return {index for shard in shards for index in self.models_of(shard)}

    def require_keys(self) -> None:
        for index in sorted(self.models_used(self.shards)):
            self.planner.require_key(index)


def make_plan(source: ConfigSource, limit: int | None = None, only: Sequence[str] = ()) -> Plan:
    """`only` holds KEY=VALUE filters. Values of one key are alternatives."""
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}.")
    planner = Planner(source, read_environment(source.base, Path.cwd()), limit)
    axes = _narrowed(
        {
            "task": list(planner.tasks),
            "model": list(planner.model_index),
            "approach": list(planner.methods),
            "seed": [str(seed) for seed in planner.config.seeds],
        },
        only,
    )
    if (count := math.prod(map(len, axes))) > MOST_SHARDS:
        raise InputError(f"{source.name} asks for {count:,} shards, and the limit is {MOST_SHARDS:,}.")
    shards = [
        planner.shard(Slot(task, model, approach, int(seed)))
        for task, model, approach, seed in itertools.product(*axes)
        if planner.has_cell(task, model, approach)
    ]
    _require_every_approach(planner, shards, is_filtered=bool(only))
    # A frozen shard cannot run without its source, even if `only` leaves that out.
    by_slot = {shard.slot: shard for shard in [*shards, *(shard.source for shard in shards if shard.source)]}
    plan = Plan(planner, list(by_slot.values()))
    require_prices(plan)
    return plan


def _narrowed(axes: dict[str, list[str]], only: Sequence[str]) -> list[list[str]]:
    chosen = defaultdict(set)
    for condition in only:
        key, equals, value = (part.strip() for part in condition.partition("="))
        if not equals:
            raise InputError(f"--only takes KEY=VALUE, such as approach=cumulative, not '{condition}'.")
        if key not in axes:
            raise InputError(f"--only: {unknown('key', key, axes)}")
        if value not in axes[key]:
            raise InputError(f"--only: {unknown(key, value, axes[key])}")
        chosen[key].add(value)
    return [
        [value for value in values if key not in chosen or value in chosen[key]]
        for key, values in axes.items()
    ]


def _require_every_approach(planner: Planner, shards: list[Shard], is_filtered: bool) -> None:
    used = {shard.slot.approach for shard in shards}
    idle = [title for title in planner.methods if title not in used]
    if not shards and is_filtered:
        raise InputError("--only leaves no shard to run.")
    if idle and not is_filtered:
        with planner.source.at("approaches", list(planner.methods).index(idle[0])):
            raise InputError(
                f"{idle[0]} would only be asked the questions that its source learns from. "
                "Give `source` another task or model, or use `holdout` on the task."
            )


def require_prices(plan: Plan) -> None:
    planner = plan.planner
    if planner.config.budget_usd is None:
        return
    for model in (planner.models[index] for index in sorted(plan.models_used(plan.shards))):
        if not Pricing(model).known:
            with planner.source.at("budget_usd"):
                raise InputError(
                    f"no budget can be kept, as the price of {model.title} is unknown. "
                    "Give it `price: {input: ..., output: ...}`, in dollars per million tokens."
                )
