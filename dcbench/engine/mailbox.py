"""A worker's end of its line to the driver."""

import asyncio
import itertools
from collections import deque
from collections.abc import Callable
from typing import Any

from dcbench.engine.messages import Answer, Embed, ToDriver, Want, Withdraw

_HEARTBEAT_S = 2.0


class Mailbox:
    def __init__(self) -> None:
        self._outbox: list[ToDriver] = []
        self._has_news = asyncio.Event()
        self._answers: deque[Answer] = deque()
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
        """One a turn of the loop. Requests that start together all leave when the last is built, and their
        replies then come together, so each call would wait for the CPU time of all the others, every time."""
        self._answers.append(answer)
        if len(self._answers) == 1:
            asyncio.get_running_loop().call_soon(self._release_one)

    async def collect(self, linger_s: float = 0.0) -> list[ToDriver]:
        heartbeat = asyncio.get_running_loop().call_later(_HEARTBEAT_S, self._has_news.set)
        await self._has_news.wait()
        heartbeat.cancel()
        if linger_s and self._outbox:
            await asyncio.sleep(linger_s)
        return self.take()

    def take(self) -> list[ToDriver]:
        self._has_news.clear()
        outbox, self._outbox = self._outbox, []
        return outbox

    def _release_one(self) -> None:
        answer = self._answers.popleft()
        awaited = self._awaited.get(answer.ticket)
        if awaited is not None and not awaited.done():
            awaited.set_result(answer.value)
        if self._answers:
            asyncio.get_running_loop().call_soon(self._release_one)
