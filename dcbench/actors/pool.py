"""Ray actors, as the supervisor's workers."""

import asyncio
import itertools
import math
import pickle
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from dcbench.actors.local_line import Line
from dcbench.actors.sizing import worker_count
from dcbench.actors.worker import Worker
from dcbench.approaches.registry import ApproachSpec
from dcbench.control.links import WorkerLost
from dcbench.engine.host import HostSetup
from dcbench.engine.messages import ToDriver, ToWorker
from dcbench.errors import DcbenchError, InputError
from dcbench.scoring import ScorerSpec

_SILENCE_S = 60.0  # a worker speaks every two seconds
_START_S = 600.0  # time for an autoscaler to bring a node
_START_TRIES = 5


class RemoteWorker:
    def __init__(self, actor: Any) -> None:
        self._actor, self._numbers = actor, itertools.count()

    def deliver(self, inbox: list[ToWorker]) -> None:
        self._actor.deliver.remote(next(self._numbers), pickle.dumps(inbox))

    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]:
        reference = self._actor.exchange.remote(next(self._numbers), pickle.dumps(inbox))
        outbox: list[ToDriver] = pickle.loads(await _result(reference, _SILENCE_S))
        return outbox

    async def close(self) -> None:
        ray.kill(self._actor)


class LocalWorker(RemoteWorker):
    async def connect(self) -> None:
        accepted: asyncio.Future[Line] = asyncio.get_running_loop().create_future()
        # Only this user can enter the folder, and it is gone once the worker is through.
        with tempfile.TemporaryDirectory(prefix="dcbench-") as folder:
            path = f"{folder}/line"
            server = await asyncio.start_unix_server(lambda *ends: accepted.set_result(Line(*ends)), path)
            try:
                await _result(self._actor.connect.remote(path), _SILENCE_S)
                self._line = await accepted
            finally:
                server.close()

    def deliver(self, inbox: list[ToWorker]) -> None:
        self._line.send(inbox)

    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]:
        if inbox:
            self.deliver(inbox)
        outbox: list[ToDriver] = await _result(self._line.receive(), _SILENCE_S)
        return outbox

    async def close(self) -> None:
        self._line.close()
        await super().close()


class RayPool:
    def __init__(
        self,
        setup: HostSetup,
        plugins: Sequence[ApproachSpec | ScorerSpec],
        parts: int,
        size: int | None,
        cpus: int | None,
    ) -> None:
        """`cpus` is the machine's for an embedded Ray, and None for a cluster."""
        self._is_embedded, nodes = cpus is not None, 1
        if cpus is None:
            cpus = int(ray.available_resources().get("CPU", 0))
            nodes = sum(bool(node["Alive"] and node["Resources"].get("CPU")) for node in ray.nodes())  # type: ignore[no-untyped-call]
        self.size = min(size, parts) if size else worker_count(parts, cpus, nodes)
        self.cores = max(1, cpus)
        self._setup = replace(setup, parallel_code_runs=max(2, math.ceil(cpus / self.size)))
        self._plugins = plugins
        self._actor_class: Any = ray.remote(Worker).options(
            num_cpus=1, scheduling_strategy="SPREAD", enable_task_events=False
        )

    async def start_worker(self) -> RemoteWorker:
        for _ in range(_START_TRIES):
            actor = self._actor_class.remote()
            try:
                await _result(actor.set_up.remote(self._setup), _START_S)
                problem = await _result(actor.prepare.remote(self._plugins), _START_S)
                worker = LocalWorker(actor) if self._is_embedded else RemoteWorker(actor)
                if isinstance(worker, LocalWorker):
                    await worker.connect()
            except WorkerLost as loss:
                ray.kill(actor)
                last_loss = loss
                if isinstance(loss.__cause__, TimeoutError):
                    break
                continue
            if problem:
                await worker.close()
                raise InputError(f"on a worker: {problem}")
            return worker
        raise DcbenchError(
            f"no worker started ({last_loss}). Each needs a free CPU on a node with this Python version "
            f"and dcbench's dependencies.\n{last_loss.__cause__}"
        )


async def _result(reference: Any, timeout_s: float) -> Any:
    try:
        async with asyncio.timeout(timeout_s):
            return await reference
    except TimeoutError as error:
        raise WorkerLost(f"no word for {timeout_s:g} s") from error
    except RayTaskError as error:
        raise WorkerLost(str(error)) from error
    except (EOFError, ConnectionError) as error:
        raise WorkerLost("its process ended") from error
    except RayError as error:
        raise WorkerLost(type(error).__name__) from error
