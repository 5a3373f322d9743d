import gzip
import json
import math
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.providers.clients import embedding_batches
from dcbench.providers.contract import LastingFault, Limit, Message, PassingFault, Request, Usage
from dcbench.providers.reply_headers import read_limits, read_wait
from tests.providers.scripted import answer, chat, claude, error, events, model, prompt, success, trickle

PRICE = {"input": 1, "output": 10}


@pytest.mark.parametrize(
    ("name", "body", "status", "text"),
    [
        ("openai", chat("<think>a</think> b "), "ok", "<think>a</think> b "),
        ("openai", chat("42", "eos"), "ok", "42"),
        ("openai", chat(None), "ok", ""),
        ("openai", chat([{"type": "thinking", "thinking": []}, {"type": "text", "text": "42"}]), "ok", "42"),
        ("openai", chat("4", "length"), "truncated", "4"),
        ("openai", chat(None, "length"), "truncated", ""),
        ("openai", chat(None, refusal="No."), "refused", "No."),
        ("openai", chat(None, "content_filter"), "refused", ""),
        ("openai", chat() | {"choices": [{"finish_reason": "content_filter: RECITATION"}]}, "refused", ""),
        ("anthropic", claude([{"type": "text", "text": "4"}, {"type": "text", "text": "2"}]), "ok", "42"),
        ("anthropic", claude([]), "ok", ""),
        ("anthropic", claude(None), "ok", ""),
        ("anthropic", claude("4", "max_tokens"), "truncated", "4"),
        ("anthropic", claude([{"type": "thinking", "thinking": "hm"}], "max_tokens"), "truncated", ""),
        ("anthropic", claude("4", "model_context_window_exceeded"), "truncated", "4"),
        ("anthropic", claude([], "refusal"), "refused", ""),
    ],
)
def test_every_ending_has_a_status_and_is_billed(server, name, body, status, text):
    reply = server.complete(server.model(name, price=PRICE), body)
    assert (reply.status, reply.text, reply.reported_model) == (status, text, "reported")
    assert reply.cost_usd == pytest.approx(0.002)


def test_reasoning_is_kept_apart(server):
    assert server.complete("openai", chat(reasoning_content="a")).reasoning == "a"
    assert server.complete("openai", chat(reasoning="b")).reasoning == "b"
    assert server.complete("anthropic", claude([{"type": "thinking", "thinking": "c"}])).reasoning == "c"


def test_broken_characters_do_not_lose_a_reply(server, wire):
    body = json.dumps(success(wire, "a\ud83d b\U0001f600 HALF")).encode().replace(b"HALF", b"\xe2\x82")
    reply = server.complete(wire, answer(b"\n\n" + body), request=prompt("x\udc00"))
    assert reply.text == "a\ufffd b\U0001f600 \ufffd"
    assert server.seen[0].body["messages"][0]["content"] == "x\ufffd"


def test_compressed_reply(server, wire):
    body = gzip.compress(json.dumps(success(wire)).encode())
    assert server.complete(wire, answer(body, content_encoding="gzip")).text == "42"


@pytest.mark.parametrize(
    ("name", "usage", "expected"),
    [
        (
            "openai",
            {
                "prompt_tokens": 100,
                "completion_tokens": 50,
                "total_tokens": 150,
                "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
                "completion_tokens_details": {"reasoning_tokens": 40},
            },
            Usage(100, 50, 60, 30, 40),
        ),
        (
            "anthropic",
            {
                "input_tokens": 10,
                "output_tokens": 50,
                "cache_read_input_tokens": 60,
                "cache_creation_input_tokens": 30,
                "output_tokens_details": {"thinking_tokens": 40},
            },
            Usage(100, 50, 60, 30, 40),
        ),
        ("anthropic", {"input_tokens": 9, "output_tokens": 5, "cache_read_input_tokens": None}, Usage(9, 5)),
        (
            "gemini/g",
            {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 54},
            Usage(9, 45, 0, 0, 40),
        ),
        (
            "deepseek/d",
            {"prompt_tokens": 9, "completion_tokens": 5, "prompt_cache_hit_tokens": 4},
            Usage(9, 5, 4),
        ),
    ],
)
def test_usage_is_in_totals(server, name, usage, expected):
    assert server.complete(name, (claude if name == "anthropic" else chat)(usage=usage)).usage == expected


