"""The default embedder: a small model on this machine."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from dcbench.cache import cache_dir
from dcbench.retrieval.vectors import Vectors, unit_rows

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"


class LocalEmbedder:
    identity = f"local/{_REPOSITORY}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        return unit_rows(list(self._model.embed(texts, batch_size=1)))

    @cached_property
    def _model(self) -> Any:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        TextEmbedding.add_custom_model(_REPOSITORY, PoolingType.MEAN, True, ModelSource(hf=_REPOSITORY), 384)
        return TextEmbedding(_REPOSITORY, cache_dir=str(cache_dir() / "models"))
