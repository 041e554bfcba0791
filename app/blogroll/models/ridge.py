"""Ridge regression from features, sparse or dense, to many targets at once."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, hstack

from blogroll.models.arrays import Doubles, Floats
from blogroll.models.conjugate import conjugate_gradients
from blogroll.models.products import cross, dense_dot, sparse_dot

Block: TypeAlias = csr_array | Floats

DIRECT_SIZE = 1500  # up to here, factoring a Gram matrix is cheaper than iterating
TOLERANCE = 1e-2


def fit_ridge(X: Block | list[Block], targets: Floats, regularization: float, steps: int = 20) -> Floats:
    """Return the M, shape (features, targets), that minimises Σ ‖xM − t‖² + λ‖M‖² over rows.

    X: (rows, features), or blocks that stand side by side. A large problem gets at most `steps` iterations.
    """
    if regularization <= 0:
        raise ValueError("ridge regression needs a positive regularization")
    blocks, targets = X if isinstance(X, list) else [X], np.asarray(targets, np.float32)
    sparse, dense = _joined(blocks, len(targets))

    # Most terms occur in one row. Such a feature only absorbs some of its row's error, which is the same as
    # giving that row less weight, so it can stay out of the solve and be recovered from the residual.
    uses = np.bincount(sparse.indices, minlength=sparse.shape[1])
    shared, lone = sparse[:, uses > 1], sparse[:, uses == 1]
    damping = (regularization + lone.power(2).sum(axis=1)).astype(np.float32)[:, None]
    roots = np.sqrt(np.float32(regularization) / damping)
    shared.data *= roots.repeat(np.diff(shared.indptr))
    design, targets = _Design.of(shared, roots * dense), roots * targets
    solved = _solve(design, targets, regularization, steps)

    is_sparse = np.repeat(
        [isinstance(block, csr_array) for block in blocks], [each.shape[1] for each in blocks]
    )
    M, places = np.zeros((len(is_sparse), targets.shape[1]), np.float32), np.flatnonzero(is_sparse)
    M[places[uses > 1]], M[~is_sparse] = design.split(solved)
    if lone.nnz:
        M[places[uses == 1]] = sparse_dot(
            lone.T.tocsr(), (targets - design.times(solved)) / (roots * damping)
        )
    return M


def _joined(blocks: list[Block], rows: int) -> tuple[csr_array, Floats]:
    sparse = [
        csr_array((rows, 0), dtype=np.float32),
        *(each for each in blocks if isinstance(each, csr_array)),
    ]
    dense = [np.zeros((rows, 0)), *(each for each in blocks if not isinstance(each, csr_array))]
    return hstack(sparse, "csr", np.float32), np.hstack(dense, dtype=np.float32)


@dataclass(frozen=True)
class _Design:
    """The matrix X: its sparse columns, then its dense ones."""

    sparse: csr_array
    transposed: csr_array
    dense: Floats

    @classmethod
    def of(cls, sparse: csr_array, dense: Floats) -> "_Design":
        return cls(sparse, sparse.T.tocsr(), dense)

    def split(self, M: Floats) -> list[Floats]:
        return np.split(M, [self.sparse.shape[1]])

    def times(self, M: Floats) -> Floats:
        of_sparse, of_dense = self.split(M)
        return sparse_dot(self.sparse, of_sparse, dense_dot(self.dense, of_dense))

    def transposed_times(self, T: Floats) -> Floats:
        product = np.zeros((self.sparse.shape[1] + self.dense.shape[1], T.shape[1]), np.float32)
        of_sparse, of_dense = self.split(product)
        sparse_dot(self.transposed, T, of_sparse)
        of_dense[:] = cross(self.dense, T)
        return product


def _solve(X: _Design, targets: Floats, regularization: float, steps: int) -> Floats:
    rows, features = len(targets), X.sparse.shape[1] + X.dense.shape[1]
    if not rows or not features:
        return np.zeros((features, targets.shape[1]), np.float32)
    if rows <= min(features, DIRECT_SIZE):
        kernel = (X.sparse.astype(np.float64) @ X.transposed).toarray() + cross(X.dense.T, X.dense.T)
        return X.transposed_times(_solve_directly(kernel, regularization, targets))
    if features <= DIRECT_SIZE:
        transposed = X.transposed.astype(np.float64)
        mixed = transposed @ X.dense
        gram = np.block([[(transposed @ X.sparse).toarray(), mixed], [mixed.T, cross(X.dense, X.dense)]])
        return _solve_directly(gram, regularization, X.transposed_times(targets))
    return _solve_iteratively(X, targets, regularization, steps)


def _solve_directly(gram: Doubles, regularization: float, B: Floats) -> Floats:
    # Single-precision products can leave a singular Gram matrix slightly indefinite.
    ridge = max(regularization, 1e-6 * np.abs(gram).sum(axis=0).max(initial=0))
    return np.ascontiguousarray(cho_solve(cho_factor(gram + ridge * np.eye(len(gram))), B), np.float32)


def _solve_iteratively(X: _Design, targets: Floats, regularization: float, steps: int) -> Floats:
    """Change variables so that XᵀX + λI has ones on its diagonal, and is the identity among dense columns."""
    values, basis = np.linalg.eigh(cross(X.dense, X.dense))
    lengths = np.concatenate([X.transposed.power(2).sum(axis=1), values.clip(1e-6 * values.max(initial=0))])
    scales = ((lengths + regularization) ** -0.5).astype(np.float32)
    of_sparse, of_dense = X.split(scales)
    whitening = (basis * of_dense).astype(np.float32)
    scaled = csr_array(
        (X.sparse.data * of_sparse[X.sparse.indices], X.sparse.indices, X.sparse.indptr), X.sparse.shape
    )
    Z = _Design.of(scaled, dense_dot(X.dense, whitening))
    penalties = np.float32(regularization) * scales**2
    M = conjugate_gradients(
        lambda M: Z.transposed_times(Z.times(M)), penalties, Z.transposed_times(targets), steps, TOLERANCE
    )
    sparse_rows, dense_rows = X.split(M)
    sparse_rows *= of_sparse[:, None]
    dense_rows[:] = whitening @ dense_rows
    return M