@pytest.mark.parametrize("usage", [None, "many", {"prompt_tokens": 0, "input_tokens": 0}])
def test_missing_usage_is_unknown_not_free(server, wire, usage):
    reply = server.complete(wire, success(wire) | {"usage": usage})
    assert (reply.text, reply.usage, reply.cost_usd) == ("42", None, None)


def test_text_without_an_output_count_has_an_unknown_cost(server, wire):
    reply = server.complete(wire, success(wire) | {"usage": {"prompt_tokens": 9, "input_tokens": 9}})
    assert (reply.text, reply.cost_usd) == ("42", None)


@pytest.mark.parametrize(
    ("name", "asked", "served", "factor"),
    [
        ("openai", None, "priority", 2),
        ("openai", "flex", "default", 1),
        ("openai", "priority", "default", 1),
        ("openai", "priority", None, 2),
        ("openai/gpt-6.2-sol-healthcare", "fast", "priority", 2),
    ],
)
def test_cost_follows_the_tier_that_served_the_call(server, name, asked, served, factor):
    standard = server.complete(name, chat()).cost_usd
    target = server.model(name, params={"service_tier": asked} if asked else {})
    reply = server.complete(target, chat() | {"service_tier": served})
    assert reply.cost_usd == pytest.approx(factor * standard)


def test_cost_follows_the_speed_that_served_the_call(server):
    target = server.model("anthropic/claude-opus-5-6", params={"speed": "fast"})
    standard, fast = (
        server.complete(
            target, claude(usage={"input_tokens": 9, "output_tokens": 5, "speed": speed})
        ).cost_usd
        for speed in ("standard", "fast")
    )
    assert standard < fast


def test_cost_stated_by_the_provider_beats_the_table_but_not_the_config(server):
    body = chat(
        usage={"prompt_tokens": 1000, "completion_tokens": 100, "cost_in_usd_ticks": 5e9, "cost": 0.25}
    )
    assert server.complete("xai/grok-4", body).cost_usd == 0.5
    assert server.complete("openrouter/new/model", body).cost_usd == 0.25
    assert server.complete("vllm/model", body).cost_usd is None
    assert server.complete(server.model("xai/grok-4", price=PRICE), body).cost_usd == pytest.approx(0.002)


def limit_headers(pattern, size, remaining, reset):
    return {
        pattern.format("limit"): size,
        pattern.format("remaining"): remaining,
        pattern.format("reset"): reset,
    }


def test_openai_limits_take_the_tighter_of_organisation_and_project(server):
    headers = (
        limit_headers("X-RateLimit-{}-Requests", "60", "59", "1s")
        | limit_headers("x-ratelimit-{}-tokens", "9000", "8000", "20ms")
        | limit_headers("x-ratelimit-{}-project-tokens", "5000", "4000", "1h6m0.5s")
    )
    limits = server.complete("openai", answer(chat(), **headers)).limits
    assert limits == {"requests": Limit(60, 59, 1), "tokens": Limit(5000, 4000, 3960.5)}


def test_anthropic_limits_keep_input_and_output_apart():
    soon = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    total = limit_headers("anthropic-ratelimit-tokens-{}", "900", "1000", soon)
    apart = limit_headers("anthropic-ratelimit-input-tokens-{}", "9000", "8000", soon)
    apart |= limit_headers("anthropic-ratelimit-output-tokens-{}", "900", "0", "2020-01-01T00:00:00Z")
    assert read_limits(total | apart) == {
        "input_tokens": Limit(9000, 8000, pytest.approx(3600, abs=600), rounding=500),
        "output_tokens": Limit(900, 0, 0, rounding=500),
    }
    assert read_limits(total)["tokens"].remaining == 900


@pytest.mark.parametrize("size", ["0", "-1", "inf", "lots"])
def test_meaningless_limit_is_ignored(size):
    assert read_limits(limit_headers("x-ratelimit-{}-tokens", size, "0", "0s")) == {}


@given(st.text("0123456789.:-+ msheTZGMinfa,"))
def test_any_wait_is_finite_or_unknown(text):
    wait = read_wait(text)
    assert wait is None or 0 <= wait < math.inf


def counted(tokens):
    return chat(usage={"prompt_tokens": tokens, "completion_tokens": 5})


