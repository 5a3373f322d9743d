"""The clients and the simulator were written apart, from the same published contracts."""

import asyncio

import pytest

from dcbench.providers.clients import Clients
from dcbench.providers.contract import LastingFault, Message, PassingFault, Request
from dcbench.providers.simulator.process import SimulatorProcess
from dcbench.providers.simulator.settings import LASTING_FAULTS, PASSING_FAULTS
from tests.providers.scripted import model, prompt


@pytest.fixture(scope="module")
def ask():
    clients = Clients()
    with SimulatorProcess() as simulator, asyncio.Runner() as runner:

        def call(wire, request=None, timeout=60, **settings):
            target = model("sim/small", wire=wire, timeout=timeout, sim={"latency": 0, **settings})
            return runner.run(clients.complete(target.with_simulator(simulator.url), request or prompt()))

        yield call
        runner.run(clients.close())


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_passing_faults(ask, wire, fault):
    with pytest.raises(PassingFault) as raised:
        ask(wire, faults={fault: 1}, timeout=0.1 if fault == "hang" else 60)
    assert raised.value.throttled == (fault == "429")


@pytest.mark.parametrize("fault", LASTING_FAULTS)
def test_lasting_faults(ask, wire, fault):
    with pytest.raises(LastingFault) as raised:
        ask(wire, faults={fault: 1})
    assert raised.value.whole_model


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"faults": {"refusal": 1}}, "refused"),
        ({"faults": {"filter": 1}}, "refused"),
        ({"faults": {"null_content": 1}}, "ok"),
        ({"faults": {"reasoning_ate_cap": 1}}, "truncated"),
        ({"context": 1}, "overflow"),
    ],
)
def test_question_faults(ask, wire, settings, status):
    assert ask(wire, **settings).status == status


def test_limits_are_learned(ask, wire):
    limits = ask(wire, rpm=600, tpm=90_000).limits
    assert {resource: limit.size for resource, limit in limits.items()} == {"requests": 600, "tokens": 90_000}


def test_cache_is_written_only_when_asked_and_then_read(ask, wire):
    def reply(question, cache_at):
        return ask(wire, Request((Message("user", ("fixed text " * 1000, question), (1,)),), 100, cache_at))

    plain, written, read = reply("a", ()), reply("b", (1,)), reply("c", (1,))
    assert plain.usage.cache_write_tokens == 0
    assert read.usage.cached_tokens == written.usage.cache_write_tokens > 2000
    assert read.cost_usd < plain.cost_usd < written.cost_usd


def test_code_tool_request_is_understood(ask, wire):
    reply = ask(wire, prompt(code_session="shard"))
    assert reply.status == "ok"
    assert reply.text
    assert reply.cost_usd > 0
