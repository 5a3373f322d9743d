"""Quotas and the budget. What the provider saw is the evidence."""

import random

import pytest

from dcbench.control.budget import Budget
from dcbench.control.limiter import Limiter
from dcbench.control.rates import Rates
from dcbench.engine.messages import Answered, Failed, Want
from dcbench.errors import InputError
from dcbench.providers.contract import Limit, Usage
from dcbench.providers.models import ModelConfig, resolve_model
from dcbench.storage.folder import Folder


def throttled(simulator):
    return sum(not request["billed"] for request in simulator.requests())


@pytest.mark.parametrize(
    "quota", [{"rpm": 3000}, {"tpm": 1_800_000}, {"input_tpm": 1_200_000}, {"concurrency": 3}]
)
def test_a_configured_quota_is_kept(workspace, simulator, wire, quota):
    model = simulator.model(wire=wire, max_tokens=500, sim=quota | {"burst_seconds": 2}, **quota)
    assert workspace.sweep(tasks=[{"name": "equations", "size": 60}], models=[model], seeds=[1, 2]).complete
    assert throttled(simulator) == 0


@pytest.mark.parametrize("headers, most_throttled", [(True, 64), (False, 250)])
def test_an_unconfigured_quota_is_learned(workspace, simulator, wire, headers, most_throttled):
    sim = {"latency": 0.1, "rpm": 6000, "burst_seconds": 1, "rate_limit_headers": headers}
    assert workspace.sweep(
        tasks=[{"name": "equations", "size": 250}], models=[simulator.model(wire=wire, sim=sim)]
    ).complete
    assert throttled(simulator) <= most_throttled


@pytest.mark.parametrize("configured", [True, False])
def test_a_request_larger_than_the_whole_quota_is_an_error(workspace, simulator, wire, configured):
    model = simulator.model(wire=wire, sim={"tpm": 100}, **({"tpm": 100} if configured else {}))
    (run,) = workspace.sweep(models=[model]).runs
    assert run.state == "stopped" and "100" in run.reason and run.tally.done == 0


def billed_usd(simulator):
    usages = [request["usage"] for request in simulator.requests() if request["billed"]]
    return sum(usage["input_tokens"] + 4 * usage["output_tokens"] for usage in usages) / 1e6


def test_the_budget_is_a_hard_cap_that_can_nearly_all_be_used(workspace, simulator):
    model = simulator.model(max_tokens=500, cache=False)
    workspace.configure(
        tasks=[{"name": "game24", "size": 80}], models=[model], approaches=["empty", "cumulative"]
    )
    for budget in (0.1, 0.1, 0.15):
        outcome = workspace.sweep(budget_usd=budget)
        assert not outcome.complete and 0.9 * budget <= billed_usd(simulator) <= budget
        assert all("budget_usd" in run.reason for run in outcome.runs if run.state == "stopped")
    assert workspace.sweep(budget_usd=5).complete
    assert workspace.column("SELECT sum(cost_usd) FROM calls") == [pytest.approx(billed_usd(simulator))]
    assert Folder(workspace.out).read_manifest().unconfirmed_usd == 0


def test_calls_that_were_billed_but_never_answered_count_against_the_budget(workspace, simulator):
    model = simulator.model(max_tokens=200, cache=False, sim={"faults": {"drop": 0.5}})
    workspace.sweep(tasks=[{"name": "game24", "size": 200}], models=[model], budget_usd=0.04)
    assert 0 < billed_usd(simulator) <= 0.04


def test_a_budget_with_an_unpriced_model_is_refused(workspace, provider):
    with pytest.raises(InputError, match="price of own/cheap is unknown"):
        workspace.sweep(
            approaches=[{"name": "cumulative", "curator": provider.model("own/cheap", price=None)}],
            budget_usd=1,
        )
    assert not workspace.out.exists()


def limiter(budget=None, **options):
    stops = []
    model = resolve_model(ModelConfig(name="sim/small", **options), {})
    return Limiter([model], Budget(budget), lambda shard, reason: stops.append(shard), lambda *_: None), stops


def admitted(limiter, stopped=()):
    return [
        (ticket.worker, ticket.want.ticket) for ticket in limiter.admit(lambda shard: shard not in stopped)[0]
    ]


