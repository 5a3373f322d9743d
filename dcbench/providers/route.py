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
    connection: Connection
    pricing: Pricing

    async def ask(self, request: Request) -> Reply:
        wire = chat_wire if self.model.wire == "openai" else messages_wire
        body, headers = await self.post(wire.PATH, wire.build(self.model, request), request.max_tokens)
        return self.accounted(wire.read(self.model, body), body, headers)

    async def post(self, path: str, body: Json, max_tokens: int = 0) -> tuple[Json, Mapping[str, str]]:
        answer, headers = await self.connection.post(self.model, path, body, max_tokens)
        error = answer.get("error") or chat_wire.choice_error(answer)
        if not error:
            return answer, headers
        fault = classify(ProviderError.read(200, error), headers, self.model, max_tokens)
        usage = chat_wire.read_usage(answer.get("usage")) or responses_wire.read_usage(answer.get("usage"))
        if not isinstance(fault, Declined):
            fault.maybe_billed |= usage is not None
        elif usage:  # stopped part-way, and billed
            fault.reply = self.accounted(replace(fault.reply, usage=usage, cost_usd=None), answer, headers)
        raise fault

    def accounted(self, reply: Reply, answer: Json, headers: Mapping[str, str]) -> Reply:
        cost = reply.cost_usd
        # Text with no count of output tokens has an unknown cost, not that of its prompt alone.
        was_written = bool(reply.text) and reply.status != "refused"
        if cost is None and reply.usage and (reply.usage.output_tokens or not was_written):
            cost = self.pricing.cost(reply.usage, served=_served_tier(answer))
        return replace(reply, cost_usd=cost, limits=read_limits(headers))


def _served_tier(answer: Json) -> dict[str, str]:
    """An account's settings or the provider's load can make it differ from what was asked for."""
    match answer:
        case {"service_tier": str(tier)}:
            return {"service_tier": tier}
        case {"usage": {"speed": str(speed)}}:
            return {"speed": speed}
    return {}
