import json
import time
from contextlib import suppress

import anthropic
import openai
import pytest

STATUS_ERRORS = (openai.APIStatusError, anthropic.APIStatusError)


@pytest.mark.parametrize(
    ("fault", "by_openai", "by_anthropic"),
    [
        ("429", (429, "requests"), (429, "rate_limit_error")),
        ("500", (500, "server_error"), (500, "api_error")),
        ("529", (503, "server_error"), (529, "overloaded_error")),
        ("bad_key", (401, "invalid_request_error"), (401, "authentication_error")),
        ("no_credit", (429, "insufficient_quota"), (400, "invalid_request_error")),
        ("unknown_model", (404, "invalid_request_error"), (404, "not_found_error")),
        ("rejected_parameter", (400, "invalid_request_error"), (400, "invalid_request_error")),
    ],
)
def test_errors_have_each_wires_shape(server, wire, fault, by_openai, by_anthropic):
    with pytest.raises(STATUS_ERRORS) as error:
        server.ask(wire, faults={fault: 1})
    assert (error.value.status_code, error.value.type) == (by_openai if wire == "openai" else by_anthropic)
    assert [(line["fault"], line["answered"], line["billed"]) for line in server.logged()] == [
        (fault, False, False)
    ]


@pytest.mark.parametrize("fault", ["drop", "hang"])
def test_a_lost_reply_is_billed_and_frees_its_slot(server, wire, fault):
    options = {"timeout": 0.2} if fault == "hang" else {}
    with pytest.raises((openai.APIConnectionError, anthropic.APIConnectionError)):
        server.ask(wire, options=options, faults={fault: 1})
    while not (stats := server.stats().get("small")) or stats["in_flight"]:
        time.sleep(0.01)
    assert (stats["replies"], stats["input_tokens"]) == (0, 2)
    assert [(line["answered"], line["billed"]) for line in server.logged()] == [(False, True)]


def test_a_200_may_hold_no_reply(server, wire):
    error, html, empty = (
        server.raw(wire, faults={fault: 1}).http_response for fault in ("error_in_200", "html", "empty_body")
    )
    assert {error.status_code, html.status_code, empty.status_code} == {200}
    assert json.loads(error.text)["error"]["message"]
    assert html.text.startswith("<html>")
    assert empty.text.isspace()


def test_a_stream_may_hold_an_error_or_end_early(server, wire):
    with pytest.raises((openai.APIError, anthropic.APIError), match=r"(?i)overloaded"):
        list(server.ask(wire, options={"stream": True}, faults={"error_in_200": 1}))
    assert len(list(server.ask(wire, options={"stream": True}, faults={"drop": 1}))) == 1


@pytest.mark.parametrize(
    ("fault", "finish_reason", "stop_reason", "output_tokens"),
    [
        ("refusal", "stop", "refusal", 0),
        ("filter", "content_filter", "refusal", 0),
        ("null_content", "stop", "end_turn", 0),
        ("reasoning_ate_cap", "length", "max_tokens", 500),
    ],
)
def test_a_question_may_get_no_text(server, fault, finish_reason, stop_reason, output_tokens):
    chat, message = (server.ask(wire, faults={fault: 1}) for wire in ("openai", "anthropic"))
    choice = chat.choices[0]
    assert (choice.finish_reason, message.stop_reason) == (finish_reason, stop_reason)
    assert not choice.message.content
    assert bool(choice.message.refusal) == (fault == "refusal")
    assert all(block.type != "text" for block in message.content)
    assert chat.usage.completion_tokens == message.usage.output_tokens == output_tokens


def test_faults_pass_last_or_follow_the_prompt(server):
    def failures(fault, rate):
        server.reset()
        for _ in range(30):
            with suppress(openai.APIStatusError):
                server.ask("openai", faults={fault: rate})
        return [line["fault"] is not None for line in server.logged()]

    def refusals():
        replies = [server.ask("openai", f"question {n}", faults={"refusal": 0.5}) for n in range(20)]
        return [bool(reply.choices[0].message.refusal) for reply in replies]

    passing, lasting = failures("500", 0.5), failures("no_credit", 0.3)
    assert passing != sorted(passing)
    assert lasting == sorted(lasting)
    assert set(lasting) == {False, True}
    first = refusals()
    assert first == refusals()
    assert set(first) == {False, True}
