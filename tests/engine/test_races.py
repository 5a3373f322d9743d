"""Rare orders of events, each made to happen."""

import asyncio
from types import SimpleNamespace

import pytest

from dcbench import driver
from dcbench.control import supervisor
from dcbench.control.links import WorkerLost
from dcbench.engine import caller
from dcbench.engine.host import Host
from dcbench.engine.messages import Answer, Save, Want
from dcbench.errors import DcbenchError, InputError
from dcbench.providers.contract import PassingFault, Reply
from dcbench.providers.models import ModelConfig, resolve_model
from dcbench.storage.journal import Journal


def test_a_disk_that_fills_under_the_last_results_is_no_success(workspace, provider, monkeypatch):
    append = Journal.append

    def append_unless_full(journal, entry):
        if "results" in entry.rows:
            raise OSError("database or disk is full")
        append(journal, entry)

    with monkeypatch.context() as patch, pytest.raises(DcbenchError, match="free some space") as error:
        patch.setattr(Journal, "append", append_unless_full)
        workspace.with_questions(1).sweep(models=[provider.model()])
    assert error.value.exit_code == 1
    assert workspace.sweep().complete and workspace.column("SELECT count(*) FROM results") == [1]


def test_an_embedding_that_arrives_after_its_worker_died_hides_no_progress(workspace, provider, monkeypatch):
    exchange, replace_worker, heard = Host.exchange, supervisor.Supervisor._replace_worker, []

    async def die_after_a_result(host, inbox):
        if heard == [host]:
            raise WorkerLost("killed")
        outbox = await exchange(host, inbox)
        if not heard and any(isinstance(message, Save) and "results" in message.rows for message in outbox):
            heard.append(host)
        return outbox

    async def hear_an_embedding_first(self):
        (shard,) = self.coordinator.runs
        row = {"shard": shard, "role": "embedding", "cost_usd": 0.0}
        self.coordinator.receive(self.coordinator.links[0], [Save({"calls": [row]})])
        await replace_worker(self)

    monkeypatch.setattr(Host, "exchange", die_after_a_result)
    monkeypatch.setattr(supervisor.Supervisor, "_replace_worker", hear_an_embedding_first)
    monkeypatch.setattr(supervisor, "_FLUSH_EVERY_S", 1000)
    assert workspace.with_questions(3).sweep(models=[provider.model()], approaches=["full_history"]).complete
    assert workspace.column("SELECT position FROM results ORDER BY 1") == [0, 1, 2]


@pytest.mark.parametrize("failures, gets_through", [(2, True), (100, False)])
def test_a_long_wait_for_the_quota_is_no_outage(monkeypatch, failures, gets_through):
    clock, faults = SimpleNamespace(now=1.0), [PassingFault("429", throttled=True)] * failures
    monkeypatch.setattr(caller, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def queue_for_an_hour(question):
        clock.now += 3600
        return Answer(0)

    async def send():
        if faults:
            raise faults.pop()
        return Reply("at last")

    mailbox = SimpleNamespace(ask=queue_for_an_hour, send=lambda message: None)
    calling = caller.Caller(mailbox, [resolve_model(ModelConfig(name="sim/small"), {})]).call(
        Want(0, "shard", 0, 1, 1, False, 0), send, lambda delivery: None
    )
    if gets_through:
        assert asyncio.run(calling).attempts == 3
    else:
        with pytest.raises(caller.ModelStopped):
            asyncio.run(calling)


def test_workers_are_closed_when_the_last_check_fails(workspace, provider, monkeypatch):
    close, closed = Host.close, []
    monkeypatch.setattr(driver.Host, "close", lambda host: closed.append(host) or close(host))
    (workspace.path / "score.py").write_text("def score(answer, key):\n    return True\n")
    workspace.with_questions(2, scorer="score.py:score").sweep(models=[provider.model()], limit=1)
    (workspace.path / "score.py").write_text("def score(answer, key):\n    return undefined\n")
    with pytest.raises(InputError, match="NameError"):
        workspace.sweep(limit=2)
    assert len(closed) == 2
