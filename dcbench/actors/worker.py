"""A `Host` inside a Ray actor."""

import asyncio
import gc
import pickle
from collections.abc import Sequence

from dcbench.actors.local_line import Line
from dcbench.approaches.registry import ApproachSpec
from dcbench.engine.host import Host, HostSetup
from dcbench.engine.messages import ToDriver
from dcbench.errors import DcbenchError
from dcbench.scoring import ScorerSpec

# Each message has its cost, so a busy worker waits a moment and gathers more into it.
_BUSY_CALLS, _LINGER_S_PER_CALL = 48, 1.5e-4
_RAY_LINGER_S, _SOCKET_LINGER_S = (0.001, 0.016), (0.0, 0.004)  # shortest and longest


class Worker:
    async def set_up(self, setup: HostSetup) -> None:
        """Keys come this way, as Ray stores a constructor's arguments and large messages."""
        gc.set_threshold(50_000)
        self._host = Host(setup)
        self._turn, self._delivered = asyncio.Condition(), 0

    async def prepare(self, plugins: Sequence[ApproachSpec | ScorerSpec]) -> str | None:
        try:
            await self._host.prepare(plugins)
        except DcbenchError as error:
            return str(error)
        gc.freeze()  # or each full collection would walk the SDKs' classes, and stall every chain
        return None

    async def deliver(self, number: int, inbox: bytes) -> None:
        # Ray may start an async actor's calls out of order.
        async with self._turn:
            await self._turn.wait_for(lambda: self._delivered == number)
            self._host.deliver(pickle.loads(inbox))
            self._delivered += 1
            self._turn.notify_all()

    async def exchange(self, number: int, inbox: bytes) -> bytes:
        await self.deliver(number, inbox)
        return pickle.dumps(await self._collect(*_RAY_LINGER_S))

    async def connect(self, socket_path: str) -> None:
        """Use a `Line` from now on, instead of `deliver` and `exchange`."""
        line = Line(*await asyncio.open_unix_connection(socket_path))
        self._serving = asyncio.create_task(self._serve(line))

    async def _serve(self, line: Line) -> None:
        async def speak() -> None:
            while True:
                line.send(await self._collect(*_SOCKET_LINGER_S))

        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(speak())
                while True:
                    self._host.deliver(await line.receive())
        finally:
            line.close()
            await self._host.close()

    async def _collect(self, shortest_s: float, longest_s: float) -> list[ToDriver]:
        services = self._host.services
        linger_s = min(longest_s, (services.calls_in_flight - _BUSY_CALLS) * _LINGER_S_PER_CALL)
        return await services.mailbox.collect(max(shortest_s, linger_s))
