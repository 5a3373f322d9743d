"""Queues runs, sends each to the right fork server, and keeps the sandbox's own failures out of results."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from dcbench.cache import cache_dir
from dcbench.errors import DcbenchError, InputError
from dcbench.sandbox import libraries, selfcheck
from dcbench.sandbox.client import ForkServer
from dcbench.sandbox.result import CodeResult
from dcbench.sandbox.settings import SandboxSettings
from dcbench.sandbox.wire import Plan, SandboxFailure

MAX_CODE_CHARS = 1_000_000
_RETRY_PAUSES_S = (0.02, 0.2)
_CHOICES = (
    "Choose one in the config: `code_execution: none` runs no code; `code_execution: provider` runs it at "
    "the provider; `sandbox: {confine: false}` runs it here with access to your files and the network."
)


class Sandbox:
    """Use it from one event loop, in any thread. No process starts before the first run."""

    def __init__(self, settings: SandboxSettings, parallel: int | None = None) -> None:
        self.settings = settings
        self.waited_s = 0.0
        self._slots = asyncio.Semaphore(parallel or _cores())
        self._servers: dict[str, ForkServer] = {}
        self._runs: set[asyncio.Task[CodeResult]] = set()

    async def check(self) -> None:
        """Raise `InputError` unless code runs here, and is confined if the settings ask for that."""
        try:
            if self.settings.confine:
                await selfcheck.verify(self._run)
            else:
                await self._run("pass")
        except (SandboxFailure, OSError) as failure:
            raise InputError(f"The sandbox does not work on this machine: {failure}. {_CHOICES}") from None

    async def run(self, code: str) -> CodeResult:
        """Run `code` in a fresh process. Its faults are results; the sandbox's raise `DcbenchError`."""
        if len(code) > MAX_CODE_CHARS:
            return CodeResult(f"The code was not run: it may have {MAX_CODE_CHARS:,} characters.", "error", 0)
        try:
            return await self._run(code)
        except (SandboxFailure, OSError) as failure:
            raise DcbenchError(f"The sandbox failed, also after restarts: {failure}.") from None

    async def close(self) -> None:
        """Cancel any runs, end every helper process and remove the scratch folders."""
        for run in self._runs:
            run.cancel()
        await asyncio.gather(*self._runs, return_exceptions=True)
        servers, self._servers = self._servers, {}
        await asyncio.gather(*(server.close() for server in servers.values()))

    async def _run(self, code: str) -> CodeResult:
        task = asyncio.create_task(self._run_in_turn(code))
        self._runs.add(task)
        task.add_done_callback(self._runs.discard)
        return await task

    async def _run_in_turn(self, code: str) -> CodeResult:
        server = self._server(libraries.tier_for(code))
        # A server loads its libraries outside the queue, so that other runs go on meanwhile.
        await _retrying(server.warm_up)
        queued = time.monotonic() if self._slots.locked() else None
        async with self._slots:
            if queued is not None:
                self.waited_s += time.monotonic() - queued
            return await _retrying(lambda: server.run(code))

    def _server(self, tier: str) -> ForkServer:
        if tier not in self._servers:
            packages = libraries.locate_packages()
            plan = Plan(**self.settings.model_dump(), tier=tier, packages=packages, private=_private())
            self._servers[tier] = ForkServer(plan)
        return self._servers[tier]


async def _retrying[T](attempt: Callable[[], Awaitable[T]]) -> T:
    for pause in _RETRY_PAUSES_S:
        try:
            return await attempt()
        except SandboxFailure:
            await asyncio.sleep(pause)
    return await attempt()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _private() -> list[str]:
    installed = [path for path in sys.path if path.endswith("-packages")]
    folders = [str(Path(__file__).parents[2]), os.curdir, str(cache_dir()), tempfile.gettempdir(), *installed]
    return [os.path.abspath(folder) for folder in folders]
