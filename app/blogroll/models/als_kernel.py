"""The least-squares problem of one row of weighted MC, compiled.

The caller changes basis so that VᵀV + λI is the identity. With Z the rows of V that a user follows, what is
left is (I + (c − 1) ZᵀZ) x = c Zᵀ1, and a step of conjugate gradients costs O(follows × rank), not O(rank²).
Rows are padded with zeros to whole lanes.
"""

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats, Keys, Offsets
from blogroll.models.lanes import WIDTH, broadcast, load, multiply_add, prefetch, store, total

# Tolerances bound the residual, relative to the solution.
SWEEP_TOLERANCE = 1e-2
ALONE_TOLERANCE = 1e-3
ALONE_STEPS = 24

# Rows of the scratch matrix.
# Typed, since numba compiles a helper anew for each plain constant that it is given.
SOLUTION, RESIDUAL, DIRECTION, IMAGE = np.arange(4)
LOOKAHEAD = 8  # entries
CACHED_ENTRIES = 512  # a longer row has left the cache before its next step


@njit(cache=True, nogil=True, fastmath=True)
def solve_rows(
    indptr: Offsets, indices: Keys, V: Floats, U: Floats, confidence: float, steps: int, stride: float
) -> None:
    """Move a block of rows U, in place, `stride` times the way to their solutions.

    Blocks are independent: any thread or machine that has V can take one.
    """
    scratch = np.empty((4, V.shape[1]), np.float32)
    for row in range(len(U)):
        for k in range(0, V.shape[1], WIDTH):
            store(scratch, SOLUTION, k, load(U, row, k))
            store(scratch, RESIDUAL, k, broadcast(0))
        _solve(V, indices, indptr[row], indptr[row + 1], scratch, confidence, steps, SWEEP_TOLERANCE)
        for k in range(0, V.shape[1], WIDTH):
            kept = multiply_add(broadcast(1 - stride), load(U, row, k), broadcast(0))
            store(U, row, k, multiply_add(broadcast(stride), load(scratch, SOLUTION, k), kept))


@njit(cache=True, nogil=True, fastmath=True)
def solve_alone(V: Floats, diagonal: Floats, followed: Keys, confidence: float) -> Floats:
    """Solve one row from nothing, where VᵀV + λI is `diagonal`."""
    rank = len(diagonal)
    scratch = np.zeros((4, -(-rank // WIDTH) * WIDTH), np.float32)
    scale = np.empty(rank, np.float32)
    for k in range(rank):
        scale[k] = 1 / np.sqrt(diagonal[k])
    Z = np.zeros((len(followed), scratch.shape[1]), np.float32)
    every = np.empty(len(followed), np.int32)
    for i, j in enumerate(followed):
        if not 0 <= j < len(V):
            raise IndexError("a followed blog has no factors")
        every[i] = i
        for k in range(rank):
            Z[i, k] = V[j, k] * scale[k]
    _solve(Z, every, np.int64(0), len(every), scratch, confidence, np.int64(ALONE_STEPS), ALONE_TOLERANCE)
    for k in range(rank):
        scale[k] *= scratch[SOLUTION, k]
    return scale


@njit(cache=True, nogil=True, fastmath=True, _nrt=False)
def _solve(
    V: Floats, indices: Keys, start: int, stop: int, scratch: Floats, c: float, steps: int, tolerance: float
) -> None:
    """Move SOLUTION toward the answer. RESIDUAL must come in as zero."""
    _combine(scratch, RESIDUAL, RESIDUAL, -1.0, SOLUTION)
    _accumulate(V, indices, start, stop, scratch, RESIDUAL, c, 1 - c, SOLUTION, np.True_)
    error = _combine(scratch, DIRECTION, RESIDUAL, 0.0, RESIDUAL)
    size = 0.0
    for _ in range(steps):
        if error <= tolerance**2 * size + 1e-30:
            break
        length = _combine(scratch, IMAGE, DIRECTION, 0.0, DIRECTION)
        squares = _accumulate(V, indices, start, stop, scratch, IMAGE, 0.0, c - 1, DIRECTION, np.False_)
        step = error / (length + (c - 1) * squares)
        size = _combine(scratch, SOLUTION, SOLUTION, step, DIRECTION)
        previous, error = error, _combine(scratch, RESIDUAL, RESIDUAL, -step, IMAGE)
        _combine(scratch, DIRECTION, RESIDUAL, error / previous, DIRECTION)


@njit(cache=True, nogil=True, fastmath=True, _nrt=False, forceinline=True)
def _combine(scratch: Floats, target: int, base: int, scale: float, other: int) -> float:
    """Set target = base + scale × other, and return its squared length."""
    squares, factor = broadcast(0), broadcast(scale)
    for k in range(0, scratch.shape[1], WIDTH):
        value = multiply_add(factor, load(scratch, other, k), load(scratch, base, k))
        store(scratch, target, k, value)
        squares = multiply_add(value, value, squares)
    return total(squares)


@njit(cache=True, nogil=True, fastmath=True, _nrt=False, forceinline=True)
def _accumulate(
    V: Floats,
    indices: Keys,
    start: int,
    stop: int,
    scratch: Floats,
    target: int,
    constant: float,
    slope: float,
    source: int,
    fetch: np.bool_,
) -> float:
    """Add Σ (constant + slope × v·source) v over the followed v to target, and return Σ (v·source)²."""
    width, last = V.shape[1], stop - 1
    a, b, squares = np.float32(constant), np.float32(slope), np.float32(0)
    # Four rows at a time keep the multipliers busy; the last is repeated with no weight to fill the group.
    for first in range(start, stop, 4):
        j0, j1 = indices[first], indices[min(first + 1, last)]
        j2, j3 = indices[min(first + 2, last)], indices[min(first + 3, last)]
        if fetch or stop - start > CACHED_ENTRIES:
            for ahead in range(first + LOOKAHEAD, min(first + LOOKAHEAD + 4, len(indices))):
                for k in range(0, width, WIDTH):
                    prefetch(V, indices[ahead], k)
        d0 = d1 = d2 = d3 = broadcast(0)
        for k in range(0, width, WIDTH):
            x = load(scratch, source, k)
            d0, d1 = multiply_add(load(V, j0, k), x, d0), multiply_add(load(V, j1, k), x, d1)
            d2, d3 = multiply_add(load(V, j2, k), x, d2), multiply_add(load(V, j3, k), x, d3)
        m1, m2, m3 = np.float32(first + 1 < stop), np.float32(first + 2 < stop), np.float32(first + 3 < stop)
        s0, s1, s2, s3 = total(d0), m1 * total(d1), m2 * total(d2), m3 * total(d3)
        squares += s0 * s0 + s1 * s1 + s2 * s2 + s3 * s3
        w0, w1, w2, w3 = (
            broadcast(a + b * s0),
            broadcast(m1 * a + b * s1),
            broadcast(m2 * a + b * s2),
            broadcast(m3 * a + b * s3),
        )
        for k in range(0, width, WIDTH):
            sums = multiply_add(
                w1, load(V, j1, k), multiply_add(w0, load(V, j0, k), load(scratch, target, k))
            )
            store(
                scratch, target, k, multiply_add(w3, load(V, j3, k), multiply_add(w2, load(V, j2, k), sums))
            )
    return float(squares)
