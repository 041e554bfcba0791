"""The least-squares problem of one row of weighted MC, compiled.

The caller changes basis so that VᵀV + λI is the identity. With Z the rows of V that a user follows, what is
left is (I + (c − 1) ZᵀZ) x = c Zᵀ1, and a step of conjugate gradients costs O(follows × rank), not O(rank²).
"""

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats, Keys, Offsets
from blogroll.models.simd import add_scaled, dot

TOLERANCE = 1e-4  # of the residual, relative to the solution


@njit(cache=True, nogil=True, fastmath=True)
def solve_rows(indptr: Offsets, indices: Keys, V: Floats, U: Floats, confidence: float, steps: int) -> None:
    """Improve a block of rows U in place. Blocks are independent: any thread or machine can take one."""
    scratch = np.empty((3, V.shape[1]), np.float32)
    pull = np.zeros(V.shape[1], np.float32)
    for row in range(len(U)):
        solve_row(V, indices[indptr[row] : indptr[row + 1]], U[row], pull, confidence, steps, scratch)


@njit(cache=True, nogil=True, fastmath=True)
def solve_row(
    V: Floats, followed: Keys, x: Floats, pull: Floats, confidence: float, steps: int, scratch: Floats
) -> None:
    """Move x toward the solution, with `pull` added to the right-hand side."""
    c, extra = np.float32(confidence), np.float32(confidence - 1)
    residual, direction, image = scratch[0], scratch[1], scratch[2]
    for k in range(len(x)):
        residual[k] = pull[k] - x[k]
    for j in followed:
        add_scaled(residual, c - extra * dot(V[j], x), V[j])
    for k in range(len(x)):
        direction[k] = residual[k]
    error = dot(residual, residual)
    for _ in range(steps):
        if error <= TOLERANCE**2 * dot(x, x) + 1e-30:
            break
        for k in range(len(x)):
            image[k] = direction[k]
        for j in followed:
            add_scaled(image, extra * dot(V[j], direction), V[j])
        step = error / dot(direction, image)
        add_scaled(x, step, direction)
        add_scaled(residual, -step, image)
        previous, error = error, dot(residual, residual)
        for k in range(len(x)):
            direction[k] = residual[k] + error / previous * direction[k]


@njit(cache=True, nogil=True, fastmath=True)
def solve_alone(
    V: Floats, diagonal: Floats, followed: Keys, pull: Floats, confidence: float, steps: int
) -> Floats:
    """Solve one row from nothing, where VᵀV + λI is `diagonal` instead of the identity."""
    rank = len(diagonal)
    scale = np.empty(rank, np.float32)
    scaled_pull = np.empty(rank, np.float32)
    for k in range(rank):
        scale[k] = 1 / np.sqrt(diagonal[k])
        scaled_pull[k] = pull[k] * scale[k]
    Z = np.empty((len(followed), rank), np.float32)
    every = np.empty(len(followed), np.int32)
    for i, j in enumerate(followed):
        every[i] = i
        for k in range(rank):
            Z[i, k] = V[j, k] * scale[k]
    x = np.zeros(rank, np.float32)
    solve_row(Z, every, x, scaled_pull, confidence, steps, np.empty((3, rank), np.float32))
    for k in range(rank):
        x[k] *= scale[k]
    return x
