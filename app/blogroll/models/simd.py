"""Vector operations on one row, for compiled kernels."""

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def dot(x: Floats, y: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(x)):
        total += x[k] * y[k]
    return total


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def add_scaled(y: Floats, scale: np.float32, x: Floats) -> None:
    for k in range(len(x)):
        y[k] += scale * x[k]
