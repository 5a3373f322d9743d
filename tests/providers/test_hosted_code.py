import pytest

from dcbench.providers import hosted_code
from dcbench.providers.contract import LastingFault, PassingFault, ProviderCodeRun, Usage
from tests.providers.scripted import claude, error, prompt

PRICE = {"input": 1, "output": 10}
ASK = prompt(code_session="shard", code_rounds=2)
RUN = ProviderCodeRun("print(6 * 7)", "42\n")
TRANSCRIPT = "```\nprint(6 * 7)\n```\n\nOutput:\n```\n42\n```\n\n<answer>42</answer>"


def response(container="c1", logs=RUN.output, **fields):
    run = {"code": RUN.code, "container_id": container, "outputs": [{"type": "logs", "logs": logs}]}
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]},
        {"type": "code_interpreter_call", **run},
        {"type": "message", "content": [{"type": "output_text", "text": "<answer>42</answer>"}]},
    ]
    usage = {"input_tokens": 1000, "output_tokens": 100}
    return {"status": "completed", "error": None, "output": output, "usage": usage, **fields}


def call(**arguments):
    return {"type": "server_tool_use", "id": "t1", "input": arguments or {"command": RUN.code}}


def result(**content):
    content = content or {"stdout": RUN.output, "stderr": "", "return_code": 0, "content": []}
    return {"type": "bash_code_execution_tool_result", "tool_use_id": "t1", "content": content}


FINAL = {"type": "text", "text": "<answer>42</answer>"}
PAUSED = claude([call()], "pause_turn", container={"id": "c1"})


def with_code(wire, container="c1"):
    if wire == "openai":
        return response(container)
    return claude([call(), result(), FINAL], container={"id": container})


def containers(server):
    named = [seen.body.get("container") or seen.body["tools"][0].get("container") for seen in server.seen]
    return [name if isinstance(name, str) else None for name in named]


def test_reply_is_the_whole_exchange(server, wire):
    reply = server.complete(wire, with_code(wire), request=ASK)
    assert (reply.status, reply.text, reply.code_runs) == ("ok", TRANSCRIPT, (RUN,))
    assert reply.usage == Usage(1000, 100)


def test_session_keeps_its_container_until_it_expires_or_ends(server, wire):
    server.complete(wire, with_code(wire), request=ASK)
    server.complete(wire, with_code(wire, "other"), request=prompt(code_session="another shard"))
    reply = server.complete(wire, error(400, "Container is expired."), with_code(wire, "c2"), request=ASK)
    server.complete(wire, with_code(wire, "c2"), request=ASK)
    server.clients.end_session("shard")
    server.complete(wire, with_code(wire, "c3"), request=ASK)
    assert reply.text == TRANSCRIPT
    assert containers(server) == [None, None, "c1", None, "c2", None]


def test_container_is_replaced_only_once_a_call(server, wire):
    with pytest.raises(LastingFault, match="not found"):
        server.complete(wire, *[error(404, "Container with id 'c1' not found.")] * 2, request=ASK)


def test_responses_request(server):
    server.complete(server.model("openai", params={"reasoning_effort": "low"}), response(), request=ASK)
    assert server.seen[0].path == "/v1/responses"
    assert server.seen[0].body == {
        "model": "gpt-6-luna",
        "input": [{"role": "user", "content": "What is 6 * 7?"}],
        "max_output_tokens": 100,
        "tools": [{"type": "code_interpreter", "container": {"type": "auto"}}],
        "max_tool_calls": 2,
        "include": ["code_interpreter_call.outputs"],
        "store": False,
        "reasoning": {"effort": "low"},
        "prompt_cache_options": {"mode": "explicit"},
    }


def test_container_is_billed_once_a_period(server, monkeypatch):
    target = server.model("openai", price=PRICE)

    def costs():
        return [server.complete(target, response(), request=ASK).cost_usd for _ in range(2)]

    assert costs() == pytest.approx([0.032, 0.002])
    server.clients.end_session("shard")
    monkeypatch.setattr(hosted_code, "_BILLING_PERIOD_S", 0)
    assert costs() == pytest.approx([0.032, 0.032])


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "truncated"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refused"),
        ({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}]}, "refused"),
        ({"status": "failed", "error": {"code": "bio_policy", "message": "No"}}, "refused"),
        ({"output": [{"type": "code_interpreter_call", "code": None, "outputs": None}]}, "ok"),
    ],
)
def test_responses_endings_are_billed(server, fields, status):
    reply = server.complete("openai", response(**fields), request=ASK)
    assert (reply.status, reply.usage) == (status, Usage(1000, 100))
    assert reply.cost_usd > 0


