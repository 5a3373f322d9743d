"""Call any model: one attempt, under one deadline, with every outcome classified."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from dcbench.providers import chat_wire, embeddings, messages_wire
from dcbench.providers.contract import LastingFault, PassingFault, Reply, Request
from dcbench.providers.embeddings import embedding_batches
from dcbench.providers.faults import Declined
from dcbench.providers.hosted_code import Container, ask_with_code
from dcbench.providers.models import Model
from dcbench.providers.ollama import refuse_cut_prompt
from dcbench.providers.prices import Pricing
from dcbench.providers.route import Route
from dcbench.providers.wire import optional_text, unusable

if TYPE_CHECKING:
    from dcbench.providers.connection import Connection

__all__ = ["Clients", "embedding_batches"]


class Clients:
    """Use an instance on one event loop."""

    def __init__(self) -> None:
        self._connections: dict[tuple[object, ...], Connection] = {}
        self._routes: dict[Model, Route] = {}
        self._containers: dict[str, dict[str, Container]] = {}  # by session, then by account and model

    def prepare(self, model: Model) -> None:
        """Do the slow imports and set-up now, rather than during the first call."""
        self._route(model)

    async def complete(self, model: Model, request: Request) -> Reply:
        """Raises PassingFault or LastingFault when there is no outcome to record."""
        route = self._route(model)
        try:
            async with _deadline(model):
                if request.code_session is not None and request.code_rounds > 0:
                    return await ask_with_code(route, request, self._container(model, request.code_session))
                reply = await route.ask(request)
                return await refuse_cut_prompt(route, request, reply) if model.provider == "ollama" else reply
        except Declined as declined:
            return declined.reply

    async def embed(self, model: Model, texts: Sequence[str]) -> tuple[list[list[float]], Reply]:
        """One request; `embedding_batches` says how much fits in one."""
        if model.wire != "openai":
            raise LastingFault("Anthropic has no embeddings.", "Use `embedder: local` or another provider.")
        route = self._route(model)
        try:
            async with _deadline(model):
                body, headers = await route.post(embeddings.PATH, embeddings.build(model, texts))
        except Declined as declined:
            remedy = "This embedder cannot take one of the questions: use `embedder: local`."
            raise LastingFault(str(declined), remedy, whole_model=False) from None
        reply = Reply("", reported_model=optional_text(body.get("model")), usage=embeddings.read_usage(body))
        return embeddings.read(model, body, len(texts)), route.accounted(reply, body, headers)

    async def stream(self, model: Model, request: Request) -> AsyncIterator[str]:
        """The reply's text as it arrives. With no Reply to carry them, rejections are lasting faults."""
        connection = self._route(model).connection
        wire = chat_wire if model.wire == "openai" else messages_wire
        events = connection.events(model, wire.PATH, wire.build(model, request), request.max_tokens)
        end, ended = asyncio.get_running_loop().time() + model.config.timeout, False
        try:
            async with aclosing(events):
                while True:
                    # Never around a yield, where it would cancel the caller.
                    async with _deadline(model, end):
                        event = await anext(events, None)
                    if event is None:
                        break
                    text, status = wire.read_event(model, event)
                    ended = ended or status is not None
                    if text:
                        yield text
        except Declined as declined:
            raise LastingFault(str(declined), "Shorten or reword the prompt.", whole_model=False) from None
        if not ended:
            raise unusable("the stream closed before its end")

    def end_session(self, session: str) -> None:
        """Forget a session's code container; the provider lets it expire."""
        self._containers.pop(session, None)

    async def close(self) -> None:
        connections, self._connections, self._routes = self._connections, {}, {}
        for connection in connections.values():
            await connection.close()

    def _route(self, model: Model) -> Route:
        route = self._routes.get(model)
        if route is None:
            from dcbench.providers.connection import Connection

            endpoint = (model.wire, model.base_url, model.api_key, model.account_headers)
            if endpoint not in self._connections:
                self._connections[endpoint] = Connection(model)
            route = self._routes[model] = Route(model, self._connections[endpoint], Pricing(model))
        return route

    def _container(self, model: Model, session: str) -> Container:
        if not model.runs_code:
            raise LastingFault(f"{model.provider} has no code tool.", "Use `code_execution: local`.")
        return self._containers.setdefault(session, {}).setdefault(model.quota_key, Container())


@asynccontextmanager
async def _deadline(model: Model, end: float | None = None) -> AsyncIterator[None]:
    """A read timeout would not do: some servers keep a stalled call alive with blank lines."""
    seconds = model.config.timeout
    try:
        async with asyncio.timeout(seconds) if end is None else asyncio.timeout_at(end):
            yield
    except TimeoutError:
        raise PassingFault(
            f"no reply within the model's `timeout` of {seconds:g} s", maybe_billed=True
        ) from None
