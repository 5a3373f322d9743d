"""The driver's end of its line to a worker."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from dcbench.engine.messages import ToDriver, ToWorker


class WorkerLost(Exception):
    """It died or cannot be reached. Nothing that it says later is heard."""


class Worker(Protocol):
    def deliver(self, inbox: list[ToWorker]) -> None: ...
    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]:
        """Deliver these, then wait until the worker has something to say."""
        ...

    async def close(self) -> None: ...


class Link:
    """Keeps exactly one exchange open, so messages stay in order and gather into batches under load."""

    def __init__(self, number: int, worker: Worker) -> None:
        self.number, self.worker = number, worker
        self.load = 0  # questions assigned and not yet ended
        self._inbox: list[ToWorker] = []
        self._is_listening = False

    def send(self, message: ToWorker) -> None:
        """What answers a batch goes with the next exchange. The rest goes at the end of this turn."""
        self._inbox.append(message)
        if self._is_listening and len(self._inbox) == 1:
            asyncio.get_running_loop().call_soon(self._deliver)

    async def pump(self, receive: Callable[[Link, list[ToDriver]], None]) -> None:
        while True:
            self._is_listening = True
            try:
                messages = await self.worker.exchange(self._take())
            finally:
                self._is_listening = False
            receive(self, messages)

    def _deliver(self) -> None:
        if self._inbox and self._is_listening:
            self.worker.deliver(self._take())

    def _take(self) -> list[ToWorker]:
        inbox, self._inbox = self._inbox, []
        return inbox
