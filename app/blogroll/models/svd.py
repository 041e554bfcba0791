"""Truncated SVD of a sparse matrix by randomised subspace iteration (Halko, Martinsson and Tropp 2011)."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.models.arrays import Floats
from blogroll.models.products import cross, dense_dot, sparse_dot

OVERSAMPLING = 16


def truncated_svd(A: csr_array, rank: int, seed: int, iterations: int = 3) -> tuple[Floats, Floats, Floats]:
    """Return U (rows, rank), s (rank,) and V (columns, rank) with A ≈ U diag(s) Vᵀ.

    Components past the rank of A are zero, so the shapes never depend on the data.
    """
    # Empty rows and columns, often the most, would only slow the dense algebra.
    rows, columns = np.diff(A.indptr) > 0, np.bincount(A.indices, minlength=A.shape[1]) > 0
    A = A[rows][:, columns]
    transposed = A.T.tocsr()
    V = np.random.default_rng(seed).standard_normal((A.shape[1], rank + OVERSAMPLING), np.float32)
    for _ in range(iterations + 1):
        U, _, _ = _tall_svd(sparse_dot(A, V))
        V, s, rotation = _tall_svd(sparse_dot(transposed, U))
    left, right = np.zeros((len(rows), rank), np.float32), np.zeros((len(columns), rank), np.float32)
    left[rows], right[columns] = dense_dot(U, rotation[:, :rank]), V[:, :rank]
    return left, s[:rank], right


def _tall_svd(X: Floats) -> tuple[Floats, Floats, Floats]:
    """Go through the Gram matrix: far quicker than QR, and blind only to values under 1/1000 of the first."""
    values, vectors = np.linalg.eigh(cross(X, X))
    values, vectors = values[::-1], vectors[:, ::-1]
    real = values > 1e-6 * values[0]
    s = np.sqrt(np.where(real, values, 0)).astype(np.float32)
    rotation = (vectors * real).astype(np.float32)
    return dense_dot(X, rotation / np.where(real, s, 1)), s, rotation
