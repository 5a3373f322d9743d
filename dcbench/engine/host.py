"""Many chains on one event loop. It is the whole of a worker, whether inside a Ray actor or the driver."""

import asyncio
import importlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from dcbench.approaches.registry import ApproachSpec
from dcbench.engine.chain import Chain
from dcbench.engine.effects import Services
from dcbench.engine.messages import Answer, Assign, Stop, ToDriver, ToWorker
from dcbench.providers.models import Model
from dcbench.providers.simulator.process import SimulatorProcess
from dcbench.sandbox import Sandbox, SandboxSettings
from dcbench.scoring import Grader, ScorerSpec

_OPEN_STEPS = 4096  # shared by the chains that run wide; bounds a worker's memory
_SMALLEST_WINDOW = 8
_SHARE_EVERY_S = 0.1


@dataclass(frozen=True)
class HostSetup:
    models: Sequence[Model]
    used_models: frozenset[int]
    sandbox: SandboxSettings
    runs_code: bool
    retrieves: bool
    parallel_code_runs: int | None = None


def point_at_simulator(models: Sequence[Model]) -> tuple[list[Model], SimulatorProcess | None]:
    """Start a simulator on this machine if a `sim/...` model has none yet."""
    homeless = [model.simulated and model.base_url is None for model in models]
    if not any(homeless):
        return list(models), None
    simulator = SimulatorProcess()
    pairs = zip(models, homeless, strict=True)
    return [model.with_simulator(simulator.url) if needs else model for model, needs in pairs], simulator


class Host:
    def __init__(self, setup: HostSetup) -> None:
        self._setup = setup
        models, self._simulator = point_at_simulator(setup.models)
        self.services = Services(models, Sandbox(setup.sandbox, setup.parallel_code_runs))
        self._chains: dict[str, Chain] = {}
        self._watchers: set[asyncio.Task[None]] = set()
        self._window, self._shared_at = _OPEN_STEPS, 0.0

    async def prepare(self, plugins: Sequence[ApproachSpec | ScorerSpec]) -> None:
        """Load and check whatever could fail, so that it fails before any money is spent."""
        for spec in plugins:
            _ = spec.build() if isinstance(spec, ApproachSpec) else Grader(spec)
        if self._setup.runs_code:
            await self.services.sandbox.check()
        for index in self._setup.used_models:
            self.services.clients.prepare(self.services.models[index])
        if self._setup.retrieves:
            importlib.import_module("faiss")  # or it would stall every chain in mid-run
        self._cpu_at_start = time.process_time()

    def deliver(self, inbox: list[ToWorker]) -> None:
        for message in inbox:
            match message:
                case Answer():
                    self.services.mailbox.deliver(message)
                case Assign(spec):
                    self._chains[spec.id] = Chain(message, self.services, lambda: self._window)
                    watcher = asyncio.create_task(self._report_end(spec.id))
                    self._watchers.add(watcher)
                    watcher.add_done_callback(self._watchers.discard)
                case Stop(shard, reason) if shard in self._chains:
                    self._chains[shard].stop(reason)
        if time.monotonic() - self._shared_at > _SHARE_EVERY_S or any(isinstance(m, Assign) for m in inbox):
            self._share_out_steps()

    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]:
        self.deliver(inbox)
        return await self.services.mailbox.collect()

    async def close(self) -> None:
        for chain in self._chains.values():
            chain.abandon()
        await asyncio.gather(*self._watchers)
        await self.services.clients.close()
        await self.services.sandbox.close()
        if self._simulator:
            self._simulator.close()

    async def _report_end(self, shard: str) -> None:
        ended = await self._chains[shard].ended()
        del self._chains[shard]
        self.services.mailbox.send(ended._replace(worker_cpu_s=time.process_time() - self._cpu_at_start))

    def _share_out_steps(self) -> None:
        self._shared_at = time.monotonic()
        wide = sum(not chain.history.is_serial for chain in self._chains.values())
        self._window = max(_SMALLEST_WINDOW, _OPEN_STEPS // max(1, wide))
