"""Inductive matrix completion (IMC), alone or on the residual of MC, which makes it BIMC (Shin et al. 2015).

Minimises Σ w (A − UVᵀ − XWHᵀYᵀ)² + λ(‖W‖² + ‖H‖²) over W and H, with the weights w of MC. The residual is
dense, but it is a sparse matrix plus a low-rank one, and only its products with features are ever formed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.models.arrays import Doubles, Floats
from blogroll.models.cluster import LOCAL, Cluster
from blogroll.models.conjugate import conjugate_gradients
from blogroll.models.products import cross, dense_dot, edge_dots, sparse_dot
from blogroll.models.threads import without_blas_threads

Factors = tuple[Floats, Floats]

TOLERANCE = 1e-3


@dataclass(frozen=True)
class ImcConfig:
    rank: int = 32
    confidence: float = 10.0
    regularization: float = 10.0
    alternations: int = 2
    steps: int = 3  # of conjugate gradients, for each of W and H in each alternation

    def __post_init__(self) -> None:
        if min(self.rank, self.confidence, self.alternations, self.steps) < 1 or self.regularization <= 0:
            raise ValueError(f"out of range: {self}")


@without_blas_threads()
def fit_imc(
    A: csr_array,
    X: Floats,
    Y: Floats,
    config: ImcConfig,
    offset: Factors | None = None,
    cluster: Cluster = LOCAL,
) -> Factors:
    """Return W (user features, rank) and H (blog features, rank). `offset` is MC's (U, V).

    The start is the closed form of the unweighted problem, so the fit needs no seed.
    """
    users, blogs = _sides(A, X, Y, config, offset, cluster)
    left, right = users.whitening(), blogs.whitening()
    whitened = left.T @ users.pull(Y, np.eye(Y.shape[1], dtype=np.float32)) @ right
    W, H = _factor(whitened, config.rank)
    W, H = _factor(left @ W @ H.T @ right.T, config.rank)
    W[:] = 0  # weights change the scale of the solution, which the first step then finds
    for _ in range(config.alternations):
        W = users.improve(W, H, blogs)
        H = blogs.improve(H, W, users)
        # The same product with the least penalty, which alternating alone reaches very slowly.
        W, H = _factor(W.astype(np.float64) @ H.T, config.rank)
    return W, H


@dataclass(frozen=True)
class _Shard:
    """A run of rows, and its terms of the two sums over follows."""

    follows: csr_array  # c − (c − 1) u·v on each follow: the weighted residual is this, less UVᵀ
    X: Floats

    @classmethod
    def of(cls, follows: csr_array, X: Floats, rows: slice) -> "_Shard":
        return cls(follows if len(X[rows]) == len(X) else follows[rows], X[rows])

    def pull(self, Q: Floats) -> Doubles:
        return cross(self.X, sparse_dot(self.follows, Q))

    def curvature(self, Q: Floats, W: Floats) -> Doubles:
        A = self.follows
        scores = csr_array((edge_dots(A, dense_dot(self.X, W), Q), A.indices, A.indptr), A.shape)
        return cross(self.X, sparse_dot(scores, Q))


@dataclass(frozen=True)
class _Side:
    """The problem as W sees it. H sees the same with everything transposed."""

    cluster: Cluster
    shards: list[object]
    X: Floats
    gram: Doubles  # XᵀX
    low_rank: Doubles  # XᵀUVᵀY
    config: ImcConfig

    def total(self, term: Callable[..., Doubles], *arguments: Floats) -> Doubles:
        shared = [self.cluster.share(argument) for argument in arguments]
        return np.sum(self.cluster.map(term, [(shard, *shared) for shard in self.shards]), axis=0)

    def whitening(self) -> Doubles:
        values, basis = np.linalg.eigh(self.gram)
        return basis / np.sqrt(values.clip(0) + 1e-4 * values.max(initial=0) + 1e-12)

    def pull(self, Q: Floats, H: Floats) -> Doubles:
        """Return Xᵀ(w ∘ (A − UVᵀ))Q, for Q = YH."""
        return self.total(_Shard.pull, Q) - self.low_rank @ H

    def curvature(self, W: Floats, Q: Floats, QtQ: Doubles) -> Doubles:
        """Return Xᵀ(w ∘ XWQᵀ)Q."""
        image = self.gram @ W @ QtQ
        if self.config.confidence > 1 and W.any():
            image += (self.config.confidence - 1) * self.total(_Shard.curvature, Q, W)
        return image

    def improve(self, W: Floats, H: Floats, other: "_Side") -> Floats:
        """Take a few steps on W, in variables for which the unweighted problem is the identity."""
        Q, QtQ, lam = dense_dot(other.X, H), H.T @ other.gram @ H, self.config.regularization
        (left_values, left), (right_values, right) = np.linalg.eigh(self.gram), np.linalg.eigh(QtQ)
        scales = (np.outer(left_values.clip(0), right_values.clip(0)) + lam) ** -0.5

        def to_weights(column: Floats) -> Floats:
            return (left @ (scales * column.reshape(W.shape)) @ right.T).astype(np.float32)

        def to_column(slope: Doubles) -> Floats:
            return (scales * (left.T @ slope @ right)).astype(np.float32).reshape(-1, 1)

        change = conjugate_gradients(
            lambda column: to_column(self.curvature(to_weights(column), Q, QtQ)),
            (lam * scales**2).astype(np.float32).ravel(),
            to_column(self.pull(Q, H) - self.curvature(W, Q, QtQ) - lam * W),
            self.config.steps,
            TOLERANCE,
        )
        return W + to_weights(change)


def _sides(
    A: csr_array, X: Floats, Y: Floats, config: ImcConfig, offset: Factors | None, cluster: Cluster
) -> tuple[_Side, _Side]:
    def side(follows: csr_array, X: Floats, low_rank: Doubles) -> _Side:
        shards = [cluster.share(_Shard.of(follows, X, rows)) for rows in cluster.cut(follows.indptr)]
        return _Side(cluster, shards, X, cross(X, X), low_rank, config)

    U, V = offset or (X[:, :0], Y[:, :0])
    c = np.float32(config.confidence)
    follows = csr_array((c - (c - 1) * edge_dots(A, U, V), A.indices, A.indptr), A.shape)
    low_rank = cross(X, U) @ cross(V, Y)
    return side(follows, X, low_rank), side(follows.T.tocsr(), Y, low_rank.T)


def _factor(Z: Doubles, rank: int) -> Factors:
    """Split the best approximation of Z evenly into two factors, padded with zeros to `rank` columns."""
    left, values, right = np.linalg.svd(Z, full_matrices=False)
    roots = np.sqrt(values)[:, None] * np.eye(len(values), rank)
    return (left @ roots).astype(np.float32), (right.T @ roots).astype(np.float32)
