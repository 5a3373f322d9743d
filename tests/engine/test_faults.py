"""Provider faults as a whole sweep meets them, through the real SDKs on both wires."""

import time

import pytest

from dcbench.providers.simulator.settings import LASTING_FAULTS, PASSING_FAULTS
from tests.support import Http, Workspace

DOWN = Http(503, {"error": {"message": "down for repairs"}})


def test_passing_faults_change_nothing(tmp_path, simulator, wire):
    config = {
        "approaches": ["empty", "retrieval"],
        "tasks": [{"name": "game24", "size": 5}],
        "seeds": list(range(16)),
    }
    calm, stormy = Workspace(tmp_path / "calm", **config), Workspace(tmp_path / "stormy", **config)
    calm.sweep(models=[simulator.model(wire=wire)])
    faults = dict.fromkeys(PASSING_FAULTS, 0.04)
    assert stormy.sweep(models=[simulator.model(wire=wire, timeout=1.5, sim={"faults": faults})]).complete
    assert stormy.transcript() == calm.transcript()
    assert len({request["fault"] for request in simulator.requests()}) > len(PASSING_FAULTS) - 2
    assert stormy.column("SELECT max(attempts) FROM calls") > [1]


def test_retry_after_is_honoured_by_every_caller(workspace, provider, wire):
    arrivals = []

    def reply(call):
        arrivals.append(time.monotonic())
        return (
            Http(429, {"error": {"message": "slow"}}, [("retry-after-ms", "600")])
            if len(arrivals) == 1
            else "ok"
        )

    provider.reply = reply
    assert workspace.sweep(models=[provider.model(wire=wire, concurrency=1)]).complete
    assert arrivals[1] - arrivals[0] >= 0.6


def test_an_outage_is_ridden_out_or_else_stops_its_shards_resumably(workspace, provider, simulator, wire):
    provider.reply = lambda call: DOWN if call.number == 3 else "<answer>1</answer>"
    models = [provider.model(wire=wire, retry_for=0.5), simulator.model()]
    stopped, other = workspace.sweep(models=models, approaches=["full_history"]).runs
    assert (stopped.state, other.state) == ("stopped", "complete") and "down for repairs" in stopped.reason
    assert workspace.column("SELECT position FROM results WHERE model = 'own/model' ORDER BY 1") == [0, 1]
    assert not workspace.column("SELECT 1 FROM calls WHERE reply LIKE '%repairs%'")

    provider.calls.clear()
    provider.reply = lambda call: DOWN if len(provider.calls) <= 3 else "<answer>1</answer>"
    assert workspace.sweep(models=[provider.model(wire=wire), simulator.model()]).complete
    assert [call.number for call in provider.calls] == [3, 3, 3, 3, 4, 5, 6]


def test_an_outage_is_probed_not_stormed(workspace, provider):
    provider.reply = lambda call: DOWN
    outcome = workspace.sweep(
        tasks=[{"name": "equations", "size": 2000}], models=[provider.model(retry_for=1.5)]
    )
    assert not outcome.complete and len(provider.calls) < 300


@pytest.mark.parametrize("fault", LASTING_FAULTS)
def test_a_lasting_fault_stops_its_model_and_no_other(workspace, simulator, wire, fault):
    broken = simulator.model("sim/broken", wire=wire, concurrency=2, sim={"faults": {fault: 1}})
    outcome = workspace.sweep(models=[broken, simulator.model()], approaches=["empty", "cumulative"])
    assert [run.state for run in outcome.runs] == ["stopped", "stopped", "complete", "complete"]
    assert sum(request["model"] == "broken" for request in simulator.requests()) <= 6
    assert workspace.column("SELECT DISTINCT model FROM results") == ["sim/small"]
    assert all(
        "sim/broken" in reason
        for reason in workspace.column("SELECT reason FROM shards WHERE state = 'stopped'")
    )


def test_a_broken_embedder_stops_only_the_shards_that_need_it(workspace, simulator):
    embedder = simulator.model("sim/broken", sim={"faults": {"bad_key": 1}})
    outcome = workspace.sweep(embedder=embedder, approaches=["retrieval", "playbook", "cumulative"])
    assert [run.state for run in outcome.runs] == ["stopped", "stopped", "complete"]


@pytest.mark.parametrize(
    "sim, status",
    [
        ({"faults": {"refusal": 1}}, "refused"),
        ({"faults": {"filter": 1}}, "refused"),
        ({"faults": {"null_content": 1}}, "no_answer"),
        ({"faults": {"reasoning_ate_cap": 1}}, "truncated"),
        ({"context": 50}, "overflow"),
    ],
)
def test_a_fault_of_the_question_is_recorded_billed_and_wrong(workspace, simulator, wire, sim, status):
    (workspace.path / "seed.txt").write_text("precious")
    approaches = [
        {"name": name, "initial_cheatsheet": "seed.txt", "admission": "paper"}
        for name in ("cumulative", "synthesis")
    ]
    assert workspace.sweep(
        models=[simulator.model(wire=wire, sim=sim)], approaches=approaches, limit=2
    ).complete
    assert (
        workspace.rows("SELECT status, correct, memory FROM results")
        == [{"status": status, "correct": False, "memory": "precious"}] * 4
    )
    billed = sum(request["billed"] for request in simulator.requests())
    assert workspace.column("SELECT count(*) FROM calls WHERE role != 'embedding' AND cost_usd > 0") == [
        billed
    ]


def test_an_unknown_price_is_unknown_not_zero(workspace, provider):
    workspace.sweep(models=[provider.model(price=None)])
    assert workspace.column("SELECT cost_usd FROM leaderboard") == [None]


def test_provider_side_code_is_recorded_and_nothing_runs_here(workspace, simulator, wire):
    (workspace.path / "seed.txt").write_text("Use a brute force search.")
    approaches = [{"name": "frozen", "file": "seed.txt"}]
    assert workspace.sweep(
        models=[simulator.model(wire=wire)], approaches=approaches, code_execution="provider"
    ).complete
    assert workspace.column("SELECT DISTINCT outcome FROM code_runs") == ["provider"]
    assert workspace.column("SELECT accuracy FROM leaderboard") == [1]
