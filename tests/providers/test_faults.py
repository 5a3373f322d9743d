import asyncio
import pickle
import socket
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dcbench.providers import transport
from dcbench.providers.contract import LastingFault, Limit, PassingFault
from dcbench.providers.models import Model
from tests.providers.scripted import (
    KEY,
    answer,
    chat,
    claude,
    drop,
    drop_midway,
    error,
    hang,
    prompt,
    success,
    trickle,
)

TOO_LARGE = (
    "Request too large for gpt-6-luna in organization o on tokens per min (TPM): Limit 9, Requested 99."
)
BLOCKED = "This user's access to gpt-6-luna has been temporarily limited."
VLLM = "This model's maximum context length is {} tokens. However, you requested {} tokens ({} in the messages, {} in the completion)."  # noqa: E501


def gemini_quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "36s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return answer([{"error": {"code": 429, "message": message, "details": details}}], 429)


def caught(kind, server, *arguments, **options):
    with pytest.raises(kind) as raised:
        server.complete(*arguments, **options)
    return raised.value


PASSING = {  # answer, throttled, retry after, maybe billed
    "429": (error(429, "Slow down", {"retry-after": "7"}), True, 7, False),
    "429 in ms": (error(429, "Slow", {"retry-after": "7", "retry-after-ms": "250"}), True, 0.25, False),
    "429 with a long wait": (error(429, "Slow", {"retry-after": "900"}), True, 900, False),
    "429 with a past date": (
        error(429, "x", {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        True,
        0,
        False,
    ),
    "429 with an odd wait": (error(429, "Slow", {"retry-after": "nan"}), True, None, False),
    "ramp": (error(429, "x", details={"error_code": "ramp_limit_exceeded"}), True, None, False),
    "gemini minute": (gemini_quota("GenerateRequestsPerMinutePerProject"), True, 36, False),
    "402 for now": (error(402, "Credit is held", {"retry-after": "2"}), True, 2, False),
    "408": (error(408, "Timeout"), False, None, False),
    "409": (error(409, "Conflict"), False, None, False),
    "500": (error(500, "Context size has been exceeded."), False, None, False),
    "502 html": (answer(b"<html>Bad gateway</html>", 502), False, None, False),
    "504": (answer(b"", 504), False, None, True),
    "529": (error(529, "Overloaded", type="overloaded_error"), False, None, False),
    "told to retry": (error(400, "Odd", {"x-should-retry": "true"}), False, None, False),
    "dropped": (drop, False, None, True),
    "dropped midway": (drop_midway, False, None, True),
    "200 error": (error(200, "Upstream failed", code=502), False, None, True),
    "200 error without a code": (answer({"error": "failed"}), False, None, True),
    "200 rate limit": (error(200, "Slow", code=429), True, None, False),
    "200 html": (answer(b"<html>prompt is too long</html>"), False, None, True),
    "200 empty": (answer(b""), False, None, True),
    "200 blank lines": (answer(b"\n\n\n"), False, None, True),
    "200 cut off": (answer(b'{"choices": [{"mess'), False, None, True),
    "200 bad gzip": (answer(b"{}", content_encoding="gzip"), False, None, True),
    "200 deep": (answer(b"[" * 100_000), False, None, True),
    "200 no fields": (answer({}), False, None, True),
    "200 null": (answer(None), False, None, True),
    "200 no ending": (answer(chat(None, None) | claude([], None)), False, None, True),
    "200 wrong types": (answer(chat(7) | claude(7)), False, None, True),
}


@pytest.mark.parametrize("case", PASSING)
def test_passing_fault_after_one_attempt(server, wire, case):
    scripted, *expected = PASSING[case]
    fault = caught(PassingFault, server, wire, scripted)
    assert [fault.throttled, fault.retry_after_s, fault.maybe_billed] == expected
    assert len(server.seen) == 1
    assert server.complete(wire, success(wire)).text == "42"


@pytest.mark.parametrize("stall", [hang, trickle])
def test_deadline_covers_the_whole_call(server, wire, stall):
    fault = caught(PassingFault, server, server.model(wire, timeout=0.1), stall)
    assert "timeout" in fault.reason
    assert fault.maybe_billed


def test_refused_connection_is_not_billed(server, wire):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        fault = caught(PassingFault, server, replace(server.model(wire), base_url=url))
    assert f"cannot reach {url}" in fault.reason
    assert not fault.maybe_billed


@pytest.mark.parametrize(
    "ending", ["error", "aborted", "cancelled", "timeout", "insufficient_system_resource", None]
)
def test_broken_off_generation_is_no_reply(server, ending):
    assert caught(PassingFault, server, "deepseek/deepseek-chat", chat("half", ending)).maybe_billed


def test_own_server_need_not_name_an_ending(server):
    assert server.complete("vllm/m", chat("42", None)).text == "42"


@pytest.mark.parametrize("ending", ["OTHER", "function_call_filter: MALFORMED_FUNCTION_CALL"])
def test_unknown_ending_without_text_is_no_reply(server, wire, ending):
    assert ending in caught(PassingFault, server, wire, chat("", ending) | claude([], ending)).reason


def test_gateways_size_limit_is_not_the_models_overflow(server, wire):
    target = server.model("local/m", wire=wire, base_url=server.url)
    fault = caught(LastingFault, server, target, answer(b"<html>Request Entity Too Large</html>", 413))
    assert "proxy" in fault.remedy
    assert server.complete(target, error(413, "Too large", type="request_too_large")).status == "overflow"


def test_proxys_refusal_is_not_billed_and_shows_no_password(server, wire, monkeypatch):
    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    proxy = server.run(asyncio.start_server(refuse, "127.0.0.1", 0))
    address = f"http://me:hunter2@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
    monkeypatch.setattr(transport, "getproxies", lambda: {"https": address})
    monkeypatch.setattr(transport, "proxy_bypass", lambda host: False)
    monkeypatch.setattr(Model, "on_loopback", False)
    target = replace(server.model(wire), base_url=server.url.replace("http:", "https:"))
    with closing(proxy), pytest.raises(PassingFault, match="407") as raised:
        server.run(server.clients.complete(target, prompt()))
    assert not raised.value.maybe_billed
    assert "hunter2" not in raised.value.reason


def test_reply_that_failed_its_schema_is_discarded(server):
    assert caught(PassingFault, server, "anthropic", claude("{", "schema_enforcement_failed")).maybe_billed


def test_throttle_carries_the_limits(server, wire):
    headers = {"x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "0"}
    assert caught(PassingFault, server, wire, error(429, "Slow", headers)).limits == {
        "requests": Limit(60, 0, None)
    }


LASTING = {  # answer, a word of the remedy, whole model
    "bad key": (error(401, "Nope"), "_API_KEY", True),
    "bad key as 400": (answer([{"error": {"message": "API key not valid."}}], 400), "_API_KEY", True),
    "forbidden": (error(403, "Your account was flagged and suspended"), "_API_KEY", True),
    "blocked": (error(400, BLOCKED, code="cyber_policy"), "blocked", True),
    "blocked in a 200": (error(200, BLOCKED, code="bio_policy"), "blocked", True),
    "blocked in other words": (error(400, "No", code="cyber_policy"), "this request", False),
    "on hold": (error(400, "x", details={"error_code": "organization_on_hold"}), "blocked", True),
    "no quota": (error(429, "You exceeded your quota", type="insufficient_quota"), "credit", True),
    "project limit": (error(429, "x", code="project_spend_limit_exceeded"), "credit", True),
    "usage limit": (error(429, "x", code="organization_usage_limit_exceeded"), "credit", True),
    "spend limit": (error(429, "x", details={"error_code": "enforced_spend_limit_reached"}), "credit", True),
    "low balance": (error(400, "Your credit balance is too low to access the API"), "credit", True),
    "own limit": (error(400, "You have reached your specified API usage limits."), "credit", True),
    "402": (error(402, "Pay"), "credit", True),
    "402 in a 200": (error(200, "Pay", code=402), "credit", True),
    "gemini day": (gemini_quota("GenerateRequestsPerDayPerProject"), "daily", True),
    "unknown model": (error(404, "model: x"), "model id", True),
    "unknown model as 400": (error(400, "Model Not Exist"), "model id", True),
    "redirect": (answer(b"", 307, location="/elsewhere"), "address", True),
    "named parameter": (error(400, "No", param="top_p"), "setting", True),
    "extra input": (error(400, "seed: Extra inputs are not permitted"), "setting", True),
    "unknown name": (error(400, 'Invalid JSON payload received. Unknown name "seed"'), "setting", True),
    "our param": (error(422, "adaptive thinking is not supported on this model"), "setting", True),
    "cap too high": (error(400, "max_tokens: 99999 > 64000, which is the maximum allowed"), "setting", True),
    "over the quota": (error(429, TOO_LARGE, code="rate_limit_exceeded"), "token quota", False),
    "over the quota as 413": (error(413, TOO_LARGE), "token quota", False),
    "other 400": (error(400, "Something is off", param="messages[0]"), "this request", False),
    "other 422": (answer({"detail": "Unprocessable"}, 422), "this request", False),
    "echoed prompt": (answer({"detail": [{"input": "my prompt is too long"}]}, 422), "this request", False),
    "told not to retry": (error(500, "Never", {"x-should-retry": "false"}), "this request", False),
}


@pytest.mark.parametrize("case", LASTING)
def test_lasting_fault_names_its_remedy(server, wire, case):
    scripted, remedy, whole_model = LASTING[case]
    fault = caught(
        LastingFault, server, server.model(wire, params={"thinking": {"type": "adaptive"}}), scripted
    )
    assert remedy in fault.remedy
    assert fault.whole_model == whole_model
    assert len(server.seen) == 1
    assert vars(pickle.loads(pickle.dumps(fault))) == vars(fault)


DECLINED = [
    ("overflow", error(400, "Too much", code="context_length_exceeded", param="messages")),
    ("overflow", error(400, "Your input exceeds the context window of this model.")),
    ("overflow", error(400, "prompt is too long: 250000 tokens > 200000 maximum")),
    ("overflow", error(400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000")),
    ("overflow", error(400, "The input token count (2000000) exceeds the maximum number of tokens allowed")),
    ("overflow", answer({"error": "This model's maximum prompt length is 131072 but it has 200000"}, 400)),
    ("overflow", error(400, VLLM.format(32768, 38192, 30000, 8192))),
    (
        "overflow",
        error(400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."),
    ),
    (
        "overflow",
        error(400, "request exceeds the context size (2048 tokens)", type="exceed_context_size_error"),
    ),
    ("overflow", error(400, "prompt too long; exceeded max context length by 9 tokens")),
    ("overflow", error(400, "Provider returned error", metadata={"raw": "prompt is too long"})),
    ("overflow", answer(b"<html>Too large</html>", 413)),
    ("refused", error(400, "Filtered", code="content_filter", param="prompt")),
    ("refused", error(400, "Invalid prompt: your prompt was flagged", code="invalid_prompt")),
    ("refused", error(400, "Output blocked by content filtering policy")),
    ("refused", error(400, "This content was flagged as a risk", code="cyber_policy")),
    ("refused", error(400, "Content Exists Risk")),
    ("refused", error(403, 'x requires moderation on y. Your input was flagged for "violence"')),
]


@pytest.mark.parametrize(("status", "scripted"), DECLINED)
def test_rejected_question_is_a_free_outcome(server, wire, status, scripted):
    reply = server.complete(wire, scripted, request=prompt(max_tokens=8192))
    assert (reply.status, reply.text, reply.cost_usd) == (status, "", 0.0)


@pytest.mark.parametrize(
    "message",
    [
        VLLM.format(4096, 8300, 108, 8192),
        VLLM.format(8192, 8300, 108, 8192),
        "'max_tokens' is too large: 8192. This model's maximum context length is 4096 tokens",
        "max_tokens=8192 cannot be greater than max_model_len=4096",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193. Given: 20 and 8192",
    ],
)
def test_cap_that_fills_the_context_stops_the_model(server, wire, message):
    fault = caught(LastingFault, server, wire, error(400, message), request=prompt(max_tokens=8192))
    assert fault.whole_model
    assert "max_tokens" in str(fault)


def test_error_text_is_short_printable_and_keyless(server, wire):
    message = f"Bad key {KEY} (sk-proj-****abcd) \x1b[2J\ud800\n" + "x" * 100_000
    fault = caught(LastingFault, server, wire, error(401, message))
    assert fault.reason.startswith("HTTP 401: Bad key [redacted] ([redacted])")
    assert fault.reason.isprintable()
    assert len(fault.reason) < 600
    assert fault.__cause__ is None
    assert fault.__suppress_context__


FIELDS = (
    "choices message content finish_reason stop_reason usage prompt_tokens input_tokens error code type text"
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "text", "stop", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner),
    max_leaves=8,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    changes=st.dictionaries(
        st.sampled_from([*FIELDS.split(), "model", "container", "output", "status"]), JSON, max_size=3
    ),
    status=st.sampled_from([200, 200, 200, 400, 429]),
    session=st.sampled_from([None, "shard"]),
)
def test_any_body_gives_a_storable_reply_or_a_fault(server, wire, changes, status, session):
    body = success(wire) | {"status": "completed", "output": []} | changes
    with suppress(PassingFault, LastingFault):
        reply = server.complete(wire, answer(body, status), request=prompt(code_session=session))
        assert status == 200
        f"{reply.text}{reply.finish_reason}{reply.reported_model}".encode()
        assert reply.cost_usd is None or 0 < reply.cost_usd < 1e4


def test_error_beside_partial_text_is_no_reply(server):
    body = chat("half", None)
    body["choices"][0]["error"] = {"code": 502, "message": "Upstream closed"}
    assert "Upstream closed" in caught(PassingFault, server, "openrouter/a/b", body).reason
