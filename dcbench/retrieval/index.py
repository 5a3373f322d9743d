"""Exact cosine search over the questions that come earlier in a chain."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dcbench.retrieval.vectors import Vectors

_FIRST_CANDIDATES = 16
_TIE_DECIMALS = 6
# More than float32 summation and rounding can move a similarity.
_NOISE = 1e-4
_BLOCK_ROWS = 256


class Index:
    def __init__(self, vectors: Vectors) -> None:
        """`vectors` are unit rows, in chain order."""
        self.vectors = np.ascontiguousarray(vectors, dtype=np.float32)

    def ranked(self, query_vector: Vectors, before: int) -> Iterator[tuple[int, float]]:
        """Positions below `before` with their similarity: most similar first, ties to the earlier.

        faiss's sums depend on a row's place and on the processor, so it only proposes candidates.
        They are scored again in float64, and given out once no row outside them can come first.
        """
        earlier = self.vectors[: max(before, 0)]
        query = np.ascontiguousarray(query_vector, dtype=np.float32)
        count, given = _FIRST_CANDIDATES, 0
        while given < len(earlier):
            count = min(count, len(earlier))
            positions, lowest = _nearest(earlier, query, count)
            scores = _similarities(earlier, query, positions)
            settled = count if count == len(earlier) else int((scores > lowest + _NOISE).sum())
            for candidate in np.lexsort((positions, -scores))[given:settled]:
                yield int(positions[candidate]), float(scores[candidate])
            count, given = count * 8, max(given, settled)


def _nearest(rows: Vectors, query: Vectors, count: int) -> tuple[NDArray[np.int64], float]:
    import faiss

    faiss.omp_set_num_threads(1)  # OpenMP keeps this setting for each calling thread
    scores, positions = faiss.knn(query[None], rows, count, metric=faiss.METRIC_INNER_PRODUCT)
    return positions[0], float(scores[0, -1])


def _similarities(rows: Vectors, query: Vectors, positions: NDArray[np.int64]) -> NDArray[np.float64]:
    exact = query.astype(np.float64)
    blocks = [
        (rows[positions[start : start + _BLOCK_ROWS]] * exact).sum(axis=1)
        for start in range(0, len(positions), _BLOCK_ROWS)
    ]
    scores: NDArray[np.float64] = np.concatenate(blocks).round(_TIE_DECIMALS)
    return scores + 0.0  # turns -0.0 into 0.0