@pytest.mark.parametrize(
    "fields", [{"status": "failed", "error": {"code": "server_error"}}, {"status": "cancelled"}]
)
def test_unfinished_response_is_no_reply(server, fields):
    with pytest.raises(PassingFault):
        server.complete("openai", response(**fields), request=ASK)


def test_long_output_keeps_its_head_and_tail(server):
    (run,) = server.complete("openai", response(logs="a" * 9000 + "z" * 9000), request=ASK).code_runs
    assert run.output == "a" * 4000 + "\n[10000 characters cut]\n" + "z" * 4000


def test_paused_turn_goes_on_and_is_summed(server):
    target = server.model("anthropic", price=PRICE)
    reply = server.complete(target, PAUSED, claude([result(), FINAL]), request=ASK)
    assert (reply.status, reply.text, reply.usage) == ("ok", TRANSCRIPT, Usage(2000, 200))
    assert reply.cost_usd == pytest.approx(0.004)
    first, second = (seen.body for seen in server.seen)
    assert second["messages"] == [*first["messages"], {"role": "assistant", "content": [call()]}]
    assert (second["tools"], second["container"]) == (first["tools"], "c1")


def test_pauses_are_bounded(server):
    reply = server.complete("anthropic", *[PAUSED] * 9, request=ASK)
    assert (reply.status, len(server.seen)) == ("truncated", 3)


def test_paid_turns_count_when_a_later_one_fails(server):
    target = server.model("anthropic", price=PRICE)
    reply = server.complete(target, PAUSED, error(400, "prompt is too long"), request=ASK)
    assert (reply.status, reply.cost_usd) == ("overflow", pytest.approx(0.002))
    with pytest.raises(PassingFault) as raised:
        server.complete(target, PAUSED, error(529, "Overloaded"), request=ASK)
    assert raised.value.maybe_billed


def test_paid_turns_count_when_the_call_cannot_go_on(server):
    with pytest.raises(LastingFault) as stopped:
        server.complete("anthropic", PAUSED, error(402, "Pay"), request=ASK)
    with pytest.raises(PassingFault) as lost:
        server.complete("anthropic", PAUSED, error(400, "Container is expired."), request=ASK)
    failed = response(status="failed", error={"code": "invalid_prompt", "message": "No"})
    with pytest.raises(LastingFault) as rejected:
        server.complete("openai", failed, request=ASK)
    assert [raised.value.maybe_billed for raised in (stopped, lost, rejected)] == [True] * 3
    server.complete("anthropic", with_code("anthropic"), request=ASK)
    assert containers(server)[-1] is None


def test_interpreter_outage_is_not_scored_but_a_traceback_is(server):
    body = response(logs="ZeroDivisionError")
    body["output"][1]["status"] = "failed"
    assert server.complete("openai", body, request=ASK).status == "ok"
    body["output"][1]["outputs"] = None
    with pytest.raises(PassingFault, match="code tool failed"):
        server.complete("openai", body, request=ASK)


def test_tool_outage_is_not_scored_but_the_codes_own_failure_is(server):
    with pytest.raises(PassingFault, match="unavailable"):
        server.complete("anthropic", claude([call(), result(error_code="unavailable"), FINAL]), request=ASK)
    slow = claude([call(), result(error_code="execution_time_exceeded"), FINAL])
    assert server.complete("anthropic", slow, request=ASK).code_runs[0].output == "execution_time_exceeded"


def test_written_file_is_recorded_as_code(server):
    body = claude([call(command="create", path="a.py", file_text="x = 1"), result(is_file_update=False)])
    assert server.complete("anthropic", body, request=ASK).code_runs[0].code == "# create a.py\nx = 1"


def test_other_providers_have_no_tool(server):
    with pytest.raises(LastingFault, match="code_execution: local"):
        server.complete("deepseek/d", request=ASK)
    assert server.seen == []
