"""The queue in front of one quota: an endpoint, a key and a model, for the whole cluster."""

import heapq
import itertools
from collections import Counter
from dataclasses import dataclass

from dcbench.control.rates import Cost, Rates, Receipt
from dcbench.engine.messages import Answered, Failed, Want
from dcbench.providers.contract import Resource, Usage
from dcbench.providers.models import Model

_OUTAGE_FAILURES = 8  # in a row, before only a few requests at a time are let through to probe
_OUTAGE_WINDOW = 4
_LONGEST_PAUSE_S = 30.0
_SMOOTHING = 0.1


@dataclass(slots=True, eq=False)
class Ticket:
    worker: int
    want: Want
    model: Model
    withdrawn: bool = False
    receipt: Receipt | None = None  # set once it may be sent
    reserved_usd: float = 0.0

    @property
    def is_urgent(self) -> bool:
        return self.want.priority >= 1


def configured_rates(model: Model) -> dict[Resource, float]:
    config = model.config
    rates: dict[Resource, float | None] = {
        "requests": config.rpm,
        "tokens": config.tpm,
        "input_tokens": config.input_tpm,
        "output_tokens": config.output_tpm,
    }
    return {resource: rate for resource, rate in rates.items() if rate}


class Gate:
    """Lets the longest remaining chain go first, and keeps a little of the quota free for chains."""

    def __init__(self, models: list[Model], now: float) -> None:
        self.rates = Rates()
        for model in models:
            for resource, per_minute in configured_rates(model).items():
                self.rates.pace(resource, per_minute, now)
        self._widest = min(model.max_concurrency for model in models)
        self._window = float(min(self._widest, max(model.start_concurrency for model in models)))
        self.chains = 0  # running shards whose questions depend on one another
        self._queue: list[tuple[float, int, Ticket]] = []
        self._arrivals = itertools.count()
        self._in_flight = 0
        self._urgent_in_flight: Counter[str] = Counter()
        self._urgent_cost: Cost = {}
        self._paused_until = self._narrowed_at = 0.0
        self._throttles = self._failures = 0
        self.failing_since: float | None = None
        self._tokens_per_byte, self._output_tokens = 0.3, 500.0
        self._busy_s = 0.0

    def add(self, ticket: Ticket) -> None:
        heapq.heappush(self._queue, (-ticket.want.priority, next(self._arrivals), ticket))

    def first(self) -> Ticket | None:
        while self._queue and self._queue[0][2].withdrawn:
            heapq.heappop(self._queue)
        return self._queue[0][2] if self._queue else None

    def wait_s(self, ticket: Ticket, now: float) -> float | None:
        """How long the first ticket must wait, or None if it is until some call ends."""
        window = min(_OUTAGE_WINDOW, self._window) if self._failures >= _OUTAGE_FAILURES else self._window
        chains = 0 if ticket.is_urgent else self.chains
        kept_slots = min(max(0, chains - len(self._urgent_in_flight)), int(window / 4))
        if self._in_flight + kept_slots >= int(window):
            return None
        if not self.rates.is_known:
            return max(0.0, self._paused_until - now)
        cost = self._estimate(ticket)
        keep = {resource: amount * chains for resource, amount in (self._urgent_cost or cost).items()}
        return max(self._paused_until - now, self.rates.wait_s(cost, keep, now))

    def admit(self, ticket: Ticket, now: float) -> None:
        heapq.heappop(self._queue)
        ticket.receipt = self.rates.take(self._estimate(ticket), now)
        self._in_flight += 1
        if ticket.is_urgent:
            self._urgent_in_flight[ticket.want.shard] += 1
            self._urgent_cost = ticket.receipt.cost

    def too_large(self, ticket: Ticket, outcome: Failed | None = None) -> str | None:
        """Why this request can never fit: by the user's limits, or by those that came with its rejection."""
        sizes = dict(self.rates.per_minute)
        if outcome is not None:
            sizes = {resource: limit.size for resource, limit in (outcome.limits or {}).items()}
        for resource, size in sizes.items():
            needed = self._estimate(ticket).get(resource, 0.0)
            if resource != "requests" and needed > size > 0:
                return (
                    f"{ticket.model.title}: one request needs about {needed:,.0f} {resource}, "
                    f"and the whole quota is {size:,.0f} a minute. Lower max_tokens or raise the quota."
                )
        return None

    def release(self, ticket: Ticket, outcome: Answered | Failed | None, now: float) -> None:
        """`outcome` is None when nothing is known: the worker is gone, or never sent the request."""
        assert ticket.receipt is not None
        was_full = self._in_flight >= self._window / 2
        self._in_flight -= 1
        if ticket.is_urgent:
            self._urgent_in_flight[ticket.want.shard] -= 1
            if not self._urgent_in_flight[ticket.want.shard]:
                del self._urgent_in_flight[ticket.want.shard]
        if isinstance(outcome, Answered):
            self._busy_s += outcome.latency_s
            self._note_success(ticket, ticket.receipt, outcome.usage, was_full, now)
        elif outcome is not None:
            self._note_failure(ticket.receipt, outcome, now)
        if outcome is not None and outcome.limits:
            self.rates.learn(outcome.limits, ticket.receipt, now)
            if isinstance(outcome, Failed) and outcome.throttled:
                self.rates.slow_down(outcome.limits, ticket.receipt.cost, now)

    def shortest_time_s(self) -> float:
        return max(self.rates.shortest_time_s(), self._busy_s / self._window)

    def _estimate(self, ticket: Ticket) -> Cost:
        want = ticket.want
        read, cached = (int(size * self._tokens_per_byte) for size in (want.prompt_bytes, want.cached_bytes))
        usage = Usage(read, min(want.max_tokens, int(self._output_tokens)), cached)
        return ticket.model.quota_cost(usage, want.max_tokens)

    def _note_success(
        self, ticket: Ticket, receipt: Receipt, usage: Usage | None, was_full: bool, now: float
    ) -> None:
        self._failures, self.failing_since = 0, None
        if receipt.at > self._narrowed_at:
            self._throttles = 0
        if was_full:
            # It doubles with every round of replies until the provider first objects, and creeps after that.
            self._window = min(self._widest, self._window + (1 / self._window if self._narrowed_at else 1))
        if usage is None or not usage.input_tokens:
            return
        self.rates.correct(receipt, ticket.model.quota_cost(usage, ticket.want.max_tokens), now)
        self._output_tokens += _SMOOTHING * (usage.output_tokens - self._output_tokens)
        if not ticket.want.with_tool:
            ratio = min(1.0, usage.input_tokens / max(1, ticket.want.prompt_bytes))
            self._tokens_per_byte += _SMOOTHING * (ratio - self._tokens_per_byte)

    def _note_failure(self, receipt: Receipt, failure: Failed, now: float) -> None:
        self.failing_since = self.failing_since or now
        if not failure.throttled:
            self._failures += 1
            if self._failures >= _OUTAGE_FAILURES:
                self._pause(min(5.0, (now - self.failing_since) / 4), now)
            return
        if receipt.at > self._narrowed_at:  # one burst of rejections counts once
            self._throttles += 1
            self._narrowed_at = now
            if not failure.limits:
                self._window = max(1.0, 0.75 * min(self._window, self._in_flight + 1))
        unasked_s = min(_LONGEST_PAUSE_S, 0.125 * 2 ** min(self._throttles, 10))
        self._pause(unasked_s if failure.retry_after_s is None else failure.retry_after_s, now)

    def _pause(self, seconds: float, now: float) -> None:
        self._paused_until = max(self._paused_until, now + seconds)
