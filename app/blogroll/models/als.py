"""Weighted matrix completion (MC) by alternating least squares.

Minimises Σ w (A − UVᵀ)² + λ(‖U‖² + ‖V‖²), where A is 1 and w is c on follows, and A is 0 and w is 1 elsewhere
(Hu, Koren and Volinsky 2008). Only the pattern of A is read, never its values.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.models.als_kernel import solve_alone, solve_rows
from blogroll.models.arrays import Floats, Keys
from blogroll.models.products import cross, csr_parts, edge_dots
from blogroll.models.threads import map_blocks, sparse_blocks

SWEEP_STEPS = 2
FOLD_IN_STEPS = 24


@dataclass(frozen=True)
class McConfig:
    rank: int = 64
    confidence: float = 10.0
    regularization: float = 10.0
    sweeps: int = 8

    def __post_init__(self) -> None:
        if not (self.rank >= 1 and self.confidence >= 1 and self.regularization > 0 and self.sweeps >= 1):
            raise ValueError(f"out of range: {self}")


def fit_mc(
    A: csr_array,
    config: McConfig,
    seed: int,
    start: tuple[Floats, Floats] | None = None,
    on_sweep: Callable[[int], None] | None = None,
) -> tuple[Floats, Floats]:
    """Return U (users, rank) and V (blogs, rank), with VᵀV diagonal and descending."""
    if start is None:
        U = np.zeros((A.shape[0], config.rank), np.float32)
        V = np.random.default_rng(seed).standard_normal((A.shape[1], config.rank), np.float32)
        V *= np.sqrt(np.bincount(A.indices, minlength=A.shape[1]) / max(A.nnz, 1) * 10)[:, None]
    else:
        U, V = start
    transposed = A.T.tocsr()
    for sweep in range(config.sweeps):
        U, V = _half_sweep(A, U, V, config)
        V, U = _half_sweep(transposed, V, U, config)
        if on_sweep:
            on_sweep(sweep + 1)
    rotation = np.linalg.eigh(cross(V, V))[1][:, ::-1].astype(np.float32)
    return U @ rotation, V @ rotation


def _half_sweep(A: csr_array, U: Floats, V: Floats, config: McConfig) -> tuple[Floats, Floats]:
    values, basis = np.linalg.eigh(cross(V, V))
    scale = np.sqrt(values.clip(0) + config.regularization)
    U, V = U @ (basis * scale).astype(np.float32), V @ (basis / scale).astype(np.float32)
    indptr, indices = csr_parts(A)
    U[np.diff(indptr) == 0] = 0
    c = float(config.confidence)
    map_blocks(
        lambda rows: solve_rows(indptr[rows.start :], indices, V, U[rows], c, SWEEP_STEPS),
        sparse_blocks(indptr),
    )
    U /= scale.astype(np.float32)
    V *= scale.astype(np.float32)
    return U, V


def gram_diagonal(V: Floats) -> Floats:
    """Return the diagonal of VᵀV, which is all of it for the V of `fit_mc`."""
    return np.einsum("ij,ij->j", V, V, dtype=np.float64).astype(np.float32)


def fold_in(
    V: Floats,
    gram: Floats,
    followed: Keys,
    confidence: float,
    regularization: float,
    prior: Floats | None = None,
    strength: float = 0.0,
) -> Floats:
    """Return one user's factors u, shape (rank,), with the blog factors held fixed.

    V: from `fit_mc`. gram: its `gram_diagonal`. followed: distinct rows of V.
    A prior adds strength × ‖u − prior‖² to the loss, so `strength` competes with gram + regularization.
    """
    if len(followed) and not 0 <= followed.min() <= followed.max() < len(V):
        raise IndexError("a followed blog has no factors")
    if prior is None:
        prior, strength = np.zeros_like(gram), 0.0
    diagonal = gram + np.float32(regularization + strength)
    return solve_alone(V, diagonal, followed, prior * np.float32(strength), float(confidence), FOLD_IN_STEPS)


def weighted_error(A: csr_array, U: Floats, V: Floats, confidence: float) -> float:
    """Return Σ w (A − UVᵀ)² over all cells, without forming them."""
    scores = edge_dots(A, U, V).astype(np.float64)
    return float(np.vdot(cross(U, U), cross(V, V)) + np.sum(confidence * (1 - scores) ** 2 - scores**2))


def mc_loss(A: csr_array, U: Floats, V: Floats, config: McConfig) -> float:
    penalty = float(gram_diagonal(U).sum() + gram_diagonal(V).sum())
    return weighted_error(A, U, V, config.confidence) + config.regularization * penalty
