import http.client
import json
from urllib.parse import urlsplit

import anthropic
import numpy as np
import openai
import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

PUZZLE = "Use brute force.\n\nQuestion #1:\n4 5 6 10"
STATUS_ERRORS = (openai.APIStatusError, anthropic.APIStatusError)


def text_of(reply):
    return reply.content[-1].text if isinstance(reply, Message) else reply.choices[0].message.content


def test_replies_fit_the_sdks_schemas(server):
    chat = ChatCompletion.model_validate(server.ask("openai", "x" * 400).to_dict())
    message = Message.model_validate(server.ask("anthropic", "x" * 400).to_dict())
    assert (chat.usage.prompt_tokens, chat.choices[0].finish_reason) == (100, "stop")
    assert (message.usage.input_tokens, message.stop_reason) == (100, "end_turn")
    assert chat.usage.completion_tokens == message.usage.output_tokens == -(-len(text_of(chat)) // 4)


def test_a_reply_depends_on_neither_wire_nor_blocks_nor_timing(server):
    blocks = [{"type": "text", "text": PUZZLE[:7]}, {"type": "text", "text": PUZZLE[7:]}]
    marked = [blocks[0] | {"cache_control": {"type": "ephemeral"}}, blocks[1]]
    replies = [
        server.ask("openai", PUZZLE),
        server.ask("openai", blocks, rpm=100),
        server.ask("anthropic", PUZZLE, latency=0.01),
        server.ask("anthropic", marked),
    ]
    assert len({text_of(reply) for reply in replies}) == 1
    assert len({line["digest"] for line in server.logged()}) == 1


def test_streams_carry_the_same_reply(server):
    whole = server.ask("openai", PUZZLE, reply_chars=1500)
    request = {
        "model": "small",
        "messages": [{"role": "user", "content": PUZZLE}],
        "max_tokens": 500,
        "extra_headers": server.headers(reply_chars=1500),
    }
    with server.openai.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
        chat = stream.get_final_completion()
    with server.anthropic.messages.stream(**request) as stream:
        message = stream.get_final_message()
    assert text_of(chat) == text_of(message) == text_of(whole)
    assert chat.usage.completion_tokens == message.usage.output_tokens == 375
    assert (chat.choices[0].finish_reason, message.stop_reason) == ("stop", "end_turn")


def test_the_cap_cuts_a_reply(server):
    chat, message = server.ask("openai", cap=3), server.ask("anthropic", cap=3)
    assert text_of(chat) == text_of(message) == text_of(server.ask("openai"))[:12]
    assert (chat.choices[0].finish_reason, message.stop_reason) == ("length", "max_tokens")


def test_a_prompt_past_the_context_is_refused_unbilled(server, wire):
    server.ask(wire, "x" * 400, context=100)
    with pytest.raises(STATUS_ERRORS, match=r"exceeds the context|too long: 101 tokens > 100") as error:
        server.ask(wire, "x" * 401, context=100)
    assert error.value.status_code == 400
    assert [line["billed"] for line in server.logged()] == [True, False]


@pytest.mark.parametrize(
    "content", [" ", [{"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}] * 5]
)
def test_anthropic_refuses_blank_blocks_and_a_fifth_mark(server, content):
    with pytest.raises(anthropic.BadRequestError):
        server.ask("anthropic", content)


def test_both_code_tools_return_what_their_program_prints(server, capsys):
    response = server.openai.responses.create(
        model="small",
        input=PUZZLE,
        tools=[{"type": "code_interpreter", "container": server.openai.containers.create(name="a").id}],
    )
    run = Response.model_validate(response.to_dict()).output[0]
    exec(run.code, {})
    assert run.outputs[0].logs == capsys.readouterr().out
    assert f"<answer>{run.outputs[0].logs.strip()}</answer>" in response.output_text

    with server.anthropic.messages.stream(
        model="small",
        max_tokens=500,
        messages=[{"role": "user", "content": PUZZLE}],
        tools=[{"type": "code_execution_20250825", "name": "code_execution"}],
    ) as stream:
        use, result, text = stream.get_final_message().content
    assert "make_24" in use.input["command"]
    assert (result.content.stdout, text.text) == (run.outputs[0].logs, response.output_text)


def test_embeddings_are_unit_vectors_that_put_similar_texts_near(server):
    texts = ["the area of a triangle", "the area of a right triangle", "4 5 6 10", "é"]
    by_format = [
        np.array([item.embedding for item in server.openai.embeddings.create(**request).data])
        for request in (
            {"model": "embed", "input": texts},
            {"model": "embed", "input": texts, "encoding_format": "float"},
        )
    ]
    np.testing.assert_allclose(*by_format)
    similarity = by_format[0] @ by_format[0].T
    np.testing.assert_allclose(similarity.diagonal(), 1, atol=1e-6)
    assert similarity[0, 1] > 0.8 > 0.3 > similarity[0, 2]


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/v1/chat/completions", b"{", {}, 400),
        ("/v1/chat/completions", b'{"a":' + b"[" * 100_000, {}, 400),
        ("/v1/chat/completions", b'{"model":"m","messages":[]}', {}, 400),
        ("/v1/messages", b'{"model":"m","messages":[{"role":"user","content":"no cap"}]}', {}, 400),
        ("/v1/embeddings", b'{"model":"m","input":[""]}', {}, 400),
        ("/v1/embeddings", b'{"model":"m","input":"a"}', {"x-dcbench-sim": '{"latnecy":1}'}, 400),
        ("/v1/embeddings", b" " * ((32 << 20) + 1), {}, 413),
        ("/v1/nothing", b"{}", {}, 404),
    ],
    ids=["json", "nesting", "no messages", "no cap", "no text", "settings", "size", "path"],
)
def test_a_bad_request_gets_an_error_and_the_connection_lives(server, path, body, headers, status):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    connection.request("POST", path, body, headers)
    reply = connection.getresponse()
    assert reply.status == status
    assert json.load(reply)["error"]["message"]
    connection.request("GET", "/stats")
    assert json.load(connection.getresponse()) == {}
    connection.close()


def test_stats_and_log_agree_with_the_replies(server):
    usages = [server.ask("openai", text, latency=0.05).usage for text in ("a" * 40, "b" * 80)]
    stats = server.stats()["small"]
    assert (stats["requests"], stats["replies"], stats["peak_concurrency"]) == (2, 2, 1)
    assert (stats["input_tokens"], stats["output_tokens"]) == (30, sum(u.completion_tokens for u in usages))
    assert stats["last_reply_at"] - stats["first_request_at"] >= 0.095
    assert [line["usage"]["input_tokens"] for line in server.logged()] == [10, 20]
