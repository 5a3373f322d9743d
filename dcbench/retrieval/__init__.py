"""Vectors for questions, and the search for the nearest earlier ones."""

from dcbench.retrieval.index import Index
from dcbench.retrieval.local import LocalEmbedder
from dcbench.retrieval.precomputed import read_embeddings
from dcbench.retrieval.store import EmbeddingCache

__all__ = ["EmbeddingCache", "Index", "LocalEmbedder", "read_embeddings"]
