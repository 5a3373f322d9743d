import asyncio
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.providers import messages_wire
from dcbench.providers.contract import LastingFault, Message, Request
from tests.providers.scripted import KEY, KEYS, answer, chat, claude, error, model, prompt, success

ASKED = [{"role": "user", "content": "What is 6 * 7?"}]
MARKS = {
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}
HISTORY = (Message("user", ("fixed ", "one ", "more ", "two ", "question"), breaks=(1, 3, 4)),)


@pytest.mark.parametrize(
    ("name", "cap_field"),
    [
        ("openai/gpt-5.5", "max_completion_tokens"),
        ("grok/grok-4", "max_completion_tokens"),
        ("google/gemini-3", "max_tokens"),
        ("together_ai/meta/llama", "max_tokens"),
        ("deepseek/deepseek-chat", "max_tokens"),
        ("openrouter/openai/gpt-6-luna", "max_tokens"),
        ("ollama/qwen3:4b", "max_tokens"),
        ("vllm/mine", "max_tokens"),
        ("claude/claude-haiku-5-5", "max_tokens"),
    ],
)
def test_only_the_prompt_and_the_providers_cap_are_sent(server, name, cap_field):
    target = server.model(name)
    server.complete(target, success(target.wire))
    (seen,) = server.seen
    assert seen.path == {"openai": "/v1/chat/completions", "anthropic": "/v1/messages"}[target.wire]
    assert seen.body == {"model": name.partition("/")[2], "messages": ASKED, cap_field: 100}
    assert seen.headers["content-type"] == "application/json"


def test_temperature_and_params_reach_the_body(server):
    server.complete(server.model("vllm/m", temperature=0, params={"top_k": 5, "stop": None}), chat())
    assert server.seen[0].body.items() >= {"temperature": 0, "top_k": 5, "stop": None}.items()


def test_temperature_on_older_claude_uses_the_api_version_that_takes_it(server):
    server.complete(server.model("anthropic/claude-haiku-4-5"), claude())
    server.complete(server.model("anthropic/claude-haiku-4-5", temperature=0), claude())
    plain, cold = server.seen
    assert plain.headers["anthropic-version"] > "2026"
    assert (cold.headers["anthropic-version"], cold.body["temperature"]) == ("2023-06-01", 0)


def test_large_cap_is_not_stopped_by_the_sdk(server):
    assert server.complete("anthropic", claude(), request=prompt(max_tokens=64_000)).text == "42"


def test_anthropic_gets_system_text_apart_and_no_blank_turn(server):
    turns = [("system", "Be brief."), ("user", "a"), ("assistant", ""), ("user", "b")]
    request = Request(tuple(Message(role, (text,)) for role, text in turns), 100)
    server.complete("anthropic", claude(), request=request)
    assert server.seen[0].body["system"] == [{"type": "text", "text": "Be brief."}]
    assert [turn["content"] for turn in server.seen[0].body["messages"]] == ["a", "b"]


def test_cached_prompt_is_split_at_every_break_and_marked_where_asked(server, wire):
    server.complete(wire, success(wire), request=Request(HISTORY, 100, cache_at=(1, 4)))
    assert server.seen[0].body["messages"][0]["content"] == [
        {"type": "text", "text": "fixed ", **MARKS[wire]},
        {"type": "text", "text": "one more "},
        {"type": "text", "text": "two ", **MARKS[wire]},
        {"type": "text", "text": "question"},
    ]


@pytest.mark.parametrize(
    ("name", "options", "cache_at"),
    [("anthropic", {}, ()), ("anthropic", {"cache": False}, (1,)), ("deepseek/d", {}, (1,))],
)
def test_uncached_prompt_is_a_plain_string(server, name, options, cache_at):
    target = server.model(name, **options)
    server.complete(target, success(target.wire), request=Request(HISTORY, 100, cache_at))
    assert server.seen[0].body["messages"][0]["content"] == "fixed one more two question"


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("openai/gpt-6-luna", {}, {"mode": "explicit"}),
        ("openai/gpt-5.6-sol", {"cache": False}, {"mode": "explicit"}),
        ("sim/small", {}, {"mode": "explicit"}),
        (
            "openai/gpt-6-luna",
            {"params": {"prompt_cache_options": {"mode": "implicit"}}},
            {"mode": "implicit"},
        ),
        ("openai/gpt-6-luna", {"base_url": "http://127.0.0.1:1/v1"}, None),
        ("openai/gpt-5.5", {}, None),
    ],
)
def test_unasked_cache_writes_are_turned_off_where_they_cost(server, name, options, expected):
    server.complete(server.model(name, **options), chat())
    assert server.seen[0].body.get("prompt_cache_options") == expected


