"""What a sweep would do, found with no key, no call and no change to its folder."""

import asyncio
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from dcbench.control.gate import configured_rates
from dcbench.control.resume import read_tallies, spent_usd
from dcbench.errors import InputError
from dcbench.planning.estimate import LEAST, LIKELY, MOST, Work, estimate, extend
from dcbench.planning.plan import Plan
from dcbench.planning.planner import Shard
from dcbench.planning.reconcile import reconcile
from dcbench.plugins import user_traceback
from dcbench.providers.contract import Usage
from dcbench.providers.models import Model
from dcbench.providers.prices import Pricing
from dcbench.storage.folder import Folder


@dataclass(frozen=True)
class ShardForecast:
    shard: Shard
    done: int
    least: Work
    likely: Work
    most: Work


@dataclass(frozen=True)
class Forecast:
    shards: list[ShardForecast]
    seconds: float
    spent_usd: float
    notes: list[str]


def forecast(plan: Plan, out: Path, follow_renames: bool = True) -> Forecast:
    folder, models = Folder(out), plan.planner.models
    matched = reconcile(plan, folder.read_shards() if folder.exists else [], follow_renames)
    tallies = read_tallies(folder, [shard.spec for shard in matched.shards])
    samples = asyncio.run(_sample(matched.shards, models))
    shards = []
    for shard in matched.shards:
        done = tallies[shard.spec.id].done
        works = (
            Work() if done == shard.spec.size else extend(shard, steps, done)
            for steps in samples[shard.slot[:3]]
        )
        shards.append(ShardForecast(shard, done, *works))
    return Forecast(shards, _expected_seconds(shards, models), spent_usd(folder), matched.notes)


async def _sample(shards: list[Shard], models: list[Model]) -> dict[tuple[str, str, str], list[list[Work]]]:
    pricing, samples = [Pricing(model) for model in models], {}
    for cell, shard in {shard.slot[:3]: shard for shard in shards}.items():
        try:
            samples[cell] = [
                await estimate(shard, models, pricing, scenario) for scenario in (LEAST, LIKELY, MOST)
            ]
        except Exception as error:
            if shard.spec.approach.plugin is None:
                raise
            raise InputError(
                f"{shard.slot.approach} failed on a pretend model's replies:\n{user_traceback(error)}"
            ) from error
    return samples


def _expected_seconds(shards: list[ShardForecast], models: list[Model]) -> float:
    """The longest chain, or the slowest configured quota. Calls are all put down to the generator's model."""
    by_model: defaultdict[int, Work] = defaultdict(Work)
    for item in shards:
        index = item.shard.spec.generator.model
        by_model[index] = by_model[index].plus(item.likely)
    bounds = [item.likely.chain_s for item in shards]
    for index, work in by_model.items():
        model, calls = models[index], max(1, math.ceil(work.calls))
        usage = Usage(int(work.input_tokens / calls), int(work.output_tokens / calls))
        cost = model.quota_cost(usage, model.config.max_tokens)
        bounds.append(work.busy_s / model.max_concurrency)
        bounds += [
            60 * work.calls * cost[resource] / rate for resource, rate in configured_rates(model).items()
        ]
    return max(bounds)
