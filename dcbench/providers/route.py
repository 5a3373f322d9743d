"""One model with its connection and its prices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from dcbench.providers import chat_wire, messages_wire, responses_wire
from dcbench.providers.contract import Reply, Request
from dcbench.providers.faults import Declined, ProviderError, classify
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
        return self.accounted(wire.read(self.model, body), headers)

    async def post(self, path: str, body: Json, max_tokens: int = 0) -> tuple[Json, Mapping[str, str]]:
        answer, headers = await self.connection.post(self.model, path, body, max_tokens)
        error = answer.get("error") or chat_wire.choice_error(answer)
        if not error:
            return answer, headers
        fault = classify(ProviderError.read(200, error), headers, self.model, max_tokens)
        usage = chat_wire.read_usage(answer.get("usage")) or responses_wire.read_usage(answer.get("usage"))
        if isinstance(fault, Declined) and usage:  # stopped part-way, and billed
            fault.reply = self.accounted(replace(fault.reply, usage=usage, cost_usd=None), headers)
        raise fault

    def accounted(self, reply: Reply, headers: Mapping[str, str]) -> Reply:
        cost = self.pricing.cost(reply.usage) if reply.cost_usd is None else reply.cost_usd
        return replace(reply, cost_usd=cost, limits=read_limits(headers))
