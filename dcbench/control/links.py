"""The driver's end of its line to a worker."""

from collections.abc import Callable
from typing import Protocol

from dcbench.engine.messages import ToDriver, ToWorker


class WorkerLost(Exception):
    """It died or cannot be reached. Nothing that it says later is heard."""


class Worker(Protocol):
    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]: ...
    def nudge(self) -> None: ...
    async def close(self) -> None: ...


class Link:
    """Keeps exactly one exchange open, so messages stay in order and gather into batches under load."""

    def __init__(self, number: int, worker: Worker) -> None:
        self.number, self.worker = number, worker
        self.load = 0  # questions assigned and not yet ended
        self._inbox: list[ToWorker] = []
        self._needs_nudge = False

    def send(self, message: ToWorker) -> None:
        self._inbox.append(message)
        if self._needs_nudge:
            self._needs_nudge = False
            self.worker.nudge()

    async def pump(self, receive: Callable[["Link", list[ToDriver]], None]) -> None:
        while True:
            inbox, self._inbox, self._needs_nudge = self._inbox, [], True
            try:
                messages = await self.worker.exchange(inbox)
            finally:
                self._needs_nudge = False
            receive(self, messages)
