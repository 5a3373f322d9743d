"""OpenAI's embeddings format."""

import math
from collections.abc import Sequence

from msgspec import Struct

from dcbench.providers.contract import Usage
from dcbench.providers.models import Model
from dcbench.providers.text import well_formed
from dcbench.providers.wire import Json, count, shaped, unusable, usage_of

PATH = "/embeddings"
_OPENAI_INPUTS = 2048
_OTHER_INPUTS = 100  # Gemini's limit, the smallest known
_BATCH_BYTES = 300_000  # the limit is in tokens, and a token is at least a byte


class _Item(Struct):
    embedding: list[float]
    index: int = 0  # Gemini leaves out a zero


class _Embeddings(Struct):
    data: list[_Item]


def embedding_batches(texts: Sequence[str], model: Model) -> list[list[str]]:
    """Split texts, in order, into requests that the model's provider accepts."""
    most = _OPENAI_INPUTS if model.provider in ("openai", "sim") else _OTHER_INPUTS
    batches: list[list[str]] = []
    room = 0
    for text in texts:
        size = len(well_formed(text).encode()) + 1
        if size > room or len(batches[-1]) == most:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(text)
        room -= size
    return batches


def build(model: Model, texts: Sequence[str]) -> Json:
    inputs = [well_formed(text) or " " for text in texts]  # an empty string is rejected
    return {"model": model.model_id, "input": inputs, "encoding_format": "float", **model.config.params}


def read(model: Model, body: Json, expected: int) -> list[list[float]]:
    items = sorted(shaped(body, _Embeddings, model).data, key=lambda item: item.index)
    if [item.index for item in items] != list(range(expected)):
        raise unusable(f"its {len(items)} vectors do not match the {expected} texts")
    vectors = [item.embedding for item in items]
    if not all(len(vector) == len(vectors[0]) > 0 and math.isfinite(sum(vector)) for vector in vectors):
        raise unusable("its vectors are empty, of unequal length or not finite")
    return vectors


def read_usage(body: Json) -> Usage | None:
    return usage_of(count(body, "usage", "prompt_tokens") or count(body, "usage", "total_tokens"), 0)
