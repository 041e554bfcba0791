"""Weighted matrix completion (MC) by alternating least squares.

Minimises Σ w (A − UVᵀ)² + λ(‖U‖² + ‖V‖²), where A is 1 and w is c on follows, and A is 0 and w is 1 elsewhere
(Hu, Koren and Volinsky 2008). Only the pattern of A is read, never its values.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.models.als_kernel import solve_alone, solve_rows
from blogroll.models.arrays import Doubles, Floats, Keys, Offsets
from blogroll.models.cluster import LOCAL, Cluster
from blogroll.models.lanes import padded_zeros
from blogroll.models.products import cross, csr_parts, edge_dots
from blogroll.models.threads import map_blocks, row_blocks, sparse_blocks, without_blas_threads

STEPS = 3
SHORT_ROW = 8  # with so few entries, solving afresh costs less than rotating the last solution
STRIDE = 1.4  # overshooting each solution (over-relaxation) saves about a third of the sweeps


@dataclass(frozen=True)
class McConfig:
    rank: int = 64
    confidence: float = 10.0
    regularization: float = 10.0
    sweeps: int = 8

    def __post_init__(self) -> None:
        if not (self.rank >= 1 and self.confidence >= 1 and self.regularization > 0 and self.sweeps >= 1):
            raise ValueError(f"out of range: {self}")


@without_blas_threads()
def fit_mc(A: csr_array, config: McConfig, seed: int, cluster: Cluster = LOCAL) -> tuple[Floats, Floats]:
    """Return U (users, rank) and V (blogs, rank), with VᵀV diagonal and descending."""
    users, blogs = _sides(A, config.rank, cluster)
    # Blogs start in proportion to their followers, roughly as they will end.
    lengths = np.sqrt(np.diff(blogs.indptr) * (120 / max(A.nnz, 1)), dtype=np.float32)
    np.random.default_rng(seed).random(out=blogs.padded, dtype=np.float32)
    blogs.padded -= 0.5
    blogs.padded *= lengths[:, None]
    blogs.padded[:, config.rank :] = 0
    blogs.started = True
    gram, scale = cross(blogs.factors, blogs.factors), np.ones(config.rank)
    for sweep in range(1, config.sweeps + 1):
        stride = STRIDE if 1 < sweep < config.sweeps else 1.0
        gram, scale = _half_sweep(users, blogs, gram, scale, config, stride, cluster)
        gram, scale = _half_sweep(blogs, users, gram, scale, config, stride, cluster)
    basis = np.linalg.eigh(gram / np.outer(scale, scale))[1][:, ::-1]
    return users.expand(basis * scale[:, None], A.shape[0]), blogs.expand(basis / scale[:, None], A.shape[1])


@dataclass(frozen=True)
class _Shard:
    """The follows of a run of rows."""

    indptr: Offsets
    indices: Keys

    @classmethod
    def of(cls, indptr: Offsets, indices: Keys, rows: slice) -> "_Shard":
        offsets = indptr[rows.start : rows.stop + 1]
        return cls(offsets - offsets[0], indices[offsets[0] : offsets[-1]])

    @property
    def long_rows(self) -> int:
        return int(np.count_nonzero(np.diff(self.indptr) > SHORT_ROW))


class _Side:
    """The users, or the blogs, that have any follows: longest row first, with their factors."""

    def __init__(self, keys: Keys, A: csr_array, rank: int, cluster: Cluster) -> None:
        self.keys = keys
        self.indptr, indices = csr_parts(A)
        self.long_rows = _Shard(self.indptr, indices).long_rows
        self.runs = cluster.cut(self.indptr)
        self.shards = [cluster.share(_Shard.of(self.indptr, indices, rows)) for rows in self.runs]
        self.padded = padded_zeros(len(keys), rank)
        self.factors = self.padded[:, :rank]
        self.started = False  # until then its factors are zero

    def transform(self, matrix: Doubles, count: int) -> None:
        single = matrix.astype(np.float32)
        map_blocks(lambda rows: np.copyto(self.factors[rows], self.factors[rows] @ single), row_blocks(count))

    def expand(self, matrix: Doubles, count: int) -> Floats:
        """Return the transformed factors by key, with zeros for the rows that were left out."""
        factors, single = np.zeros((count, len(matrix)), np.float32), matrix.astype(np.float32)

        def place(rows: slice) -> None:
            factors[self.keys[rows]] = self.factors[rows] @ single

        map_blocks(place, row_blocks(len(self.keys)))
        return factors


def _sides(A: csr_array, rank: int, cluster: Cluster) -> tuple[_Side, _Side]:
    def longest_first(lengths: Keys) -> Keys:
        return np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].astype(np.int32)

    pattern = csr_array((np.ones(A.nnz, bool), A.indices, A.indptr), A.shape)
    users = longest_first(np.diff(A.indptr))
    by_blog = pattern[users].T.tocsr()
    blogs = longest_first(np.diff(by_blog.indptr))
    by_blog = by_blog[blogs]
    return _Side(users, by_blog.T.tocsr(), rank, cluster), _Side(blogs, by_blog, rank, cluster)


def _half_sweep(
    free: _Side,
    fixed: _Side,
    gram: Doubles,
    scale: Doubles,
    config: McConfig,
    stride: float,
    cluster: Cluster,
) -> tuple[Doubles, Doubles]:
    """Solve for one side, and return the `gram` and `scale` for solving the other.

    gram: of the fixed side's stored factors. The true factors are fixed / scale and free × scale.
    """
    values, basis = np.linalg.eigh(gram / np.outer(scale, scale))
    values = values.clip(0)
    whitening = np.sqrt(values + config.regularization)
    fixed.transform(basis / whitening / scale[:, None], len(fixed.keys))
    if free.started:
        free.transform(basis * whitening * scale[:, None], free.long_rows)
    free.started = True

    V, starts = cluster.share(fixed.padded), [free.padded[rows] for rows in free.runs]
    calls = [(shard, U, V, config, stride) for shard, U in zip(free.shards, starts, strict=True)]
    gram = np.zeros_like(gram)
    for U, (solved, part) in zip(starts, cluster.map(_solve_shard, calls), strict=True):
        if solved is not U:
            U[:] = solved
        gram += part
    # Equal lengths on both sides give the same product for less penalty, which sweeps are slow to find.
    return gram, ((gram.diagonal() + 1e-9) / (values / whitening**2 + 1e-9)) ** 0.25


def _solve_shard(
    shard: _Shard, U: Floats, V: Floats, config: McConfig, stride: float
) -> tuple[Floats, Doubles]:
    """Return a shard's padded factors U, improved in place unless they are read-only, and their UᵀU."""
    U = np.require(U, requirements="W")
    factors, long_rows, confidence = U[:, : config.rank], shard.long_rows, float(config.confidence)

    def solve(rows: slice) -> Floats:
        split = min(max(rows.start, long_rows), rows.stop)
        long, short = U[rows.start : split], U[split : rows.stop]
        short[:] = 0
        solve_rows(shard.indptr[rows.start :], shard.indices, V, long, confidence, STEPS, stride)
        solve_rows(shard.indptr[split:], shard.indices, V, short, confidence, SHORT_ROW, 1.0)
        return factors[rows].T @ factors[rows]

    gram = np.zeros((config.rank, config.rank))
    for part in map_blocks(solve, sparse_blocks(shard.indptr)):
        gram += part
    return U, gram


def gram_diagonal(V: Floats) -> Floats:
    """Return the diagonal of VᵀV, which is all of it for the V of `fit_mc`."""
    return np.einsum("ij,ij->j", V, V, dtype=np.float64).astype(np.float32)


def fold_in(V: Floats, gram: Floats, followed: Keys, confidence: float, regularization: float) -> Floats:
    """Return one user's factors u, shape (rank,), with the blog factors held fixed.

    V: from `fit_mc`. gram: its `gram_diagonal`. followed: distinct rows of V.
    """
    return solve_alone(V, gram + np.float32(regularization), followed, float(confidence))


def weighted_error(A: csr_array, U: Floats, V: Floats, confidence: float) -> float:
    """Return Σ w (A − UVᵀ)² over all cells, without forming them."""
    scores = edge_dots(A, U, V).astype(np.float64)
    return float(np.vdot(cross(U, U), cross(V, V)) + np.sum(confidence * (1 - scores) ** 2 - scores**2))


def mc_loss(A: csr_array, U: Floats, V: Floats, config: McConfig) -> float:
    penalty = float(gram_diagonal(U).sum() + gram_diagonal(V).sum())
    return weighted_error(A, U, V, config.confidence) + config.regularization * penalty