@given(st.lists(st.text("a \n", max_size=3), max_size=8), st.sets(st.integers(0, 9)), st.data())
def test_blocks_keep_the_text_and_anthropics_rules(parts, breaks, data):
    parts = (*parts, "q", " ")
    breaks = tuple(sorted(end for end in breaks if end <= len(parts)))
    cache_at = tuple(end for end in breaks if data.draw(st.booleans()))
    request = Request((Message("user", parts, breaks),), 100, cache_at)
    content = messages_wire.build(model("anthropic"), request)["messages"][0]["content"]
    blocks = content if cache_at else [{"text": content}]
    assert "".join(block["text"] for block in blocks) == "".join(parts)
    assert all(block["text"].strip() for block in blocks)
    assert sum("cache_control" in block for block in blocks) <= min(4, len(cache_at))


AMBIENT = {
    "OPENAI_API_KEY": "leak",
    "OPENAI_ADMIN_KEY": "leak",
    "OPENAI_ORG_ID": "leak",
    "OPENAI_PROJECT_ID": "leak",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: leak\nAuthorization: Bearer leak",
    "OPENAI_BASE_URL": "http://127.0.0.1:1/leak",
    "ANTHROPIC_API_KEY": "leak",
    "ANTHROPIC_AUTH_TOKEN": "leak",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: leak\nAuthorization: Bearer leak",
    "ANTHROPIC_BASE_URL": "http://127.0.0.1:1/leak",
    "HTTP_PROXY": "http://127.0.0.1:1",
}


def test_workers_environment_has_no_effect(server, wire, monkeypatch):
    for name, value in AMBIENT.items():
        monkeypatch.setenv(name, value)
    server.complete(wire, success(wire))
    server.complete(server.model("vllm/m", wire=wire), success(wire))
    assert [seen.headers["authorization"] for seen in server.seen] == [f"Bearer {KEY}", "Bearer no-key"]
    assert "leak" not in repr(server.seen)


def test_account_headers_go_only_to_their_provider(server):
    environment = KEYS | {"OPENAI_ORG_ID": "org-mine", "OPENAI_CUSTOM_HEADERS": "X-Team: team-mine"}
    for name in ("openai", "deepseek/d", "anthropic"):
        target = server.model(name, environment)
        server.complete(target, success(target.wire))
    own, *others = server.seen
    assert (own.headers["openai-organization"], own.headers["x-team"]) == ("org-mine", "team-mine")
    assert "-mine" not in repr(others)


def test_keyless_rejection_points_at_api_key_env(server):
    with pytest.raises(LastingFault, match="api_key_env"):
        server.complete("vllm/m", error(401, "Unauthorized"))


def test_simulated_models_carry_their_own_settings(server, wire):
    for latency in (0.5, 0.25):
        target = model("sim/small", wire=wire, sim={"latency": latency}).with_simulator(server.url)
        server.complete(target, success(wire))
    assert [json.loads(seen.headers["x-dcbench-sim"])["latency"] for seen in server.seen] == [0.5, 0.25]
    assert server.seen[0].client_port == server.seen[1].client_port


def test_later_calls_have_the_first_ones_headers_and_their_own_body(server, wire):
    target, texts = server.model(wire), ["a long first question", "é", "x" * 100_000]
    for text in texts:
        server.complete(target, success(wire), request=Request((Message("user", (text,)),), 10))
    assert [seen.body["messages"][0]["content"] for seen in server.seen] == texts
    first, *later = ({**seen.headers, "content-length": None} for seen in server.seen)
    assert later == [first, first]


def test_hundreds_of_connections_are_opened_and_kept(server, wire):
    width, target = 200, server.model(wire)
    everyone = asyncio.Barrier(width)

    async def together(request):
        await everyone.wait()
        return await answer(success(wire))(request)

    async def wave():
        await asyncio.gather(*(server.clients.complete(target, prompt()) for _ in range(width)))

    server.answers.extend([together] * 2 * width)
    server.run(wave())
    server.run(wave())
    assert len({seen.client_port for seen in server.seen}) == width


def test_only_what_a_model_needs_is_imported():
    script = """
import sys
from dcbench.providers.clients import Clients
from dcbench.providers.models import ModelConfig, resolve_model
loaded = lambda: print(sorted({"openai", "anthropic", "genai_prices", "aiohttp"} & set(sys.modules)))
model = resolve_model(ModelConfig(name="sim/small"), {}).with_simulator("http://127.0.0.1:1")
loaded()
Clients().prepare(model)
loaded()
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["[]", "['aiohttp', 'openai']"]
