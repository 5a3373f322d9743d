"""Call any model: one attempt, under one deadline, with every outcome classified."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from dcbench.providers import chat_wire, embeddings, messages_wire
from dcbench.providers.contract import LastingFault, PassingFault, Reply, Request
from dcbench.providers.embeddings import embedding_batches
from dcbench.providers.faults import Declined
from dcbench.providers.models import Model
from dcbench.providers.prices import Pricing
from dcbench.providers.reply_headers import read_limits
from dcbench.providers.wire import unusable

if TYPE_CHECKING:
    from dcbench.providers.connection import Connection

__all__ = ["Clients", "embedding_batches"]


class Clients:
    """Use an instance on one event loop."""

    embedding_batches = staticmethod(embedding_batches)

    def __init__(self) -> None:
        self._connections: dict[tuple[object, ...], Connection] = {}
        self._prepared: dict[Model, tuple[Connection, Pricing]] = {}

    def prepare(self, model: Model) -> None:
        """Do the slow imports and set-up now, rather than during the first call."""
        self._route(model)

    async def complete(self, model: Model, request: Request) -> Reply:
        """Raises PassingFault or LastingFault when there is no outcome to record."""
        connection, pricing = self._route(model)
        wire = chat_wire if model.wire == "openai" else messages_wire
        try:
            async with _deadline(model):
                body, headers = await connection.post(
                    model, wire.PATH, wire.build(model, request), request.max_tokens
                )
            reply: Reply = wire.read(model, request, body)
        except Declined as declined:
            return declined.reply
        cost = pricing.cost(reply.usage) if reply.cost_usd is None else reply.cost_usd
        return replace(reply, cost_usd=cost, limits=read_limits(headers))

    async def embed(self, model: Model, texts: Sequence[str]) -> tuple[list[list[float]], Reply]:
        """One request; `embedding_batches` says how much fits in one."""
        if model.wire != "openai":
            raise LastingFault(
                "Anthropic's API has no embeddings.", "Use `embedder: local` or another provider."
            )
        connection, pricing = self._route(model)
        try:
            async with _deadline(model):
                body, headers = await connection.post(model, embeddings.PATH, embeddings.build(model, texts))
        except Declined as declined:
            remedy = "This embedder cannot take one of the questions: use `embedder: local`."
            raise LastingFault(str(declined), remedy, whole_model=False) from None
        usage = chat_wire.read_usage(body.get("usage"))
        reply = Reply("", usage=usage, cost_usd=pricing.cost(usage), limits=read_limits(headers))
        return embeddings.read(model, body, len(texts)), reply

    async def stream(self, model: Model, request: Request) -> AsyncIterator[str]:
        """The reply's text as it arrives. With no Reply to carry them, rejections are lasting faults."""
        connection, _ = self._route(model)
        wire = chat_wire if model.wire == "openai" else messages_wire
        events = connection.events(model, wire.PATH, wire.build(model, request), request.max_tokens)
        end, ended = asyncio.get_running_loop().time() + model.config.timeout, False
        try:
            async with aclosing(events):
                while True:
                    async with _deadline(
                        model, end
                    ):  # never around a yield, where it would cancel the caller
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

    async def close(self) -> None:
        connections, self._connections, self._prepared = self._connections, {}, {}
        for connection in connections.values():
            await connection.close()

    def _route(self, model: Model) -> "tuple[Connection, Pricing]":
        route = self._prepared.get(model)
        if route is None:
            from dcbench.providers.connection import Connection

            endpoint = (model.wire, model.base_url, model.api_key, model.account_headers)
            if endpoint not in self._connections:
                self._connections[endpoint] = Connection(model)
            route = self._prepared[model] = self._connections[endpoint], Pricing(model)
        return route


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
