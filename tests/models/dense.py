"""Slow, plain twins of the solvers, written straight from the formulas."""

import numpy as np
from scipy.sparse import csr_array


def random_follows(users, blogs, density, seed):
    return csr_array((np.random.default_rng(seed).random((users, blogs)) < density).astype(np.float32))


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def weights(A, confidence):
    return 1 + (confidence - 1) * A.toarray().astype(np.float64)


def weighted_error(A, prediction, confidence):
    return np.sum(weights(A, confidence) * (A.toarray() - prediction) ** 2)


def solve_rows(targets, cell_weights, V, regularization):
    """Return the U that minimises Σ w (targets − UVᵀ)² + λ‖U‖²."""
    V = V.astype(np.float64)
    ridge = regularization * np.eye(V.shape[1])
    rows = zip(targets, cell_weights, strict=True)
    return np.array([np.linalg.solve((V.T * w) @ V + ridge, V.T @ (w * row)) for row, w in rows])


def alternate(A, V, config):
    """Weighted ALS with exact solves, from blog factors V."""
    targets, w = A.toarray(), weights(A, config.confidence)
    for _ in range(config.sweeps):
        U = solve_rows(targets, w, V, config.regularization)
        V = solve_rows(targets.T, w.T, U, config.regularization)
    return U, V
