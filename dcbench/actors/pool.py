"""Ray actors, as the supervisor's workers."""

import asyncio
import math
import pickle
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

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
        self._actor = actor

    async def exchange(self, inbox: list[ToWorker]) -> list[ToDriver]:
        outbox: list[ToDriver] = pickle.loads(
            await _result(self._actor.exchange.remote(pickle.dumps(inbox)), _SILENCE_S)
        )
        return outbox

    def nudge(self) -> None:
        self._actor.nudge.remote()

    async def close(self) -> None:
        ray.kill(self._actor)


class RayPool:
    def __init__(
        self,
        setup: HostSetup,
        plugins: Sequence[ApproachSpec | ScorerSpec],
        shards: int,
        size: int | None,
        cpus: int | None,
    ) -> None:
        """`cpus` is the machine's for an embedded Ray, and None for a cluster."""
        nodes = 1
        if cpus is None:
            cpus = int(ray.available_resources().get("CPU", 0))
            nodes = sum(bool(node["Alive"] and node["Resources"].get("CPU")) for node in ray.nodes())  # type: ignore[no-untyped-call]
        self.size = min(size, shards) if size else worker_count(shards, cpus, nodes)
        self.code_slots = max(1, cpus)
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
            except WorkerLost as loss:
                ray.kill(actor)
                last_loss = loss
                if isinstance(loss.__cause__, TimeoutError):
                    break
                continue
            if problem:
                raise InputError(f"on a worker: {problem}")
            return RemoteWorker(actor)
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
    except RayError as error:
        raise WorkerLost(type(error).__name__) from error
