"""What `--dry-run` prints."""

import math
from functools import reduce

from dcbench.cli.layouts import dollars
from dcbench.cli.progress import duration
from dcbench.cli.tables import Column, Format, render
from dcbench.control.forecast import Forecast
from dcbench.planning.estimate import LIKELY, Work
from dcbench.planning.plan import Plan


def forecast_text(plan: Plan, forecast: Forecast) -> str:
    models, budget_usd = plan.planner.models, plan.planner.config.budget_usd
    rows = [
        {
            **item.shard.slot._asdict(),
            "model": item.shard.slot.model
            + " (simulated)" * models[item.shard.spec.generator.model].simulated,
            "done": f"{item.done:,}/{item.shard.spec.size:,}",
            "calls": f"{item.likely.calls:,.0f}",
            "tokens": f"{item.likely.input_tokens + item.likely.output_tokens:,.0f}",
            "likely cost": _cost(item.likely),
            "range": _range(item.least, item.most),
        }
        for item in forecast.shards
    ]
    least, likely, most = (
        reduce(Work.plus, (getattr(item, name) for item in forecast.shards))
        for name in ("least", "likely", "most")
    )
    done, planned = sum(item.done for item in forecast.shards), sum(shard.spec.size for shard in plan.shards)
    notes = [
        f"{len(rows):,} shards, {planned:,} questions, {done:,} already done. "
        f"{dollars(forecast.spent_usd)} spent so far.",
        f"Left to do: {likely.calls:,.0f} calls (at most {most.calls:,.0f}), "
        f"about {likely.input_tokens:,.0f} input and {likely.output_tokens:,.0f} output tokens.",
        f"Cost: likely {_cost(likely)}, range {_range(least, most)}. "
        f"Expected time: {duration(forecast.seconds)}.",
        f"Likely means {LIKELY.answer_tokens:,}-token answers, {LIKELY.sheet_tokens:,}-token sheets "
        "and no code. The range runs from the shortest replies to every reply at its cap, "
        "with every code round used.",
    ]
    if budget_usd is not None:
        too_small = forecast.spent_usd + likely.cost_usd > budget_usd
        notes.append(
            f"The budget is {dollars(budget_usd)}{': the sweep will probably stop at it' * too_small}."
        )
    names = ("approach", "seed", "done", "calls", "tokens", "likely cost", "range")
    columns = [_column(name, numeric=name != "approach") for name in names]
    return render(columns, rows, Format.table, [_column("task"), _column("model")], notes)


def _column(name: str, numeric: bool = False) -> Column:
    return Column(name, lambda row: str(row[name]), numeric)


def _cost(work: Work) -> str:
    return dollars(None if math.isnan(work.cost_usd) else work.cost_usd)


def _range(least: Work, most: Work) -> str:
    return "unknown" if math.isnan(most.cost_usd) else f"{_cost(least)}-{_cost(most)}"
