"""A loopback server that gives the answers a test lists, and real clients to call it with."""

import asyncio
import json
import socket
from collections import deque
from dataclasses import dataclass, replace

from aiohttp import web

from dcbench.providers.clients import Clients
from dcbench.providers.contract import Message, Request
from dcbench.providers.models import ModelConfig, resolve_model

KEY = "secret-key-0123456789"
NAMES = {"openai": "openai/gpt-6-luna", "anthropic": "anthropic/claude-haiku-5-5"}
KEYS = {
    f"{provider}_API_KEY": KEY
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI", "XAI", "TOGETHER", "DEEPSEEK", "OPENROUTER")
}


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    client_port: int


def model(name, environment=KEYS, **options):
    return resolve_model(ModelConfig(name=NAMES.get(name, name), **options), environment)


def prompt(text="What is 6 * 7?", max_tokens=100, **options):
    return Request((Message("user", (text,)),), max_tokens, **options)


def answer(body, status=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    content = body if isinstance(body, bytes) else json.dumps(body).encode()

    async def respond(request):
        return web.Response(body=content, status=status, headers=headers, content_type="application/json")

    return respond


def chat(content="42", finish_reason="stop", usage=None, **message):
    return {
        "model": "reported",
        "choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}],
        "usage": usage or {"prompt_tokens": 1000, "completion_tokens": 100},
    }


def claude(content="42", stop_reason="end_turn", usage=None, **fields):
    return {
        "model": "reported",
        "content": [{"type": "text", "text": content}] if isinstance(content, str) else content,
        "stop_reason": stop_reason,
        "usage": usage or {"input_tokens": 1000, "output_tokens": 100},
        **fields,
    }


def success(wire, text="42"):
    return chat(text) if wire == "openai" else claude(text)


def error(status, message, headers=None, **fields):
    return answer({"error": {"message": message, **fields}}, status, **(headers or {}))


def events(*items):
    async def respond(request):
        lines = (
            (f"event: {item['type']}\n" if "type" in item else "") + f"data: {json.dumps(item)}\n\n"
            for item in items
        )
        return web.Response(text="".join(lines), content_type="text/event-stream")

    return respond


async def drop(request):
    request.transport.abort()
    return web.Response()


async def drop_midway(request):
    response = web.StreamResponse(headers={"content-length": "1000"})
    await response.prepare(request)
    await response.write(b'{"choices": [')
    request.transport.close()
    return response


async def hang(request):
    await asyncio.Event().wait()


async def trickle(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b"\n")
        await asyncio.sleep(0.01)


class Scripted:
    def __init__(self):
        self.seen = []
        self.answers = deque()
        self.clients = Clients()
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._server = self.run(self._start(listener))

    def model(self, name, environment=KEYS, **options):
        """Resolved as it would be for the real provider, then pointed here."""
        resolved = model(name, environment, **options)
        return replace(resolved, base_url=self.url + ("/v1" if resolved.wire == "openai" else ""))

    def complete(self, target, *answers, request=None):
        return self._call(target, answers, lambda found: self.clients.complete(found, request or prompt()))

    def embed(self, target, texts, *answers):
        return self._call(target, answers, lambda found: self.clients.embed(found, texts))

    def stream(self, target, *answers):
        async def collect(found):
            return [piece async for piece in self.clients.stream(found, prompt())]

        return self._call(target, answers, collect)

    def close(self):
        self.run(self.clients.close())
        self.run(self._server.cleanup())
        self._runner.close()

    def _call(self, target, answers, call):
        found = self.model(target) if isinstance(target, str) else target
        assert found.on_loopback
        self.answers = deque(answers)
        return self.run(call(found))

    async def _start(self, listener):
        server = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await server.setup()
        await web.SockSite(server, listener, backlog=2048).start()
        return server

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        port = request.transport.get_extra_info("peername")[1]
        self.seen.append(Seen(request.path, headers, await request.json(), port))
        scripted = self.answers.popleft()
        return await (scripted if callable(scripted) else answer(scripted))(request)
