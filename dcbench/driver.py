"""Runs a plan: finds what is left to do, starts workers, and sees every shard to its end."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvloop

from dcbench.approaches.registry import ApproachSpec
from dcbench.control.bottleneck import Bottleneck, find_bottleneck
from dcbench.control.budget import Budget
from dcbench.control.embeddings import Embeddings
from dcbench.control.links import Worker
from dcbench.control.resume import read_tallies, spent_usd
from dcbench.control.runs import Observer, Run, Silent
from dcbench.control.supervisor import Pool, Supervisor
from dcbench.engine.host import Host, HostSetup, point_at_simulator
from dcbench.errors import DcbenchError, InputError
from dcbench.planning.plan import Plan
from dcbench.planning.planner import Shard
from dcbench.planning.questions import AnswerKey
from dcbench.planning.reconcile import Reconciled, reconcile
from dcbench.plugins import user_traceback
from dcbench.providers.models import Model
from dcbench.scoring import Grader, ScorerSpec
from dcbench.storage.store import Store

INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Outcome:
    runs: list[Run]
    bottleneck: Bottleneck | None = None

    @property
    def complete(self) -> bool:
        return all(run.state == "complete" for run in self.runs)


@dataclass
class LocalPool:
    """The driver's own event loop as the only worker."""

    setup: HostSetup
    size: int = 1
    cores: int = os.cpu_count() or 1

    async def start_worker(self) -> Host:
        host = Host(self.setup)
        try:
            await host.prepare([])
        except BaseException:
            await host.close()
            raise
        return host


class Sweep:
    def __init__(
        self,
        plan: Plan,
        out: Path,
        *,
        address: str | None = None,
        in_process: bool = False,
        follow_renames: bool = True,
        observer: Observer | None = None,
    ) -> None:
        self._plan, self._out, self._in_process, self._follow_renames = plan, out, in_process, follow_renames
        # `ray job submit` names its cluster this way.
        self._address = None if in_process else address or os.environ.get("RAY_ADDRESS") or None
        self._observer = observer or Silent()
        self._interrupts = 0
        self._on_interrupt: Callable[[], object] | None = None

    def run(self) -> Outcome:
        """Blocks until every shard has ended. The calling thread must have no running event loop."""
        self._plan.require_keys()
        with Store(self._out) as store:
            matched = reconcile(self._plan, store.shards, self._follow_renames)
            for note in matched.notes:
                self._observer.note(note)
            unfinished = [run.shard for run in _runs(store, matched) if not run.has_ended]
            if not unfinished:
                return Outcome(self._register(store, matched))
            for note in _opening_notes(self._plan, unfinished):
                self._observer.note(note)
            with self._machinery(unfinished) as (models, embeddings, pool):
                return uvloop.run(self._supervise(store, matched, models, embeddings, pool))

    def interrupt(self) -> None:
        """From a signal handler or any thread. Only the first lets calls in flight be saved."""
        self._interrupts += 1
        if self._on_interrupt:
            self._on_interrupt()

    @property
    def is_calling(self) -> bool:
        """Before this, nothing is lost by raising KeyboardInterrupt instead."""
        return self._on_interrupt is not None

    @contextmanager
    def _machinery(self, shards: list[Shard]) -> Iterator[tuple[list[Model], Embeddings, Pool]]:
        planner, config = self._plan.planner, self._plan.planner.config
        with ExitStack() as stack:
            models, simulator = point_at_simulator(planner.models)
            if simulator:
                stack.enter_context(simulator)
            embeddings = Embeddings(planner, models, shards)
            setup = HostSetup(
                # The simulator listens on loopback, so on a cluster each worker starts its own.
                models=planner.models if self._address else models,
                used_models=frozenset(self._plan.models_used(shards) - {planner.embedder}),
                sandbox=config.sandbox,
                runs_code=any(shard.spec.solver.code == "local" for shard in shards),
                retrieves=any(shard.method.searches for shard in shards),
            )
            yield (
                models,
                embeddings,
                LocalPool(setup) if self._in_process else self._ray_pool(stack, setup, shards),
            )

    def _ray_pool(self, stack: ExitStack, setup: HostSetup, shards: list[Shard]) -> Pool:
        from dcbench.actors.cluster import ray_session
        from dcbench.actors.sizing import local_cpus, worker_count

        workers, parts = self._plan.planner.config.workers, sum(shard.most_parts for shard in shards)
        stack.enter_context(ray_session(self._address, workers or worker_count(parts, local_cpus())))
        from dcbench.actors.pool import RayPool

        specs: list[ApproachSpec | ScorerSpec] = [
            *{shard.slot.approach: shard.spec.approach for shard in shards}.values(),
            *{shard.slot.task: shard.spec.task.scorer for shard in shards}.values(),
        ]
        plugins = [spec for spec in specs if spec.plugin]
        return RayPool(setup, plugins, parts, workers, None if self._address else local_cpus())

    async def _supervise(
        self, store: Store, matched: Reconciled, models: list[Model], embeddings: Embeddings, pool: Pool
    ) -> Outcome:
        # In process, the driver has no idle moment for `warm_up` to use.
        workers = await _start(pool, embeddings, [] if self._in_process else [store.warm_up])
        try:
            budget_usd = self._plan.planner.config.budget_usd
            budget = Budget(budget_usd, spent_usd(store.folder), store.unconfirmed_usd)
            runs = self._register(store, matched)
        except BaseException:
            await _close(embeddings, *workers)
            raise
        supervisor = Supervisor(self._plan, models, runs, store, budget, embeddings, self._observer, pool)
        coordinator = supervisor.coordinator
        running = asyncio.create_task(supervisor.run(workers))

        def stop() -> None:
            if self._interrupts > 1:
                running.cancel()
            elif self._interrupts:
                self._observer.note(
                    "Stopping once the calls in flight are saved. Ctrl-C again stops at once."
                )
                coordinator.halt(INTERRUPTED)

        loop = asyncio.get_running_loop()
        self._on_interrupt = lambda: loop.is_closed() or loop.call_soon_threadsafe(stop)
        await asyncio.sleep(0)
        stop()
        await asyncio.wait([running])
        if not running.cancelled():
            running.result()
        if coordinator.write_error:  # the runs count results that the folder does not have
            raise coordinator.write_error
        chain_s = max(run.chain_s for run in runs)
        quota_s = max(gate.shortest_time_s() for gate in coordinator.limiter.gates)
        return Outcome(runs, find_bottleneck(coordinator.workload, chain_s, quota_s, pool.cores))

    def _register(self, store: Store, matched: Reconciled) -> list[Run]:
        """The first change to the folder: by now every check has passed."""
        if store.shards:
            self._regrade(store, matched.answer_keys)
        runs = _runs(store, matched)
        states = [{"shard": run.id, "state": run.state, "reason": None} for run in runs]
        store.commit({"shards": [*matched.updates, *states]})
        self._observer.begin(runs)
        return runs

    def _regrade(self, store: Store, keys: dict[str, AnswerKey]) -> None:
        from dcbench.analysis.rescore import regrade

        scorers = {shard: key.questions.task.scorer for shard, key in keys.items()}
        graders = {scorer: Grader(scorer) for scorer in set(scorers.values())}
        by_shard = {shard: graders[scorer] for shard, scorer in scorers.items()}
        try:
            changed = regrade(store, by_shard, {shard: key.at for shard, key in keys.items()})
        except DcbenchError:
            raise
        except Exception as error:
            raise InputError(f"a scorer failed on a stored output:\n{user_traceback(error)}") from error
        if changed:
            self._observer.note(
                f"The scorer or the answer key changed: {changed} stored verdicts are different now."
            )


