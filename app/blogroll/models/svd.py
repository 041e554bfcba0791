"""Truncated SVD of a sparse matrix by randomised subspace iteration (Halko, Martinsson and Tropp 2011)."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.models.arrays import Floats
from blogroll.models.products import cross, sparse_dot

OVERSAMPLING = 10


def truncated_svd(A: csr_array, rank: int, seed: int, iterations: int = 3) -> tuple[Floats, Floats, Floats]:
    """Return U (rows, rank), s (rank,) and V (columns, rank) with A ≈ U diag(s) Vᵀ.

    Components past the rank of A are zero, so the shapes never depend on the data.
    """
    transposed = A.T.tocsr()
    V = np.random.default_rng(seed).standard_normal((A.shape[1], rank + OVERSAMPLING), np.float32)
    for _ in range(iterations + 1):
        U, _, _ = _tall_svd(sparse_dot(A, V))
        V, s, rotation = _tall_svd(sparse_dot(transposed, U))
    return U @ rotation[:, :rank], s[:rank], np.ascontiguousarray(V[:, :rank])


def _tall_svd(X: Floats) -> tuple[Floats, Floats, Floats]:
    """Go through the Gram matrix: far quicker than QR, and blind only to values under 1/1000 of the first."""
    values, vectors = np.linalg.eigh(cross(X, X))
    values, vectors = values[::-1], vectors[:, ::-1]
    real = values > 1e-6 * values[0]
    s = np.sqrt(np.where(real, values, 0)).astype(np.float32)
    rotation = (vectors * real).astype(np.float32)
    return X @ (rotation / np.where(real, s, 1)), s, rotation
