"""Embeddings kept between sweeps, so that a text is paid for once and always has the same vector."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
from numpy.typing import ArrayLike

from dcbench.cache import cache_dir
from dcbench.errors import DcbenchError
from dcbench.retrieval.vectors import Vectors, unit_rows

_LOCK_WAIT_SECONDS = 120
_STORED = np.dtype("<f4")


class EmbeddingCache:
    """One SQLite file for each embedder. Every call connects anew, so any thread or process may call."""

    def __init__(self, identity: str) -> None:
        self.identity = identity
        self.path = cache_dir() / "embeddings" / f"{_key(identity).hex()[:24]}.sqlite"

    def missing(self, texts: Sequence[str]) -> list[str]:
        """The distinct texts that have no vector yet, in their order."""
        query = "SELECT 1 FROM vectors WHERE text_hash = ?"
        with self._transaction() as db:
            return [text for text in dict.fromkeys(texts) if not db.execute(query, [_key(text)]).fetchone()]

    def add(self, texts: Sequence[str], vectors: ArrayLike) -> None:
        """Store unit vectors. A text that has one keeps it."""
        if not texts:
            return
        try:
            rows = unit_rows(vectors).astype(_STORED)
            if rows.ndim != 2 or len(rows) != len(texts):
                raise ValueError(f"{len(texts)} texts got an array of shape {rows.shape}")
        except ValueError as error:
            raise DcbenchError(f"the embedder {self.identity} gave unusable vectors: {error}") from error
        with self._transaction("IMMEDIATE") as db:
            stored = db.execute("SELECT length(vector) FROM vectors LIMIT 1").fetchone()
            if stored and stored[0] != rows[0].nbytes:
                raise DcbenchError(
                    f"the embedder {self.identity} now gives {rows.shape[1]} dimensions, but gave "
                    f"{stored[0] // _STORED.itemsize} before. If its model changed, delete {self.path}."
                )
            pairs = ((_key(text), row.tobytes()) for text, row in zip(texts, rows, strict=True))
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", pairs)

    def get(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. KeyError for a text that was never added."""
        data = bytearray()
        with self._transaction() as db:
            for text in texts:
                row = db.execute("SELECT vector FROM vectors WHERE text_hash = ?", [_key(text)]).fetchone()
                if row is None:
                    raise KeyError(text)
                data += row[0]
        return np.frombuffer(data, _STORED).reshape(len(texts), -1 if texts else 0)

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS)) as db, db:
                db.execute("PRAGMA synchronous = OFF")  # a chain may be waiting, and this is only a cache
                db.execute("CREATE TABLE IF NOT EXISTS vectors (text_hash BLOB PRIMARY KEY, vector BLOB)")
                db.execute(f"BEGIN {mode}")
                yield db
        except (sqlite3.Error, OSError) as error:
            raise DcbenchError(
                f"cannot use the embedding cache {self.path}: {error}. "
                "Delete the file, or set DCBENCH_CACHE_DIR to a folder that you can write to."
            ) from error


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
