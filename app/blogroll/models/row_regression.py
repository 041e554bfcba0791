"""Ridge regression of a sparse vector on a few rows of a matrix, compiled."""

import numpy as np
from numba import njit

from blogroll.models.arrays import Entries, Floats, Rows
from blogroll.models.sheet import cell, enumerate_keys, wipe
from blogroll.models.walk_kernels import ROW_LIMIT, take

_STEPS = 6


@njit(cache=True, nogil=True, fastmath=True)
def regress(matrix: Rows, overlaps: Entries, lam: float, sheet: Floats) -> Entries:
    """Return the weights with which some rows N best add up to a vector: (N Nᵀ + λI) w = overlaps.

    overlaps: those rows, and the inner product of each with the vector. Unlike the overlaps, the weights do
    not count twice what two rows have in common. The solver is conjugate gradients.
    """
    rows, target = overlaps
    near = take(matrix, rows, ROW_LIMIT)
    diagonal, columns = _shared_part(near, sheet)
    starts, local, data = near
    count = len(target)
    weights, residual, direction = np.zeros(count, np.float32), target.copy(), target.copy()
    product = np.empty(count, np.float32)
    error = np.float32(0)
    for i in range(count):
        error += residual[i] * residual[i]
    for _ in range(_STEPS):
        if error < 1e-12:
            break
        image = np.zeros(columns, np.float32)
        for i in range(count):
            weight = direction[i]
            for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                image[np.uint32(local[entry])] += weight * data[entry]
        curvature = np.float32(0)
        for i in range(count):
            total = (np.float32(lam) + diagonal[i]) * direction[i]
            for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                total += image[np.uint32(local[entry])] * data[entry]
            product[i] = total
            curvature += total * direction[i]
        step, previous, error = error / curvature, error, np.float32(0)
        for i in range(count):
            weights[i] += step * direction[i]
            residual[i] -= step * product[i]
            error += residual[i] * residual[i]
        for i in range(count):
            direction[i] = residual[i] + error / previous * direction[i]
    return rows, weights


@njit(cache=True, nogil=True)
def _shared_part(matrix: Rows, sheet: Floats) -> tuple[Floats, int]:
    """Keep, renumbered, the columns that several rows have. The many others add only to the diagonal of N Nᵀ.

    Return what they add, and how many numbers the kept columns need.
    """
    starts, indices, data = matrix
    diagonal, original = np.empty(len(starts) - 1, np.float32), indices.copy()
    for key in original:
        sheet[cell(sheet, key)] += 1
    start = kept = np.uint64(0)
    for i in range(len(diagonal)):
        stop, lone = np.uint64(starts[i + 1]), np.float32(0)
        for entry in range(start, stop):
            key, value = indices[entry], data[entry]
            is_shared = sheet[cell(sheet, key)] > 1
            indices[kept], data[kept] = key, value
            kept += np.uint64(is_shared)
            lone += value * value * np.float32(not is_shared)
        start, starts[i + 1], diagonal[i] = stop, kept, lone
    wipe(sheet, original)
    columns = 1 + enumerate_keys(sheet, indices[:kept])
    for entry in range(kept):
        original[entry] = indices[entry]
        indices[entry] = sheet[cell(sheet, indices[entry])]
    wipe(sheet, original[:kept])
    return diagonal, columns
