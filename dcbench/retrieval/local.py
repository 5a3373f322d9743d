"""The default embedder: a small model on this machine."""

import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dcbench.cache import cache_dir
from dcbench.retrieval.vectors import Vectors, unit_rows
from dcbench.tasks.downloads import HUB, download

if TYPE_CHECKING:
    from fastembed import TextEmbedding

# Fetched here, not by fastembed, so that the revision is pinned and a cached copy needs no network.
_MODEL = "all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = {
    "tokenizer_config.json": "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
}
_DIMENSIONS = 384
_WINDOW_TOKENS = 256
_WINDOW_CHARACTERS = 4000


class LocalEmbedder:
    """Loads, and the first time downloads, its model when it is first asked for a vector."""

    identity = f"local/{_MODEL}@{_REVISION[:12]}/window-{_WINDOW_TOKENS}"

    def __init__(self) -> None:
        self._model: TextEmbedding | None = None
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text. A long text gets the mean of its parts, weighted by length."""
        pooled = np.zeros((len(texts), _DIMENSIONS))
        for vector, text in zip(pooled, texts, strict=True):
            model = self._loaded()
            for part, tokens in _parts(text, model):
                # One at a time: padding to a batch's length would change a vector's last digits.
                vector += tokens * next(iter(model.embed([part])))
        return unit_rows(pooled)

    def _loaded(self) -> TextEmbedding:
        with self._loading:
            self._model = self._model or _load()
            return self._model


def _load() -> TextEmbedding:
    folder = cache_dir() / "models" / _MODEL
    advice = (
        f"Retrieval needs this embedding model (90 MB) once. To work offline, copy {folder} from a machine "
        "that has it, give each task `embeddings`, or set `embedder` to a provider's model."
    )
    for file, sha256 in _FILES.items():
        download(f"{HUB}/Xenova/{_MODEL}/resolve/{_REVISION}/{file}", sha256, advice, folder)

    # fastembed turns ONNX Runtime's telemetry off, provided that it is imported first.
    from fastembed import TextEmbedding

    return TextEmbedding(
        f"sentence-transformers/{_MODEL}",
        cache_dir=str(folder),
        specific_model_path=str(folder),
        providers=["CPUExecutionProvider"],
    )


def _parts(text: str, model: TextEmbedding) -> Iterator[tuple[str, int]]:
    """Halve the text, between words where possible, until each part fits the model's window."""
    if len(text) <= _WINDOW_CHARACTERS and (tokens := model.token_count(text)) <= _WINDOW_TOKENS:
        yield text, tokens
        return
    middle = len(text) // 2
    gap = max(text.rfind(space, middle // 2, middle) for space in " \n")
    cut = gap if gap > 0 else middle
    yield from _parts(text[:cut], model)
    yield from _parts(text[cut:], model)
