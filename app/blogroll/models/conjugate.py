"""Preconditioned conjugate gradients, for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats

Operator = Callable[[Floats], Floats]


def conjugate_gradients(
    apply: Operator, precondition: Operator, B: Floats, steps: int, tolerance: float
) -> Floats:
    """Approach the X with apply(X) = B from zero, each column on its own; `apply` is positive definite."""
    X, residual = np.zeros_like(B), B.copy()
    direction = precondition(residual)
    error = _column_dots(residual, direction)
    goal = tolerance**2 * error
    for _ in range(steps):
        if (error <= goal).all():
            break
        image = apply(direction)
        step = _ratio(error, _column_dots(direction, image))
        _add_scaled(X, step, direction)
        _add_scaled(residual, -step, image)
        preconditioned = precondition(residual)
        previous, error = error, _column_dots(residual, preconditioned)
        direction *= _ratio(error, previous)
        direction += preconditioned
    return X


@njit(cache=True, nogil=True, fastmath=True)
def _add_scaled(X: Floats, scales: Floats, Y: Floats) -> None:
    """X += scales × Y by column, without a temporary of their size."""
    for i in range(len(X)):
        for j in range(len(scales)):
            X[i, j] += scales[j] * Y[i, j]


def _column_dots(X: Floats, Y: Floats) -> Floats:
    return np.einsum("ij,ij->j", X, Y)


def _ratio(above: Floats, below: Floats) -> Floats:
    """A column that is already solved has 0 / 0, and should stay where it is."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-30)
