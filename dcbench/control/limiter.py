"""Decides which waiting requests may be sent now, under every quota and the budget."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from dcbench.control.budget import Budget
from dcbench.control.gate import Gate, Ticket
from dcbench.engine.caller import outage_reason
from dcbench.engine.messages import Answered, Failed, Want
from dcbench.providers.models import Model
from dcbench.providers.prices import Pricing

_FRAMING_TOKENS = 64  # what a provider adds around the messages
_SHORTEST_WAIT_S = 0.001


class Limiter:
    def __init__(
        self,
        models: Sequence[Model],
        budget: Budget,
        stop_shard: Callable[[str, str], None],
        stop_model: Callable[[int, str], None],
    ) -> None:
        self.budget, self._models = budget, models
        self._stop_shard, self._stop_model = stop_shard, stop_model
        self._pricing = [Pricing(model) for model in models]
        self._dearest_usd = [0.0] * len(models)
        sharing: defaultdict[str, list[Model]] = defaultdict(list)
        for model in models:
            sharing[model.quota_key].append(model)
        by_key = {key: Gate(group, time.monotonic()) for key, group in sharing.items()}
        self.gates = list(by_key.values())
        self.gate_of = [by_key[model.quota_key] for model in models]
        self._tickets: dict[tuple[int, int], Ticket] = {}

    def want(self, worker: int, want: Want) -> None:
        ticket, gate = Ticket(worker, want, self._models[want.model]), self.gate_of[want.model]
        if reason := gate.too_large(ticket):
            return self._stop_shard(want.shard, reason)
        self._tickets[worker, want.ticket] = ticket
        return gate.add(ticket)

    def settle(self, worker: int, outcome: Answered | Failed) -> None:
        ticket, now = self._tickets[worker, outcome.ticket], time.monotonic()
        want, gate = ticket.want, self.gate_of[ticket.want.model]
        if isinstance(outcome, Answered):
            # Provider-side code and some models' reasoning have no cap, so experience can raise the bound.
            if (outcome.cost_usd or 0.0) > ticket.reserved_usd:
                self._dearest_usd[want.model] = 2 * (outcome.cost_usd or 0.0)
            return self._close(ticket, outcome, outcome.cost_usd)
        self._close(ticket, outcome, None if outcome.maybe_billed else 0.0)
        if outcome.throttled and (reason := gate.too_large(ticket, outcome)):
            self._stop_shard(want.shard, reason)
        paused_s = (outcome.retry_after_s or 0.0) if outcome.throttled else 0.0
        if now - (gate.failing_since or now) + paused_s > ticket.model.config.retry_for:
            self._stop_model(want.model, outage_reason(ticket.model, outcome.reason))
        return None

    def withdraw(self, worker: int, number: int) -> None:
        if ticket := self._tickets.get((worker, number)):
            self._close(ticket, None, 0.0)

    def forget_worker(self, worker: int) -> None:
        """Take back a lost worker's share. Its calls in flight may have been billed."""
        for ticket in [ticket for ticket in self._tickets.values() if ticket.worker == worker]:
            self._close(ticket, None, None)

    def admit(self, is_running: Callable[[str], bool]) -> tuple[list[Ticket], float | None]:
        """The tickets that may go now, and how soon to ask again if nothing else happens first."""
        admitted, waits, now = [], [], time.monotonic()
        for gate in self.gates:
            while ticket := gate.first():
                want = ticket.want
                if not is_running(want.shard):
                    self._close(ticket, None, 0.0)
                    continue
                wait_s = gate.wait_s(ticket, now)
                if wait_s is None or wait_s > 0:
                    waits += [max(wait_s, _SHORTEST_WAIT_S)] if wait_s else []
                    break
                ceiling_usd = self._ceiling_usd(want)
                if not self.budget.allows(ceiling_usd):
                    if self.budget.reservations:
                        break  # those will settle for less, so go on with fewer at a time
                    self._stop_shard(want.shard, self.budget.exhausted_reason(ceiling_usd))
                    continue
                gate.admit(ticket, now)
                ticket.reserved_usd = ceiling_usd
                self.budget.reserve(ceiling_usd)
                admitted.append(ticket)
        return admitted, min(waits, default=None)

    def _ceiling_usd(self, want: Want) -> float:
        pricing = self._pricing[want.model]
        if not pricing.known:
            return 0.0
        # No tokenizer makes more tokens than there are bytes.
        ceiling = pricing.ceiling(want.prompt_bytes + _FRAMING_TOKENS, want.max_tokens, want.with_tool)
        return max(ceiling, self._dearest_usd[want.model])

    def _close(self, ticket: Ticket, outcome: Answered | Failed | None, cost_usd: float | None) -> None:
        del self._tickets[ticket.worker, ticket.want.ticket]
        ticket.withdrawn = True
        if ticket.receipt is not None:
            self.gate_of[ticket.want.model].release(ticket, outcome, time.monotonic())
            self.budget.settle(ticket.reserved_usd, cost_usd)
