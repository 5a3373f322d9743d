"""One model with its connection and its prices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from dcbench.providers import chat_wire, messages_wire
from dcbench.providers.contract import Reply, Request
from dcbench.providers.models import Model
from dcbench.providers.prices import Pricing
from dcbench.providers.reply_headers import read_limits
from dcbench.providers.wire import Json

if TYPE_CHECKING:
    from dcbench.providers.connection import Connection


@dataclass(frozen=True)
class Route:
    model: Model
    connection: "Connection"
    pricing: Pricing

    async def ask(self, request: Request) -> Reply:
        wire = chat_wire if self.model.wire == "openai" else messages_wire
        body, headers = await self.post(wire.PATH, wire.build(self.model, request), request.max_tokens)
        return self.accounted(wire.read(self.model, request, body), headers)

    async def post(self, path: str, body: Json, max_tokens: int = 0) -> tuple[Json, Mapping[str, str]]:
        return await self.connection.post(self.model, path, body, max_tokens)

    def accounted(self, reply: Reply, headers: Mapping[str, str]) -> Reply:
        cost = self.pricing.cost(reply.usage) if reply.cost_usd is None else reply.cost_usd
        return replace(reply, cost_usd=cost, limits=read_limits(headers))