def _opening_notes(plan: Plan, shards: list[Shard]) -> Iterator[str]:
    yield f"Starting {len(shards):,} of {len(plan.shards):,} shards."
    models, embedder = plan.planner.models, plan.planner.embedder
    is_real = any(
        shard.needs_embedder and not models[shard.spec.generator.model].simulated for shard in shards
    )
    if is_real and embedder is not None and models[embedder].simulated:
        yield "The embedder is simulated, and compares only spelling. Remove `embedder` to use a real one."


async def _start(pool: Pool, embeddings: Embeddings, meanwhile: list[Callable[[], None]]) -> list[Worker]:
    starts = [asyncio.create_task(pool.start_worker()) for _ in range(pool.size)]
    try:
        await asyncio.gather(*starts, *map(asyncio.to_thread, [embeddings.prepare, *meanwhile]))
    except BaseException:
        for start in starts:
            start.cancel()
        outcomes = await asyncio.gather(*starts, return_exceptions=True)
        await _close(embeddings, *(worker for worker in outcomes if not isinstance(worker, BaseException)))
        raise
    return [start.result() for start in starts]


async def _close(*workers: Worker) -> None:
    for worker in workers:
        await worker.close()


def _runs(store: Store, matched: Reconciled) -> list[Run]:
    tallies = read_tallies(store.folder, [shard.spec for shard in matched.shards])
    runs = [Run(shard, tallies[shard.spec.id]) for shard in matched.shards]
    for run in runs:
        if run.tally.done == run.shard.spec.size:
            run.state = "complete"
    return runs
