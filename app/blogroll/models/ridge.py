"""Ridge regression from features, sparse or dense, to many targets at once."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, diags_array, hstack

from blogroll.models.arrays import Doubles, Floats, Mask
from blogroll.models.conjugate import Operator, conjugate_gradients
from blogroll.models.products import cross, sparse_dot

Block: TypeAlias = csr_array | Floats

DIRECT_SIZE = 1500  # up to here, factoring a Gram matrix is cheaper than iterating
TOLERANCE = 1e-2


def fit_ridge(
    X: Block | list[Block],
    targets: Floats,
    regularization: float,
    steps: int = 20,
) -> Floats:
    """Return the M, shape (features, targets), that minimises Σ ‖xM − t‖² + λ‖M‖² over rows.

    X: (rows, features), or blocks that stand side by side. A large problem gets at most `steps` iterations.
    """
    if regularization <= 0:
        raise ValueError("ridge regression needs a positive regularization")
    blocks = _as_blocks(X)
    targets = np.asarray(targets, np.float32)

    # Most terms occur in one row. Such a feature only absorbs some of its row's error, which is the same as
    # giving that row less weight, so it can stay out of the solve and be recovered from the residual.
    shared = [_shared_columns(block) for block in blocks]
    if all(columns.all() for columns in shared):
        return _solve(blocks, targets, regularization, steps)
    common = [block[:, columns] for block, columns in zip(blocks, shared, strict=True)]
    lone = hstack([csr_array(b[:, ~columns]) for b, columns in zip(blocks, shared, strict=True)], "csr")
    damping = (regularization + lone.multiply(lone).sum(axis=1)).astype(np.float32)
    roots = np.sqrt(np.float32(regularization) / damping)
    damped = [diags_array(roots, format="csr") @ block for block in common]
    solved, is_shared = (
        _solve(damped, roots[:, None] * targets, regularization, steps),
        np.concatenate(shared),
    )
    M = np.empty((len(is_shared), targets.shape[1]), np.float32)
    M[is_shared] = solved
    M[~is_shared] = sparse_dot(lone.T.tocsr(), (targets - apply_ridge(common, solved)) / damping[:, None])
    return M


def _shared_columns(block: Block) -> Mask:
    if isinstance(block, np.ndarray):
        return np.ones(block.shape[1], bool)
    return np.bincount(block.indices, minlength=block.shape[1]) > 1


def _solve(blocks: list[Block], targets: Floats, regularization: float, steps: int) -> Floats:
    rows, features = len(targets), sum(block.shape[1] for block in blocks)
    if not rows or not features:
        return np.zeros((features, targets.shape[1]), np.float32)

    transposed = [block.T if isinstance(block, np.ndarray) else block.T.tocsr() for block in blocks]

    def gather(T: Floats) -> Floats:
        return np.vstack([_dot(block, T) for block in transposed])

    if rows <= min(features, DIRECT_SIZE):
        kernel = sum(_gram(block, block) for block in transposed)
        return gather(_inverse(np.asarray(kernel), regularization)(targets))
    if features <= DIRECT_SIZE:
        gram = np.block([[_gram(left, right) for right in blocks] for left in blocks])
        return _inverse(gram, regularization)(gather(targets))

    inverses = [_rough_inverse(block, regularization) for block in blocks]
    return conjugate_gradients(
        lambda M: gather(apply_ridge(blocks, M)) + np.float32(regularization) * M,
        lambda M: np.vstack([invert(part) for invert, part in zip(inverses, _split(M, blocks), strict=True)]),
        gather(targets),
        steps,
        TOLERANCE,
    )


def apply_ridge(X: Block | list[Block], M: Floats) -> Floats:
    """Return XM."""
    blocks = _as_blocks(X)
    products = (_dot(block, part) for block, part in zip(blocks, _split(M, blocks), strict=True))
    total = next(products)
    for product in products:
        total += product
    return total


def _as_blocks(X: Block | list[Block]) -> list[Block]:
    return [block.astype(np.float32, copy=False) for block in (X if isinstance(X, list) else [X])]


def _split(M: Floats, blocks: Sequence[Block]) -> list[Floats]:
    return np.split(M, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=np.int64))


def _dot(block: Block, M: Floats) -> Floats:
    return block @ M if isinstance(block, np.ndarray) else sparse_dot(block, M)


def _gram(left: Block, right: Block) -> Doubles:
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return cross(left, right)
    product = left.T.astype(np.float64) @ right
    return product if isinstance(product, np.ndarray) else product.toarray()


def _inverse(gram: Doubles, regularization: float) -> Operator:
    # Single-precision products can leave a singular Gram matrix slightly indefinite.
    ridge = max(regularization, 1e-6 * np.abs(gram).sum(axis=0).max(initial=0))
    factor = cho_factor(gram + ridge * np.eye(len(gram)))
    return lambda B: np.ascontiguousarray(cho_solve(factor, B), np.float32)


def _rough_inverse(block: Block, regularization: float) -> Operator:
    """Approximate (XᵀX + λI)⁻¹: exactly for a dense block, by the diagonal for a sparse one."""
    if isinstance(block, np.ndarray):
        return _inverse(cross(block, block), regularization)
    diagonal = np.bincount(block.indices, block.data**2, block.shape[1]) + regularization
    scale = (1 / diagonal).astype(np.float32)[:, None]
    return lambda B: scale * B
