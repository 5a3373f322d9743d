"""Hears the workers, saves what they send, and only then lets them go on."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from dcbench.control.bottleneck import Workload
from dcbench.control.budget import Budget
from dcbench.control.embeddings import EMBEDDING, Embeddings
from dcbench.control.limiter import Limiter
from dcbench.control.links import Link
from dcbench.control.runs import Observer, Run
from dcbench.engine import messages as m
from dcbench.engine.shard import Part, Progress, ShardSpec
from dcbench.errors import DcbenchError
from dcbench.planning.plan import Plan
from dcbench.providers.models import Model
from dcbench.storage.rows import Row, Rows
from dcbench.storage.store import Store, WriteError


class Coordinator:
    def __init__(
        self,
        plan: Plan,
        models: list[Model],
        runs: list[Run],
        store: Store,
        budget: Budget,
        embeddings: Embeddings,
        observer: Observer,
        spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        self._plan, self._store, self._embeddings = plan, store, embeddings
        self._observer, self._spawn = observer, spawn
        self.runs = {run.id: run for run in runs}
        self.limiter = Limiter(models, budget, self.stop_shard, self._stop_model)
        self.links: dict[int, Link] = {}
        self.workload = Workload()
        self.changed = asyncio.Event()  # a shard ended or lost its worker
        self.halted: str | None = None
        self.write_error: WriteError | None = None  # set while something that was heard is not saved
        self._unsaved: defaultdict[str, list[Row]] = defaultdict(list)
        self._timer: asyncio.TimerHandle | None = None
        self._waiting_for_vectors: defaultdict[str, int] = defaultdict(int)
        self._embedder_fault: str | None = None

    def assign(self, run: Run, links: list[Link], spec: ShardSpec, progress: Progress) -> None:
        run.state, run.lost_a_worker = "running", False
        self.save({"shards": [{"shard": run.id, "state": "running", "reason": None}]})
        for first, link in enumerate(links):
            run.links[link] = spec.size // len(links)
            self._count(run, link, +1)
            link.send(m.Assign(spec, progress, Part(first, len(links))))

    def receive(self, link: Link, messages: list[m.ToDriver]) -> None:
        for message in messages:
            match message:
                case m.Save(rows):
                    self._tally(rows)
                    self.save(rows)
                case m.Want():
                    self.limiter.want(link.number, message)
                case m.Answered() | m.Failed():
                    self.limiter.settle(link.number, message)
                case m.Withdraw(ticket):
                    self.limiter.withdraw(link.number, ticket)
                case m.Embed():
                    self._spawn(self._send_vectors(link, message))
                case m.Ended():
                    self._hear_end(link, message)
        self.dispatch()

    def save(self, rows: Rows) -> None:
        """They are committed by the next `dispatch`."""
        for table, new in rows.items():
            self._unsaved[table] += new

    def dispatch(self) -> None:
        """Admit what can go, commit, and send the leave. In that order nothing is paid on unsaved work."""
        admitted, wait_s = self.limiter.admit(self._may_call)
        at_risk_usd = self.limiter.budget.at_risk_usd
        try:
            if self._unsaved or at_risk_usd != self._store.unconfirmed_usd:
                self._store.commit(self._unsaved, at_risk_usd)
                self._unsaved, self.write_error = defaultdict(list), None
        except WriteError as error:
            self.write_error = error
            return self.halt(str(error))  # the rows are kept, and tried again with the next batch
        for ticket in admitted:
            self.links[ticket.worker].send(m.Answer(ticket.want.ticket))
        if admitted:
            self.workload.first_call_at = self.workload.first_call_at or time.monotonic()
        if self._timer:
            self._timer.cancel()
        self._timer = None if wait_s is None else asyncio.get_running_loop().call_later(wait_s, self.dispatch)
        return None

    def lose(self, link: Link) -> list[Run]:
        """Forget a worker, and return the runs that were on it."""
        del self.links[link.number]
        self.limiter.forget_worker(link.number)
        orphans = [run for run in self.runs.values() if link in run.links]
        for run in orphans:
            if not run.lost_a_worker:  # a node's workers die together, which is no sign of a bad shard
                run.lost_a_worker = True
                run.fruitless_losses += 1
            self._release(run, link)
        self.changed.set()
        self.dispatch()
        return orphans

    def halt(self, reason: str) -> None:
        """Start no more calls. Each shard ends once its calls in flight are saved."""
        if self.halted is None:
            self.halted = reason
            for shard in self.runs:
                self.stop_shard(shard, reason)

    def stop_shard(self, shard: str, reason: str) -> None:
        if shard == EMBEDDING:
            self._embedder_fault = reason
            for waiting in [name for name, count in self._waiting_for_vectors.items() if count]:
                self.stop_shard(waiting, reason)
        elif not (run := self.runs[shard]).has_ended and run.reason is None:
            run.reason = reason
            for link in run.links:
                link.send(m.Stop(shard, reason))
            if not run.links:
                self._end(run)

    def close(self) -> None:
        self.halted = self.halted or "ended"
        self.dispatch()
        if self._timer:
            self._timer.cancel()

    def _stop_model(self, model: int, reason: str) -> None:
        if model == self._plan.planner.embedder:
            return self.stop_shard(EMBEDDING, reason)
        for run in self.runs.values():
            if model in self._plan.models_of(run.shard):
                self.stop_shard(run.id, reason)
        return None

    def _may_call(self, shard: str) -> bool:
        if self.halted:
            return False
        if shard == EMBEDDING:
            return self._embedder_fault is None
        return self.runs[shard].state == "running" and self.runs[shard].reason is None

    def _tally(self, rows: Rows) -> None:
        for row in rows.get("calls", ()):
            run = self.runs[row["shard"]]
            run.tally.add_call(row)
            run.fruitless_losses = 0
            self.workload.last_reply_at = time.monotonic()
        for row in rows.get("results", ()):
            self.runs[row["shard"]].tally.add_result(row)
        for row in rows.get("code_runs", ()):
            self.workload.code_s += row.get("seconds") or 0.0

    def _hear_end(self, link: Link, ended: m.Ended) -> None:
        run = self.runs[ended.shard]
        run.chain_s = max(run.chain_s, ended.chain_s)
        self.workload.cpu_s[link.number] = ended.worker_cpu_s
        if ended.reason:
            self.stop_shard(run.id, ended.reason)
        self._release(run, link)
        if ended.reason and ended.broken_model is not None:
            self._stop_model(ended.broken_model, ended.reason)

    def _release(self, run: Run, link: Link) -> None:
        """A lost part waits for the run's other workers to end, so that no question is ever on two."""
        self._count(run, link, -1)
        del run.links[link]
        if run.links:
            return
        if run.lost_a_worker and run.reason is None:
            run.state = "pending"
            self.changed.set()
        else:
            self._end(run)

    def _count(self, run: Run, link: Link, change: int) -> None:
        link.load += change * run.links[link]
        if run.shard.method.approach.learns:
            for gate in {self.limiter.gate_of[model] for model in self._plan.models_of(run.shard)}:
                gate.chains += change

    def _end(self, run: Run) -> None:
        is_complete = run.tally.done == run.shard.spec.size
        run.state, run.reason = (
            ("complete", None) if is_complete else ("stopped", run.reason or "it ended early")
        )
        self.save({"shards": [{"shard": run.id, "state": run.state, "reason": run.reason}]})
        self._observer.shard_ended(run)
        self.changed.set()

    async def _send_vectors(self, link: Link, request: m.Embed) -> None:
        if self._embedder_fault:
            return self.stop_shard(request.shard, self._embedder_fault)
        self._waiting_for_vectors[request.shard] += 1
        try:
            vectors = await self._embeddings.for_shard(self.runs[request.shard].shard, request.texts)
            link.send(m.Answer(request.ticket, vectors))
        except DcbenchError as error:
            self.stop_shard(request.shard, str(error))
        finally:
            self._waiting_for_vectors[request.shard] -= 1
        return None