@pytest.mark.parametrize(
    ("words", "answers", "status"),
    [
        (2000, [counted(2700)], "ok"),
        (3500, [counted(4096), counted(4096)], "overflow"),
        (1900, [counted(2050), counted(2050)], "overflow"),
        (9000, [counted(3333), counted(3333)], "overflow"),
        (1900, [counted(2050), counted(2056)], "ok"),
        (3500, [counted(4094), error(400, "prompt too long")], "ok"),
    ],
)
def test_prompt_that_ollama_cut_is_an_overflow(server, words, answers, status):
    reply = server.complete("ollama/qwen", *answers, request=prompt("word " * words))
    assert (reply.status, reply.text) == (status, "42" if status == "ok" else "")
    assert len(server.seen) == len(answers)


def test_turn_that_ollama_dropped_is_an_overflow(server):
    turns = (Message("user", ("word " * 4000,)), Message("assistant", ("code",)), Message("user", ("go on",)))
    reply = server.complete("ollama/qwen", counted(300), counted(300), request=Request(turns, 100))
    assert reply.status == "overflow"


def streamed(wire, *texts, ending):
    if wire == "openai":
        pieces = [{"choices": [{"delta": {"content": text}}]} for text in texts]
        return pieces + [{"choices": [{"delta": {}, "finish_reason": "stop"}]}, {"choices": []}] * ending
    pieces = [
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}} for text in texts
    ]
    return pieces + [{"type": "message_delta", "delta": {"stop_reason": "end_turn"}}] * ending


def test_stream_gives_the_pieces(server, wire):
    assert server.stream(wire, events(*streamed(wire, "4", "2", ending=True))) == ["4", "2"]
    assert server.seen[0].body["stream"] is True


def test_stream_faults_are_classified(server, wire):
    unfinished = streamed(wire, "4", ending=False)
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    with pytest.raises(PassingFault, match="closed before its end"):
        server.stream(wire, events(*unfinished))
    with pytest.raises(PassingFault, match="Overloaded"):
        server.stream(wire, events(*unfinished, overloaded))
    with pytest.raises(PassingFault, match="timeout"):
        server.stream(server.model(wire, timeout=0.1), trickle)
    with pytest.raises(LastingFault, match="401"):
        server.stream(wire, error(401, "No"))
    with pytest.raises(LastingFault, match="too long"):
        server.stream(wire, error(400, "prompt is too long"))


def test_embeddings_come_back_in_order_and_priced(server):
    embedder = server.model("openai/text-embedding-3-small", params={"dimensions": 2})
    data = [{"index": 1, "embedding": [0, 1]}, {"index": 0, "embedding": [1, 0]}]
    vectors, reply = server.embed(embedder, ["a", ""], {"data": data, "usage": {"prompt_tokens": 1000}})
    assert vectors == [[1, 0], [0, 1]]
    assert reply.cost_usd == pytest.approx(0.00002)
    assert server.seen[0].body == {
        "model": "text-embedding-3-small",
        "input": ["a", " "],
        "encoding_format": "float",
        "dimensions": 2,
    }


@pytest.mark.parametrize("second", [None, (0, [1.0]), (1, [1.0, 2.0]), (1, [math.nan])])
def test_embeddings_that_do_not_match_are_not_used(server, second):
    data = [{"index": index, "embedding": vector} for index, vector in filter(None, [(0, [1.0]), second])]
    with pytest.raises(PassingFault):
        server.embed("openai", ["a", "b"], {"data": data})


def test_text_too_long_to_embed_stops(server):
    with pytest.raises(LastingFault, match="embedder: local"):
        server.embed("openai", ["a"], error(400, "This model's maximum context length is 8192 tokens"))


@given(st.lists(st.tuples(st.integers(0, 20_000), st.integers(1, 150)), max_size=4))
def test_embedding_batches_keep_order_and_limits(runs):
    texts = [text for length, times in runs for text in ["é" * length] * times]
    batches = embedding_batches(texts, model("gemini/g"))
    assert [text for batch in batches for text in batch] == texts
    assert all(0 < len(batch) <= 100 and len("".join(batch).encode()) <= 300_000 for batch in batches)


def test_openai_takes_larger_embedding_batches():
    assert [len(batch) for batch in embedding_batches(["a"] * 2049, model("openai"))] == [2048, 1]
