"""A shard whose questions arrive one at a time, under a sweep's own quota, budget, retries and journal."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from typing import Any

from dcbench.control.budget import Budget
from dcbench.control.coordinator import Coordinator
from dcbench.control.embeddings import Embeddings
from dcbench.control.links import Link
from dcbench.control.resume import Tally, read_effects, spent_usd
from dcbench.control.runs import Run, Silent
from dcbench.engine.effects import ShardEffects, StepEffects
from dcbench.engine.host import Host, HostSetup
from dcbench.engine.messages import Stop, ToWorker
from dcbench.engine.shard import Place, SavedEffects
from dcbench.errors import DcbenchError
from dcbench.past import Clock
from dcbench.planning.plan import Plan
from dcbench.planning.planner import Shard
from dcbench.storage.rows import Row
from dcbench.storage.store import Store

_FLUSH_EVERY_S = 30.0  # the journal is already safe; this only keeps it short, and Parquet fresh
_UNSCORED = "a Learner keeps its calls here. Its answers are not scored."


class _Worker(Host):
    """It has no chains, so it passes a `Stop` on."""

    stop: Callable[[Exception], None]

    def deliver(self, inbox: list[ToWorker]) -> None:
        for message in inbox:
            if isinstance(message, Stop):
                self.stop(DcbenchError(message.reason))
        super().deliver(inbox)


class OpenShard:
    """A failure ends one question. The next one starts afresh, and finds what that one had paid for."""

    def __init__(self, plan: Plan, shard: Shard, store: Store, stack: AsyncExitStack) -> None:
        self._plan, self._shard, self._store = plan, shard, store
        planner, spec = plan.planner, shard.spec
        self.budget = Budget(planner.config.budget_usd, spent_usd(store.folder), store.unconfirmed_usd)
        self._worker = _Worker(
            HostSetup(
                models=planner.models,
                used_models=frozenset(plan.models_of(shard)),
                sandbox=planner.config.sandbox,
                runs_code=spec.solver.code == "local",
                retrieves=False,
            )
        )
        self._worker.stop = self.fail
        self._models = list(self._worker.services.models)
        self._embeddings = Embeddings(planner, self._models, [shard])
        self._effects = ShardEffects(spec, self._worker.services, self.fail)
        self._coordinator: Coordinator | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._step: asyncio.Task[Any] | None = None
        self._error: BaseException | None = None
        stack.push_async_callback(lambda: self._embeddings.close())
        stack.push_async_callback(self._worker.close)
        stack.push_async_callback(self._wind_down)

    async def prepare(self) -> None:
        await self._worker.prepare([])
        self._embeddings.prepare()

    def register(self, shard_rows: list[Row], asked: int) -> None:
        own = {"shard": self._shard.spec.id, "planned": asked, "state": "stopped", "reason": _UNSCORED}
        self._store.commit({"shards": [*shard_rows, own]})

    async def run[T](self, number: int, step: Callable[[StepEffects], Awaitable[T]]) -> T:
        """`number` names the question in the journal. If this raises, or is cancelled, call `fail`."""
        if self._error:
            await self._wind_down()
        saved = {} if self._coordinator else self._start(number)
        assert self._coordinator is not None
        self._coordinator.save({"shards": [{"shard": self._shard.spec.id, "planned": number + 1}]})
        effects = StepEffects(self._effects, Place(number), saved, Clock(), lambda: 1.0, lambda: True)
        self._step = asyncio.ensure_future(step(effects))
        await asyncio.wait([self._step])
        if self._error:
            raise self._error
        result: T = self._step.result()
        self._take_mail(self._coordinator)
        if self._coordinator.halted:
            raise DcbenchError(self._coordinator.halted)
        return result

    def fail(self, error: BaseException) -> None:
        """The question has no outcome, so its calls must be found again."""
        self._error = self._error or error
        if self._step:
            self._step.cancel()

    def _start(self, number: int) -> SavedEffects:
        shard = self._shard.spec.id
        self._store.flush()
        saved = read_effects(self._store.folder, [shard], lambda _, place: place.position == number)
        run = Run(self._shard, Tally(), "running", links={Link(0, self._worker): 0})
        coordinator = self._coordinator = Coordinator(
            self._plan, self._models, [run], self._store, self.budget, self._embeddings, Silent(), self._spawn
        )
        for link in (*run.links, Link(1, self._embeddings)):
            coordinator.links[link.number] = link
            self._spawn(link.pump(coordinator.receive))
        self._spawn(self._flush_regularly())
        return saved[shard].get(Place(number), {})

    def _take_mail(self, coordinator: Coordinator) -> None:
        """Save now what the pumps would get to in a moment."""
        coordinator.receive(coordinator.links[0], self._worker.services.mailbox.take())
        coordinator.receive(coordinator.links[1], self._embeddings.take_unsent())

    async def _wind_down(self) -> None:
        """Let the calls in flight be saved, and forget why the coordinator stopped."""
        if (coordinator := self._coordinator) is None:
            self._error = None
            return
        coordinator.halt("closed")
        if self._step:
            await asyncio.wait([self._step])
        await asyncio.gather(self._effects.caller.drain(), self._embeddings.caller.drain())
        for task in self._tasks:
            task.cancel()
        await self._embeddings.close()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._take_mail(coordinator)
        coordinator.close()
        self._coordinator = self._error = self._step = None
        self._embeddings = Embeddings(self._plan.planner, self._models, [self._shard])
        # Rows that a full disk turned away went with the coordinator, so their texts must be sent again.
        self._effects = ShardEffects(self._shard.spec, self._worker.services, self.fail)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def reap(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.fail(error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(reap)
        return task

    async def _flush_regularly(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_EVERY_S)
            with suppress(DcbenchError):  # the rows stay in the journal, and closing reports it
                await asyncio.to_thread(self._store.flush)
