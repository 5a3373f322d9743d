"""What the service needs from each provider's wire format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import msgspec

from dcbench.providers.simulator import model
from dcbench.providers.simulator.call import Call, Completion, Rejection, Tokens
from dcbench.providers.simulator.prompt_cache import CacheUse
from dcbench.providers.simulator.quota import Quota
from dcbench.providers.simulator.settings import SimSettings

Json = dict[str, Any]
ModelName = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
Cap = Annotated[int, msgspec.Meta(ge=1, le=10_000_000)]

REFUSAL = "I can't help with that request."
_STREAMED_CHARS = 256


class Wire(ABC):
    provider: ClassVar[str]  # wires of one provider share its quotas
    failures_count: ClassVar[bool]  # whether a throttled request uses up the request quota

    @abstractmethod
    def parse(self, body: bytes) -> Call: ...

    def complete(self, call: Call, digest: str, settings: SimSettings) -> Completion:
        return model.complete(call, digest, settings)

    def context_used(self, call: Call) -> int:
        return call.input_tokens

    @abstractmethod
    def reply(
        self, serial: int, call: Call, completion: Completion, tokens: Tokens, cache: CacheUse
    ) -> Json: ...

    @abstractmethod
    def events(self, call: Call, reply: Json) -> Iterator[bytes]:
        """The same reply as a stream."""

    @abstractmethod
    def error(self, rejection: Rejection, model_name: str) -> tuple[int, Json]: ...

    @abstractmethod
    def costs_on_arrival(self, call: Call, uncached_tokens: int) -> dict[str, int]: ...

    def costs_on_reply(self, output_tokens: int) -> dict[str, int]:
        return {"output_tokens": output_tokens}

    @abstractmethod
    def limit_headers(self, quota: Quota, retry_after_s: float | None) -> dict[str, object]: ...


def event(data: Json) -> bytes:
    """One server-sent event, named after its type if it has one."""
    name = f"event: {data['type']}\n".encode() if "type" in data else b""
    return b"%bdata: %b\n\n" % (name, msgspec.json.encode(data))


def pieces(text: str) -> Iterator[str]:
    return (text[start : start + _STREAMED_CHARS] for start in range(0, len(text), _STREAMED_CHARS))
