"""Model calls and code runs with a sweep's quotas, retries and sandbox, and nothing stored."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any, cast

from dcbench.control.budget import Budget
from dcbench.control.limiter import Limiter
from dcbench.engine.caller import Caller
from dcbench.engine.host import point_at_simulator
from dcbench.engine.mailbox import Mailbox
from dcbench.engine.messages import Answer, Answered, Embed, Failed, ToDriver, Want
from dcbench.errors import DcbenchError, InputError
from dcbench.planning.config_file import ConfigSource
from dcbench.providers.clients import Clients
from dcbench.providers.contract import LastingFault, Message, PassingFault, Reply, Request
from dcbench.providers.models import Model, ModelConfig, resolve_model
from dcbench.retrieval.vectors import Vectors
from dcbench.sandbox import Sandbox, SandboxSettings
from dcbench.solver import GENERATOR

_POLL_S = 0.01


class _Turnstile(Mailbox):
    """Gets leave straight from a limiter, as there is no driver."""

    def __init__(self, model: Model) -> None:
        self._limiter = Limiter([model], Budget(None), self._refuse, lambda model, reason: None)
        self._numbers = itertools.count()
        self._admitted: set[int] = set()
        self._refusals: dict[str, str] = {}

    def send(self, message: ToDriver) -> None:
        if isinstance(message, Answered | Failed):
            self._limiter.settle(0, message)

    async def ask(self, question: Callable[[int], Want | Embed]) -> Answer:
        want = cast(Want, question(next(self._numbers)))
        if want.shard not in self._refusals:
            self._limiter.want(0, want)
        try:
            while want.shard not in self._refusals:
                tickets, wait_s = self._limiter.admit(lambda _: True)
                self._admitted.update(ticket.want.ticket for ticket in tickets)
                if want.ticket in self._admitted:
                    return Answer(want.ticket)
                await asyncio.sleep(wait_s or _POLL_S)
            raise DcbenchError(self._refusals.pop(want.shard))
        except asyncio.CancelledError:
            self._limiter.withdraw(0, want.ticket)
            raise
        finally:
            self._admitted.discard(want.ticket)

    def _refuse(self, call: str, reason: str) -> None:
        self._refusals[call] = reason


class Direct:
    """One model, whose settings a call may vary."""

    def __init__(self, source: ConfigSource, environment: Mapping[str, str]) -> None:
        self._source, self._environment = source, environment
        self._stack = AsyncExitStack()
        self._clients, self._sandbox = Clients(), Sandbox(SandboxSettings())
        self._sandbox_works = False
        self._calls = itertools.count()
        (self._model,), simulator = point_at_simulator([self._resolve(source.data)])
        self._turnstile = _Turnstile(self._model)
        if simulator:
            self._stack.enter_context(simulator)
        self._stack.push_async_callback(self._clients.close)
        self._stack.push_async_callback(self._sandbox.close)

    def model(self, temperature: float | None, max_tokens: int | None, params: Mapping[str, Any]) -> Model:
        changes = {"temperature": temperature, "max_tokens": max_tokens}
        entry = {**self._source.data, "params": {**self._model.config.params, **params}}
        entry |= {name: value for name, value in changes.items() if value is not None}
        return replace(self._resolve(entry), base_url=self._model.base_url)

    async def check_sandbox(self) -> None:
        if not self._sandbox_works:
            await self._sandbox.check()
            self._sandbox_works = True

    async def run_code(self, code: str) -> str:
        return (await self._sandbox.run(code)).output

    async def complete(self, model: Model, request: Request) -> Reply:
        return await self._call(model, request, lambda: self._clients.complete(model, request))

    async def stream(self, model: Model, request: Request) -> AsyncGenerator[str]:
        """It is tried again only until its first words arrive."""
        chunks: AsyncIterator[str]

        async def begin() -> Reply:
            nonlocal chunks
            chunks = self._clients.stream(model, request)
            return Reply(await anext(chunks, ""))

        first = await self._call(model, request, begin)
        try:
            yield first.text
            async for chunk in chunks:
                yield chunk
        except (PassingFault, LastingFault) as fault:
            raise DcbenchError(f"{model.title} broke off its reply: {fault}") from None

    async def close(self) -> None:
        await self._stack.aclose()

    def _resolve(self, entry: Mapping[str, Any]) -> Model:
        with self._source.at():
            return resolve_model(ModelConfig.model_validate(dict(entry)), self._environment)

    async def _call(self, model: Model, request: Request, send: Callable[[], Awaitable[Reply]]) -> Reply:
        size = sum(len(message.text) for message in request.messages)
        want = Want(0, str(next(self._calls)), 0, size, request.max_tokens, bool(request.code_session), 1.0)
        return (await Caller(self._turnstile, [model]).call(want, send, lambda delivery: None)).reply


@dataclass
class DirectEffects:
    """What a `Solver` needs. `earlier` goes before every prompt."""

    direct: Direct
    model: Model
    code_rounds: int = 3
    earlier: Sequence[Message] = field(default_factory=tuple)

    async def call(self, role: str, messages: Sequence[Message], sample: int, with_tool: bool) -> Reply:
        cap = self.model.config.max_tokens * (1 if role == GENERATOR else 2)
        session = "direct" if with_tool else None
        request = Request((*self.earlier, *messages), cap, (), session, self.code_rounds)
        return await self.direct.complete(self.model, request)

    async def run_code(self, code: str, sample: int) -> str:
        return await self.direct.run_code(code)

    async def embed(self, texts: Sequence[str]) -> Vectors:
        raise InputError("LanguageModel embeds nothing: use a Learner.")