def test_the_longest_chain_goes_first_and_a_dead_workers_share_comes_back():
    shared, _ = limiter(concurrency=1)
    for worker, priority in enumerate([0, 5, 30]):
        shared.want(worker, Want(0, f"shard{worker}", 0, 100, 100, False, priority))
    assert admitted(shared) == [(2, 0)] and admitted(shared) == []
    shared.forget_worker(2)
    assert admitted(shared) == [(1, 0)] and shared.budget.unconfirmed_usd > 0


@pytest.mark.parametrize("seed", range(20))
def test_no_order_of_events_takes_the_budget_over_its_cap(seed):
    chance = random.Random(seed)
    shared, stops = limiter(budget=0.05)
    flying, truly_spent = [], 0.0
    for number in range(400):
        shared.want(chance.randrange(3), Want(number, str(number), 0, chance.randint(1, 3000), 200, False, 0))
        flying += shared.admit(lambda shard: shard not in stops)[0]
        if flying and chance.random() < 0.8:
            ticket = flying.pop(chance.randrange(len(flying)))
            usage = Usage(chance.randint(1, ticket.want.prompt_bytes), chance.randint(1, 200))
            truly_spent += (cost := (usage.input_tokens + 4 * usage.output_tokens) / 1e6)
            lost = Failed(ticket.want.ticket, "dropped", maybe_billed=True)
            shared.settle(
                ticket.worker,
                lost if chance.random() < 0.1 else Answered(ticket.want.ticket, usage, cost, {}),
            )
    assert stops and truly_spent <= 0.05


@pytest.mark.parametrize("per_minute, cost", [(60, 1), (6000, 1), (90_000, 8000), (2_000_000, 8192)])
def test_a_paced_rate_is_nearly_all_used_and_never_exceeded(per_minute, cost):
    rates, now, sent = Rates(), 0.0, []
    rates.pace("tokens", per_minute, now)
    while now < 600:
        now += rates.wait_s({"tokens": cost}, {}, now)
        rates.take({"tokens": cost}, now)
        sent.append(now)
    assert len(sent) * cost >= 0.97 * per_minute * 10
    assert sum(at < 60 for at in sent) * cost <= per_minute + cost


@pytest.mark.parametrize("window_s", [1, 60, 3600])
def test_the_window_of_a_learned_limit_is_read_from_its_reset_time(window_s):
    rates = Rates()
    for limit in (Limit(1000, 999, window_s / 1000), Limit(1000, 0, window_s)):
        rates.learn({"requests": limit}, rates.take({"requests": 1}, 0.0), 0.0)
    assert rates.wait_s({"requests": 500}, {}, 0.0) == pytest.approx(window_s / 2, rel=0.21)


@pytest.mark.parametrize("left", [600, 1400])
def test_a_rounded_header_does_not_overrule_the_count_kept(left):
    rates = Rates()
    rates.learn({"tokens": Limit(60_000, 60_000, 0)}, rates.take({}, 0.0), 0.0)
    receipt = rates.take({"tokens": 60_000 - left}, 0.0)
    before = rates.wait_s({"tokens": 2000}, {}, 0.0)
    rates.learn({"tokens": Limit(60_000, 1000, 59, rounding=500)}, receipt, 0.0)
    assert rates.wait_s({"tokens": 2000}, {}, 0.0) == before > 0


def test_an_outage_keeps_no_slot_for_chains_when_there_is_only_one():
    shared, _ = limiter(concurrency=1)
    (gate,) = shared.gates
    gate.chains = 1
    for number in range(9):
        shared.want(0, Want(number, "baseline", 0, 100, 100, False, 0))
        ticket = gate.first()
        assert gate.wait_s(ticket, 0.0) is not None
        gate.admit(ticket, 0.0)
        shared.settle(0, Failed(number, "down", maybe_billed=False))


def test_history_that_is_read_from_a_free_cache_is_not_too_large_for_the_quota():
    shared, stops = limiter(wire="anthropic", input_tpm=50_000)
    shared.want(0, Want(0, "cached", 0, 400_000, 100, False, 1, cached_bytes=390_000))
    shared.want(0, Want(1, "fresh", 0, 400_000, 100, False, 1))
    assert stops == ["fresh"]
