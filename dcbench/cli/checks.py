"""What `dcbench doctor` checks. Each check says what it found, or raises an error meant for the user."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from dcbench.cache import cache_dir
from dcbench.engine.host import HostSetup
from dcbench.errors import InputError
from dcbench.planning.config_file import read_config
from dcbench.planning.plan import Plan, make_plan
from dcbench.planning.planner import Planner
from dcbench.planning.questions import TaskQuestions
from dcbench.providers.catalog import PROVIDERS
from dcbench.providers.keys import read_environment
from dcbench.providers.prices import Pricing
from dcbench.sandbox import Sandbox, SandboxSettings

Check = tuple[str, Callable[[], str]]
_WORKER_START_S = 90


def checks(config: Path | None, address: str | None) -> Iterator[Check]:
    """Run each before taking the next: later ones use what earlier ones found."""
    found = _Findings()
    yield "cache", _cache
    if config is None:
        yield "keys", _keys
    else:
        yield "config", partial(found.read, config)
    if planner := found.planner:
        for title, questions in planner.tasks.items():
            yield f"task {title}", partial(found.load, questions)
        if found.loaded_tasks == len(planner.tasks):
            yield "plan", partial(found.make_plan, planner)
        used = found.plan.models_used(found.plan.shards) if found.plan else range(len(planner.models))
        for index in sorted(used):
            yield f"model {planner.models[index].title}", partial(_model, planner, index)
        if planner.embedder is None and any(method.approach.embeds for method in planner.methods.values()):
            yield "embedder", partial(_embedder, found.plan)
    yield "sandbox", found.sandbox
    yield "cluster", partial(found.cluster, address or os.environ.get("RAY_ADDRESS"))


class _Findings:
    planner: Planner | None = None
    plan: Plan | None = None
    loaded_tasks = 0

    def read(self, config: Path) -> str:
        source = read_config(config)
        self.planner = Planner(source, read_environment(source.base, Path.cwd()))
        return f"{config} is valid"

    def load(self, questions: TaskQuestions) -> str:
        task = questions.task
        self.loaded_tasks += 1
        return f"{len(task.questions):,} questions, scored by {task.scorer.name}"

    def make_plan(self, planner: Planner) -> str:
        plan = self.plan = make_plan(planner.source)
        return f"{len(plan.shards):,} shards, {sum(shard.spec.size for shard in plan.shards):,} answers"

    def sandbox(self) -> str:
        setup = self._setup()
        if not setup.runs_code:
            return "not needed"
        asyncio.run(_check_sandbox(setup.sandbox))
        return "code runs, and is confined" if setup.sandbox.confine else "code runs, and is NOT confined"

    def cluster(self, address: str | None) -> str:
        if not address:
            return "none named; a sweep starts its own Ray on this machine"
        from dcbench.actors.cluster import ray_session

        with ray_session(address, 1):
            return asyncio.run(self._try_workers())

    async def _try_workers(self) -> str:
        from dcbench.actors.pool import RayPool

        specs = [shard.spec for shard in self.plan.shards] if self.plan else []
        plugins = {s.name: s for spec in specs for s in (spec.approach, spec.task.scorer) if s.plugin}
        size = self.planner.config.workers if self.planner else None
        pool = RayPool(self._setup(), list(plugins.values()), len(specs) or 1, size, None)
        try:
            async with asyncio.timeout(_WORKER_START_S):
                workers = await asyncio.gather(*(pool.start_worker() for _ in range(pool.size)))
        except TimeoutError:
            raise InputError(
                f"{pool.size} workers did not start within {_WORKER_START_S} s. Each needs a free CPU."
            ) from None
        for worker in workers:
            await worker.close()
        return f"workers that started and passed their checks: {pool.size}"

    def _setup(self) -> HostSetup:
        """With no models, so that no key leaves this machine."""
        if self.planner is None:
            return HostSetup([], frozenset(), SandboxSettings(), runs_code=True, retrieves=False)
        config, methods = self.planner.config, self.planner.methods.values()
        runs_code = config.code_execution == "local" and any(method.approach.code for method in methods)
        return HostSetup([], frozenset(), config.sandbox, runs_code=runs_code, retrieves=False)


def _cache() -> str:
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_dir()).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {cache_dir()}: {error.strerror}. Set DCBENCH_CACHE_DIR."
        ) from error
    return str(cache_dir())


def _keys() -> str:
    environment = read_environment(Path.cwd())
    present = [
        name for provider in PROVIDERS.values() if (name := provider.key_variable or "") in environment
    ]
    return (
        f"set: {', '.join(present)}" if present else "none is set; sim/, ollama/ and vllm/ models need none"
    )


def _model(planner: Planner, index: int) -> str:
    planner.require_key(index)
    model = planner.models[index]
    key = "its key is set, and was not tried" if model.api_key else "no key is sent"
    return (
        "simulated"
        if model.simulated
        else f"{key}; its price is {'known' if Pricing(model).known else 'unknown'}"
    )


def _embedder(plan: Plan | None) -> str:
    if plan and not any(shard.needs_embedder for shard in plan.shards):
        return "every task has its vectors"
    from dcbench.retrieval import LocalEmbedder

    LocalEmbedder().embed(["Is the model there?"])
    return f"{LocalEmbedder.identity} works"


async def _check_sandbox(settings: SandboxSettings) -> None:
    sandbox = Sandbox(settings)
    try:
        await sandbox.check()
    finally:
        await sandbox.close()
