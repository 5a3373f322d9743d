"""Places shards on workers, and places them again when a worker is lost."""

import asyncio
import heapq
import itertools
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any, Protocol

from dcbench.control.budget import Budget
from dcbench.control.coordinator import Coordinator
from dcbench.control.embeddings import Embeddings
from dcbench.control.links import Link, Worker, WorkerLost
from dcbench.control.resume import read_final_memory, read_progress
from dcbench.control.runs import Observer, Run
from dcbench.engine.shard import Progress, ShardSpec
from dcbench.errors import DcbenchError
from dcbench.planning.plan import Plan
from dcbench.providers.models import Model
from dcbench.storage.store import Store

_FLUSH_EVERY_S = 1.5
_MOST_FRUITLESS_LOSSES = 6


class Pool(Protocol):
    size: int
    cores: int

    async def start_worker(self) -> Worker:
        """A worker that passed its checks. InputError if it fails them; DcbenchError if none starts."""
        ...


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        models: list[Model],
        runs: list[Run],
        store: Store,
        budget: Budget,
        embeddings: Embeddings,
        observer: Observer,
        pool: Pool,
    ) -> None:
        self._runs, self._store, self._pool = runs, store, pool
        self._embeddings, self._observer = embeddings, observer
        self._by_slot = {run.shard.slot: run for run in runs}
        self.coordinator = Coordinator(plan, models, runs, store, budget, embeddings, observer, self._spawn)
        self._numbers = itertools.count()
        self._workers: list[Link] = []
        self._starting = 0
        self._has_assigned = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._crash: BaseException | None = None

    async def run(self, workers: list[Worker]) -> None:
        """Returns when every shard has ended. Cancelling it gives up on the calls in flight."""
        coordinator = self.coordinator
        embedding_link = self._link(self._embeddings)
        self._spawn(embedding_link.pump(coordinator.receive))
        for worker in workers:
            self._adopt(worker)
        self._spawn(self._flush_regularly())
        try:
            while not all(run.has_ended for run in self._runs):
                coordinator.changed.clear()
                await self._place_pending()
                coordinator.dispatch()
                await coordinator.changed.wait()
                if self._crash:
                    raise self._crash
            await self._embeddings.caller.drain()
        finally:
            for task in self._tasks:
                task.cancel()
            coordinator.halt("interrupted")
            coordinator.receive(embedding_link, self._embeddings.take_unsent())
            for link in self._workers:
                coordinator.lose(link)
            coordinator.close()
            await asyncio.gather(*(link.worker.close() for link in [embedding_link, *self._workers]))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._crash = task.exception()
            self.coordinator.changed.set()

    def _link(self, worker: Worker) -> Link:
        link = Link(next(self._numbers), worker)
        self.coordinator.links[link.number] = link
        return link

    def _adopt(self, worker: Worker) -> None:
        self._workers.append(link := self._link(worker))
        self._spawn(self._attend(link))
        self.coordinator.changed.set()

    async def _attend(self, link: Link) -> None:
        try:
            await link.pump(self.coordinator.receive)
        except WorkerLost as loss:
            self._workers.remove(link)
            orphans = self.coordinator.lose(link)
            for run in orphans:
                if run.fruitless_losses >= _MOST_FRUITLESS_LOSSES:
                    reason = (
                        f"its worker died {run.fruitless_losses} times in a row, with nothing saved: {loss}"
                    )
                    self.coordinator.stop_shard(run.id, reason)
            await link.worker.close()
            if not self.coordinator.halted:
                self._observer.note(f"A worker was lost ({loss}); its {len(orphans)} shards go on elsewhere.")
                await self._replace_worker()

    async def _replace_worker(self) -> None:
        self._starting += 1
        try:
            self._adopt(await self._pool.start_worker())
        except DcbenchError as error:
            if not self._workers and self._starting == 1:
                self.coordinator.halt(f"no worker is left, and a new one did not start: {error}")
        finally:
            self._starting -= 1

    async def _flush_regularly(self) -> None:
        try:
            while True:
                await asyncio.sleep(_FLUSH_EVERY_S)
                await asyncio.to_thread(self._store.flush)
        except DcbenchError as error:
            self.coordinator.halt(str(error))

    async def _place_pending(self) -> None:
        ready = [run for run in self._runs if run.state == "pending" and self._source_is_ready(run)]
        if not ready or not self._workers:
            return None
        self.coordinator.dispatch()
        try:
            starts = await asyncio.to_thread(self._read_starts, ready)
        except DcbenchError as error:
            return self.coordinator.halt(str(error))
        workers_each = max(1, len(self._workers) // max(1, sum(not run.has_ended for run in self._runs)))
        # Chains first, and the longest first: their first calls should not queue behind independent ones.
        for run in sorted(
            ready, key=lambda run: (not run.shard.method.approach.learns, -run.shard.spec.size)
        ):
            if self._workers and not run.has_ended:
                spec, progress = starts[run.id]
                if run.shard.source:
                    self.coordinator.save(
                        {"shards": [{"shard": run.id, "initial_memory": spec.first_memory}]}
                    )
                self._has_assigned = True
                parts = min(workers_each, run.shard.most_parts)
                links = heapq.nsmallest(parts, self._workers, key=lambda link: link.load)
                self.coordinator.assign(run, links, spec, progress)
        return None

    def _source_is_ready(self, run: Run) -> bool:
        source = self._by_slot[run.shard.source.slot] if run.shard.source else None
        if source and source.state == "stopped":
            self.coordinator.stop_shard(run.id, f"its memory comes from {source.shard.slot}, which stopped")
        return source is None or source.state == "complete"

    def _read_starts(self, runs: list[Run]) -> dict[str, tuple[ShardSpec, Progress]]:
        if self._has_assigned:  # until then, the journal holds no work
            self._store.flush()
        folder, starts = self._store.folder, {}
        progress = read_progress(folder, [run.shard.spec for run in runs])
        for run in runs:
            spec = run.shard.spec
            if run.shard.source:
                spec = replace(
                    spec,
                    first_memory=read_final_memory(folder, self._by_slot[run.shard.source.slot].shard.spec),
                )
            starts[run.id] = spec, progress[run.id]
        return starts
