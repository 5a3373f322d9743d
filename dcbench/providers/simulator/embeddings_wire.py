"""OpenAI's embeddings wire, over hashed character n-grams: texts that look alike are near."""

from base64 import b64encode
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct, json

from dcbench.providers.simulator.call import Call, Completion, Tokens, Turn, count_tokens
from dcbench.providers.simulator.openai_wire import OpenAIWire
from dcbench.providers.simulator.prompt_cache import CacheUse
from dcbench.providers.simulator.settings import SimSettings
from dcbench.providers.simulator.wire import Json, ModelName

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_DIMENSIONS = 256
_Text = Annotated[str, Meta(min_length=1)]


class _EmbeddingsRequest(Struct):
    model: ModelName
    input: _Text | Annotated[list[_Text], Meta(min_length=1, max_length=2048)]
    dimensions: Annotated[int, Meta(ge=1, le=3072)] | None = None
    encoding_format: Literal["float", "base64"] = "float"


class EmbeddingsWire(OpenAIWire):
    def parse(self, body: bytes) -> Call:
        request = json.decode(body, type=_EmbeddingsRequest)
        texts = [request.input] if isinstance(request.input, str) else request.input
        turns = [Turn("user", [text]) for text in texts]
        return Call(
            request.model, turns, dimensions=request.dimensions, base64=request.encoding_format == "base64"
        )

    def complete(self, call: Call, digest: str, settings: SimSettings) -> Completion:
        return Completion("")

    def context_used(self, call: Call) -> int:
        return count_tokens(max(len(turn.blocks[0]) for turn in call.turns))

    def reply(self, serial: int, call: Call, completion: Completion, tokens: Tokens, cache: CacheUse) -> Json:
        data = []
        for index, turn in enumerate(call.turns):
            vector = embed(turn.blocks[0], call.dimensions or _DIMENSIONS)
            encoded = b64encode(vector.tobytes()).decode() if call.base64 else vector.tolist()
            data.append({"object": "embedding", "index": index, "embedding": encoded})
        usage = {"prompt_tokens": tokens.input_tokens, "total_tokens": tokens.input_tokens}
        return {"object": "list", "data": data, "model": call.model, "usage": usage}


def embed(text: str, dimensions: int) -> NDArray[np.float32]:
    import numpy as np

    letters = np.frombuffer(f" {text.lower()} ".encode(), np.uint8).astype(np.uint64)
    trigrams = letters[:-2] << np.uint64(16) | letters[1:-1] << np.uint64(8) | letters[2:]
    mixed = trigrams * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
    counts = np.bincount(mixed.astype(np.int64) % dimensions, minlength=dimensions)
    vector: NDArray[np.float32] = np.sqrt(counts / counts.sum()).astype("<f4")  # of unit length
    return vector
