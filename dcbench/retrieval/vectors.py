"""The one form that vectors take here: float32 rows of length 1."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vectors = NDArray[np.float32]


def unit_rows(vectors: ArrayLike) -> Vectors:
    """Scale the last axis to length 1. ValueError if a vector has no direction."""
    exact = np.asarray(vectors, dtype=np.float64)
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(exact, axis=-1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("a vector is all zeros or holds something other than finite numbers")
    unit: Vectors = (exact / lengths).astype(np.float32)
    return unit
