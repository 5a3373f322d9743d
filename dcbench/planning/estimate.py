"""What a shard will take, found by running its approach on a few questions against a pretend model."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dcbench.code_blocks import EXECUTE_FLAG
from dcbench.engine.shard import ShardSpec
from dcbench.past import Clock, History, Past
from dcbench.planning.planner import Shard
from dcbench.providers.contract import Message, Reply, Usage
from dcbench.providers.models import Model
from dcbench.providers.prices import Pricing
from dcbench.providers.simulator.settings import SimSettings
from dcbench.questions import Example, Feedback, Question
from dcbench.solver import GENERATOR, Solver

_FILLER, _TOKENS_PER_FILLER = "\ue000", 20  # long replies without long strings
_LONGEST_PROMPT_TOKENS = 1_000_000
_FIRST_TOKEN_S, _TOKENS_PER_S = 1.0, 60.0
_EVERY_FORMAT = (
    "<verdict>success</verdict><operations>[]</operations>"
    "<lesson><title>a</title><content>b</content></lesson><answer>1</answer>"
)


@dataclass(frozen=True)
class Scenario:
    answer_tokens: float  # each is held to the model's cap
    sheet_tokens: float
    code_runs: float
    chars_per_token: float
    caches: Literal["always", "by the rules", "never"] = "never"
    asks_twice: bool = False


LEAST = Scenario(answer_tokens=0, sheet_tokens=0, code_runs=0, chars_per_token=5, caches="always")
LIKELY = Scenario(
    answer_tokens=1000, sheet_tokens=2000, code_runs=0, chars_per_token=3.5, caches="by the rules"
)
MOST = Scenario(math.inf, math.inf, code_runs=math.inf, chars_per_token=2.5, asks_twice=True)


@dataclass
class Work:
    calls: float = 0.0
    input_tokens: float = 0.0
    output_tokens: float = 0.0
    cost_usd: float = 0.0  # NaN: unknown
    busy_s: float = 0.0  # the calls' latencies, added up
    chain_s: float = 0.0

    def plus(self, other: Work, times: float = 1.0) -> Work:
        return Work(*(own + times * added for own, added in zip(astuple(self), astuple(other), strict=True)))


@dataclass
class _PretendEffects:
    spec: ShardSpec
    models: Sequence[Model]
    pricing: Sequence[Pricing]
    scenario: Scenario
    clock: Clock = field(default_factory=Clock)
    work: Work = field(default_factory=Work)

    async def call(self, role: str, messages: Sequence[Message], sample: int, with_tool: bool) -> Reply:
        scenario, first = self.scenario, messages[0]
        use = self.spec.generator if role == GENERATOR else self.spec.curator
        model, began_at = self.models[use.model], self.clock.seconds
        wanted = scenario.sheet_tokens if role == "curator" else scenario.answer_tokens
        written = max(1, int(min(use.max_tokens, wanted)))
        read = sum(self._tokens(message.parts) for message in messages)
        reused = self._tokens(first.parts[: (first.breaks[-2:] or (0,))[0]])
        shortest = {"always": 0, "by the rules": model.cache_minimum_tokens or math.inf, "never": math.inf}
        cached = reused if reused >= shortest[scenario.caches] else 0
        usage = Usage(min(read, _LONGEST_PROMPT_TOKENS), written, min(cached, _LONGEST_PROMPT_TOKENS))
        cost_usd, seconds = self.pricing[use.model].cost(usage), _latency_s(model, written)
        await asyncio.sleep(0)  # calls made side by side begin together
        self.clock.reach(began_at + seconds)
        self.work = self.work.plus(
            Work(1, usage.input_tokens, written, math.nan if cost_usd is None else cost_usd, seconds)
        )
        body = "a" + _FILLER * (written // _TOKENS_PER_FILLER)
        if role == GENERATOR and len(messages) // 2 < scenario.code_runs:
            return Reply(f"{body}\n```python\n1\n```\n{EXECUTE_FLAG}")
        if role != GENERATOR and not (scenario.asks_twice and len(messages) == 1):
            body = f"<cheatsheet>\n{body}\n</cheatsheet>"
        return Reply(body + _EVERY_FORMAT)

    async def run_code(self, code: str, sample: int) -> str:
        return _FILLER * (3000 // _TOKENS_PER_FILLER)

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.eye(len(texts), dtype=np.float32)

    def _tokens(self, parts: Sequence[str]) -> int:
        fillers = sum(part.count(_FILLER) for part in parts)
        return int(
            (sum(map(len, parts)) - fillers) / self.scenario.chars_per_token + fillers * _TOKENS_PER_FILLER
        )


def _latency_s(model: Model, output_tokens: int) -> float:
    if model.simulated:
        settings = model.config.sim or SimSettings()
        return settings.latency + settings.seconds_per_token * output_tokens
    return _FIRST_TOKEN_S + output_tokens / _TOKENS_PER_S


async def _newest_first(before: int) -> list[tuple[int, float]]:
    return [(position, 0.5) for position in reversed(range(before))]


async def estimate(
    shard: Shard, models: Sequence[Model], pricing: Sequence[Pricing], scenario: Scenario
) -> list[Work]:
    """The work of each question of a sample; see `extend` for the rest."""
    spec, approach = shard.spec, shard.method.approach
    text = "x" * round(fmean(len(spec.task.questions[row]) for row in spec.order))
    history, steps = History(spec.first_memory), []
    feedback = None if approach.feedback == "none" else Feedback(True)
    for position in range(min(len(spec.order), 3 * _block(shard))):
        question = Question(position, text, spec.task.preamble, spec.task.instructions)
        effects = _PretendEffects(spec, models, pricing, scenario)
        past = Past(history, position, _newest_first, "", effects.clock)
        step = await approach.step(question, past, Solver(question, spec.solver, effects))
        memory = past.carried if step.memory is None else step.memory
        example = Example(question, step.attempt, feedback, step.notes, step.dropped_examples)
        history.finish(position, example, memory, effects.clock.seconds)
        effects.work.chain_s = effects.clock.seconds
        steps.append(effects.work)
    if approach.learns and not history.is_serial:
        # Real neighbours are spread over the past, so the chain grows far slower than the task.
        depth = min(1.0, 2 / math.sqrt(len(spec.order)))
        for work in steps:
            work.chain_s *= depth
    return steps


def extend(shard: Shard, steps: list[Work], done: int) -> Work:
    """The work that is left, given a sample whose last two blocks show how a question's share grows."""
    spec, block = shard.spec, _block(shard)
    total, beyond = _sum(steps), len(spec.order) - len(steps)
    chain_s = max(work.chain_s for work in steps)
    if beyond > 0:
        last = Work().plus(_sum(steps[-block:]), 1 / block)
        growth = Work().plus(_sum(steps[-block:]).plus(_sum(steps[-2 * block : -block]), -1), 1 / block**2)
        # Only a history grows. A longer question number or a cache that sets in is no trend.
        growth.cost_usd = max(growth.cost_usd, 0.0)
        if growth.input_tokens < 2:
            growth = Work(chain_s=growth.chain_s)
        room = (_LONGEST_PROMPT_TOKENS * last.calls - last.input_tokens) / max(growth.input_tokens, 1e-9)
        growing = min(beyond, max(0.0, room))
        total = total.plus(last, beyond).plus(
            growth, growing * (growing + block) / 2 + (beyond - growing) * growing
        )
        chain_s += beyond * growth.chain_s
    # A held-out question is counted as a learning one, which errs on the high side.
    left = Work().plus(total, (spec.size - done) / len(spec.order))
    left.chain_s = chain_s * (spec.size - done) / spec.size if shard.method.approach.learns else chain_s
    return left


def _block(shard: Shard) -> int:
    approach = shard.method.approach
    return approach.batch_size * math.ceil(max(4, getattr(approach, "top_k", 0)) / approach.batch_size)


def _sum(works: Sequence[Work]) -> Work:
    return Work(*map(sum, zip(*map(astuple, works), strict=True)))
