"""One paid request: wait for leave, send it, report how it went, and try again while the fault is passing."""

import asyncio
import itertools
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from dcbench.engine.mailbox import Mailbox
from dcbench.engine.messages import Answered, Failed, Want
from dcbench.errors import DcbenchError
from dcbench.providers.contract import LastingFault, PassingFault, Reply
from dcbench.providers.models import Model
from dcbench.storage.rows import Row

_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 0.25, 20.0
_QUEUE_SHARE = 0.1  # of `retry_for`: the most that one wait for leave uses up
_RETRY_PRIORITY = 0.5  # ahead of new independent questions


class ModelStopped(DcbenchError):
    def __init__(self, reason: str, broken_model: int | None = None) -> None:
        super().__init__(reason)
        self.broken_model = broken_model


@dataclass(frozen=True, slots=True)
class Delivery:
    reply: Reply
    started_at: datetime
    latency_s: float
    attempts: int

    def as_row(self, model: Model) -> Row:
        reply, usage = self.reply, self.reply.usage
        counts = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")
        return {
            "called_model": model.config.name,
            "reported_model": reply.reported_model,
            "status": reply.status,
            "finish_reason": reply.finish_reason,
            "cost_usd": reply.cost_usd,
            "latency_s": self.latency_s,
            "attempts": self.attempts,
            "started_at": self.started_at,
            **{name: getattr(usage, name) if usage else None for name in counts},
        }


def outage_reason(model: Model, last_fault: str) -> str:
    return (
        f"{model.title} could not be reached within `retry_for` ({model.config.retry_for:g} s): {last_fault} "
        "Run the same command again once it is back."
    )


class Caller:
    def __init__(self, mailbox: Mailbox, models: Sequence[Model]) -> None:
        self._mailbox, self._models = mailbox, models
        self._in_flight: set[asyncio.Task[Delivery | PassingFault | LastingFault]] = set()

    async def call(
        self, want: Want, send: Callable[[], Awaitable[Reply]], save: Callable[[Delivery], None]
    ) -> Delivery:
        """A request that is on its way is seen through and saved even if this is cancelled: see `drain`."""
        model, backoff_s = self._models[want.model], _FIRST_BACKOFF_S
        give_up_at = queued_at = 0.0
        for attempts in itertools.count(1):
            leave = await self._mailbox.ask(lambda ticket, want=want: want._replace(ticket=ticket))  # type: ignore[misc]
            if give_up_at:  # a long queue is no outage: those ahead may all be getting through
                give_up_at += max(0.0, time.monotonic() - queued_at - model.config.retry_for * _QUEUE_SHARE)
            task = asyncio.create_task(self._attempt(leave.ticket, attempts, send, save))
            self._in_flight.add(task)
            task.add_done_callback(self._in_flight.discard)
            outcome = await asyncio.shield(task)
            if isinstance(outcome, Delivery):
                break
            if isinstance(outcome, LastingFault):
                raise ModelStopped(f"{model.title}: {outcome}", want.model if outcome.whole_model else None)
            now, asked_s = time.monotonic(), outcome.retry_after_s or 0.0
            give_up_at = give_up_at or now + model.config.retry_for
            if now + asked_s >= give_up_at:
                raise ModelStopped(outage_reason(model, outcome.reason))
            # After a rate limit the driver holds everyone back, and keeps the order of priority.
            pause_s = 0.0 if outcome.throttled else min(backoff_s * random.uniform(0.5, 1), give_up_at - now)
            await asyncio.sleep(max(asked_s, pause_s))
            queued_at, backoff_s = time.monotonic(), min(2 * backoff_s, _LONGEST_BACKOFF_S)
            want = want._replace(priority=max(want.priority, _RETRY_PRIORITY))
        assert isinstance(outcome, Delivery)
        return outcome

    async def drain(self) -> None:
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    def abandon(self) -> None:
        for task in self._in_flight:
            task.cancel()

    async def _attempt(
        self,
        ticket: int,
        attempts: int,
        send: Callable[[], Awaitable[Reply]],
        save: Callable[[Delivery], None],
    ) -> Delivery | PassingFault | LastingFault:
        started_at, start = datetime.now(UTC), time.monotonic()
        try:
            reply = await send()
            delivery = Delivery(reply, started_at, time.monotonic() - start, attempts)
            save(delivery)
        except PassingFault as fault:
            self._mailbox.send(
                Failed(
                    ticket,
                    fault.reason,
                    fault.maybe_billed,
                    fault.throttled,
                    fault.retry_after_s,
                    fault.limits,
                )
            )
            return fault
        except LastingFault as fault:
            self._mailbox.send(Failed(ticket, fault.reason, fault.maybe_billed))
            return fault
        except Exception as error:
            self._mailbox.send(Failed(ticket, type(error).__name__, maybe_billed=True))
            raise
        self._mailbox.send(Answered(ticket, reply.usage, reply.cost_usd, reply.limits, delivery.latency_s))
        return delivery
