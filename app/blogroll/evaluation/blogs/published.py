"""The methods that Shin et al. (2015) compare: plain matrices in, scores out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, Mask
from blogroll.models.als import McConfig, fit_mc
from blogroll.models.imc import Factors, ImcConfig, fit_imc
from blogroll.models.products import cross, sparse_dot
from blogroll.models.svd import truncated_svd

LOW_RANK, HIGH_RANK = 10, 100
REGULARIZATION = 0.1
SWEEPS = 15
KATZ_DAMPING, KATZ_LONGEST = 1e-6, 3

Scores = Callable[[Keys], Floats]  # from users to a row of scores over all blogs for each


@dataclass(frozen=True)
class Matrices:
    """A has no entries for new users and blogs. They must not be fitted as if they followed nothing."""

    A: csr_array
    X: Floats
    Y: Floats
    new_users: Mask
    new_blogs: Mask
    seed: int

    def known_features(self) -> Factors:
        return self.X * ~self.new_users[:, None], self.Y * ~self.new_blogs[:, None]


def popularity(data: Matrices) -> Scores:
    followers = data.A.sum(axis=0).astype(np.float32)
    return lambda users: np.tile(followers, (len(users), 1))


def svd(data: Matrices) -> Scores:
    U, s, V = truncated_svd(data.A, LOW_RANK, data.seed, iterations=7)
    return _product((U * s, V))


def mc(data: Matrices, rank: int = LOW_RANK) -> Scores:
    return _product(complete(data, rank))


def imc(data: Matrices, rank: int = HIGH_RANK) -> Scores:
    return _product(induce(data, rank))


def bimc(data: Matrices, rank: int = HIGH_RANK) -> Scores:
    completed = complete(data, LOW_RANK)
    return _product(completed, induce(data, rank, completed))


def converse_bimc(data: Matrices, rank: int = HIGH_RANK) -> Scores:
    """IMC first, then MC on its residual A − PQᵀ."""
    induced = induce(data, rank)
    P, Q = induced[0] * ~data.new_users[:, None], induced[1] * ~data.new_blogs[:, None]
    transposed, V = data.A.T.tocsr(), _start(data, LOW_RANK)
    for _ in range(2 * SWEEPS):  # the residual has a flat spectrum, on which alternation is slow
        U = _solve(sparse_dot(data.A, V) - P @ (Q.T @ V), V)
        V = _solve(sparse_dot(transposed, U) - Q @ (P.T @ U), U)
    return _product((U, V), induced)


def cmc(data: Matrices, rank: int = HIGH_RANK) -> Scores:
    """Fit A ≈ UVᵀ, X ≈ UPᵀ and Y ≈ VQᵀ together, by alternating least squares (Singh and Gordon 2008)."""
    X, Y = data.known_features()
    transposed, V = data.A.T.tocsr(), _start(data, rank)
    P = np.zeros((X.shape[1], rank), np.float32)
    for _ in range(SWEEPS):
        U = _solve(sparse_dot(data.A, V) + X @ P, V, P)
        P, Q = _solve(X.T @ U, U), _solve(Y.T @ V, V)
        V = _solve(sparse_dot(transposed, U) + Y @ Q, U, Q)
    # A newcomer's follows are unknown and not absent, so their features alone place them.
    U[data.new_users] = _solve(data.X[data.new_users] @ P, P)
    V[data.new_blogs] = _solve(data.Y[data.new_blogs] @ Q, Q)
    return _product((U, V))


def katz(data: Matrices, damping: float = KATZ_DAMPING, longest: int = KATZ_LONGEST) -> Scores:
    """Sum βⁿCⁿ over lengths n, for C = [[XXᵀ, A], [Aᵀ, YYᵀ]]. At the paper's β, a few suffice."""
    A, transposed, X, Y = data.A, data.A.T.tocsr(), data.X, data.Y

    def scores(users: Keys) -> Floats:
        at_users, at_blogs = X @ X[users].T, A[users].T.toarray()
        total = at_blogs.astype(np.float64)
        for length in range(2, longest + 1):
            reached = sparse_dot(transposed, at_users) + Y @ (Y.T @ at_blogs)
            if length < longest:
                at_users = sparse_dot(A, at_blogs) + X @ (X.T @ at_users)
            at_blogs = reached
            total += damping ** (length - 1) * at_blogs
        return (damping * total.T).astype(np.float32, order="C")

    return scores


def complete(data: Matrices, rank: int) -> Factors:
    """Return MC's U and V."""
    return fit_mc(data.A, McConfig(rank, 1, REGULARIZATION, SWEEPS), data.seed)


def induce(data: Matrices, rank: int, offset: Factors | None = None) -> Factors:
    """Return IMC's XW and YH."""
    W, H = fit_imc(data.A, *data.known_features(), ImcConfig(rank, 1, REGULARIZATION), offset)
    return data.X @ W, data.Y @ H


def _product(*models: Factors) -> Scores:
    U, V = map(np.hstack, zip(*models, strict=True))
    return lambda users: U[users] @ V.T


def _start(data: Matrices, rank: int) -> Floats:
    noise = np.random.default_rng(data.seed).standard_normal((data.A.shape[1], rank), np.float32)
    return noise * np.float32(0.1) * ~data.new_blogs[:, None]


def _solve(products: Floats, *fixed: Floats) -> Floats:
    """Return the ridge solution for rows whose targets, times the `fixed` factors, sum to `products`."""
    gram = sum(cross(factors, factors) for factors in fixed) + REGULARIZATION * np.eye(products.shape[1])
    return products @ np.linalg.inv(gram).astype(np.float32)
