"""Conjugate gradients, for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats


def conjugate_gradients(
    apply: Callable[[Floats], Floats], diagonal: Floats, B: Floats, steps: int, tolerance: float
) -> Floats:
    """Approach the X with apply(X) + diagonal × X = B from zero, each column on its own. B is overwritten.

    The operator is positive definite. Callers precondition it by a change of variables, which keeps each
    step to three passes over the unknowns.
    """
    X, residual, direction = np.zeros_like(B), B, B.copy()
    error = np.einsum("ij,ij->j", B, B)
    goal = tolerance**2 * error
    for _ in range(steps):
        if (error <= goal).all():
            break
        image = apply(direction)
        step = _ratio(error, _add_diagonal(image, diagonal, direction))
        previous, error = error, _descend(residual, step, image)
        _advance(X, step, direction, _ratio(error, previous), residual)
    return X


@njit(cache=True, nogil=True, fastmath=True)
def _add_diagonal(image: Floats, diagonal: Floats, direction: Floats) -> Floats:
    """Also return the curvature along each column of `direction`."""
    curvature = np.zeros(image.shape[1], np.float32)
    for i, scale in enumerate(diagonal):
        for j in range(len(curvature)):
            image[i, j] += scale * direction[i, j]
            curvature[j] += image[i, j] * direction[i, j]
    return curvature


@njit(cache=True, nogil=True, fastmath=True)
def _descend(residual: Floats, step: Floats, image: Floats) -> Floats:
    """Also return the squared length of each column that is left."""
    error = np.zeros(len(step), np.float32)
    for i in range(len(residual)):
        for j in range(len(step)):
            residual[i, j] -= step[j] * image[i, j]
            error[j] += residual[i, j] * residual[i, j]
    return error


@njit(cache=True, nogil=True, fastmath=True)
def _advance(X: Floats, step: Floats, direction: Floats, kept: Floats, residual: Floats) -> None:
    for i in range(len(X)):
        for j in range(len(step)):
            X[i, j] += step[j] * direction[i, j]
        for j in range(len(step)):
            direction[i, j] = residual[i, j] + kept[j] * direction[i, j]


def _ratio(above: Floats, below: Floats) -> Floats:
    """A column that is already solved has 0 / 0, and should stay where it is."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-30)
