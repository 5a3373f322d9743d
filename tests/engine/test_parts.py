"""A large shard of independent questions, shared between workers on real Ray."""

import psutil
import pytest

from dcbench.control.budget import Budget
from dcbench.control.coordinator import Coordinator
from dcbench.control.links import Link
from dcbench.control.resume import Tally
from dcbench.control.runs import Run, Silent
from dcbench.engine.shard import Progress
from dcbench.planning.config_file import read_config
from dcbench.planning.plan import make_plan
from dcbench.storage.store import Store
from tests.chaos import kill, workers_of
from tests.support import Http, Workspace, finish, wait_until

SIZE, IN_FLIGHT = 2001, 16


@pytest.fixture
def large(workspace):
    return workspace.with_questions(SIZE).configure(workers=2)


def callers(sweep, port):
    def is_calling(worker):
        return any(socket.raddr and socket.raddr.port == port for socket in worker.net_connections())

    try:
        return list(filter(is_calling, workers_of(sweep.pid)))
    except psutil.Error:
        return []


def test_only_questions_with_nothing_in_common_are_shared(large):
    (large.path / "mine.py").write_text("from dcbench.approaches.empty import Empty\nclass Mine(Empty): ...")

    def most_parts(**changes):
        return [shard.most_parts for shard in make_plan(read_config(large.configure(**changes).file)).shards]

    assert most_parts(approaches=["baseline", "majority", "retrieval", "mine.py:Mine"]) == [2, 2, 1, 1]
    assert most_parts(approaches=["empty"], limit=1999) == [1]
    assert most_parts(limit=SIZE, code_execution="provider") == [1]
    large.with_questions(3000, holdout={"size": 2})
    assert most_parts(code_execution="none") == [1]


def test_a_shared_shard_that_loses_a_worker_ends_as_a_calm_one(large, simulator, tmp_path):
    large.configure(models=[simulator.model(concurrency=IN_FLIGHT, sim={"latency": 0.02})])
    sweep, port = large.start(), int(simulator.url.rpartition(":")[2])
    wait_until(lambda: len(callers(sweep, port)) == 2)
    kill(callers(sweep, port)[:1])
    ended = finish(sweep)
    assert ended.returncode == 0 and "A worker was lost" in ended.stderr
    assert SIZE <= len(simulator.requests()) <= SIZE + IN_FLIGHT

    calm = Workspace(tmp_path / "calm", models=[simulator.model()]).with_questions(SIZE)
    assert calm.sweep().complete and large.transcript() == calm.transcript()


def test_workers_that_die_together_are_one_loss_for_their_shard(large):
    plan = make_plan(read_config(large.file))
    run, links = Run(plan.shards[0], Tally()), [Link(number, worker=None) for number in range(8)]
    with Store(large.out) as store:
        coordinator = Coordinator(plan, plan.planner.models, [run], store, Budget(None), None, Silent(), None)
        coordinator.links = dict(enumerate(links))
        coordinator.assign(run, links, run.shard.spec, Progress())
        states = [coordinator.lose(link)[0].state for link in links]
    assert states == ["running"] * 7 + ["pending"] and run.fruitless_losses == 1


def test_a_fault_in_one_part_stops_them_all_and_the_rest_resumes(large, provider):
    provider.reply = lambda call: Http(413, {}) if provider.calls.index(call) == 40 else "7"
    stopped = large.configure(models=[provider.model(concurrency=IN_FLIGHT)]).command()
    assert stopped.returncode == 1 and "413" in stopped.stderr and len(provider.calls) < SIZE / 4
    provider.reply = lambda call: "7"
    assert large.command().returncode == 0
    asked = [call.number for call in provider.calls]
    assert sorted(asked) == sorted([asked[40], *range(1, SIZE + 1)])
    assert large.column("SELECT position FROM results ORDER BY 1") == list(range(SIZE))
