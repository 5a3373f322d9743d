"""A worker's end of its line to the driver."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

from dcbench.engine.messages import Answer, Embed, ToDriver, Want, Withdraw

HEARTBEAT_S = 2.0
# A reply takes a few turns of the loop to become the next step's request. They should travel together.
_SETTLING_TURNS = 6


class Mailbox:
    def __init__(self) -> None:
        self._outbox: list[ToDriver] = []
        self._has_news = asyncio.Event()
        self._tickets = itertools.count()
        self._awaited: dict[int, asyncio.Future[Any]] = {}

    def send(self, message: ToDriver) -> None:
        self._outbox.append(message)
        self._has_news.set()

    async def ask(self, question: Callable[[int], Want | Embed]) -> Answer:
        ticket = next(self._tickets)
        answer = self._awaited[ticket] = asyncio.get_running_loop().create_future()
        self.send(question(ticket))
        try:
            return Answer(ticket, await answer)
        except asyncio.CancelledError:
            self.send(Withdraw(ticket))
            raise
        finally:
            del self._awaited[ticket]

    def deliver(self, answer: Answer) -> None:
        awaited = self._awaited.get(answer.ticket)
        if awaited is not None and not awaited.done():
            awaited.set_result(answer.value)

    def nudge(self) -> None:
        """End the current `collect`, because the driver has something to say."""
        self._has_news.set()

    async def collect(self, linger_s: float = 0.0) -> list[ToDriver]:
        heartbeat = asyncio.get_running_loop().call_later(HEARTBEAT_S, self.nudge)
        await self._has_news.wait()
        heartbeat.cancel()
        if linger_s and self._outbox:
            await asyncio.sleep(linger_s)
        for _ in range(_SETTLING_TURNS):
            await asyncio.sleep(0)
        return self.take()

    def take(self) -> list[ToDriver]:
        self._has_news.clear()
        outbox, self._outbox = self._outbox, []
        return outbox
