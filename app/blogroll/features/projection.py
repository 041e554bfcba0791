"""Centring and shortening of dense features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.arrays import Floats

COLUMNS = 128


@njit(cache=True, nogil=True, fastmath=True)
def unit_rows(rows: NDArray[np.number]) -> Floats:
    """Scale rows to unit length. Zero rows stay zero."""
    scaled = np.empty(rows.shape, np.float32)
    for i in range(len(rows)):
        square = 0.0  # in double precision, so that huge numbers do not overflow
        for j in range(rows.shape[1]):
            square += np.float64(rows[i, j]) * rows[i, j]
        scale = 1 / np.sqrt(square) if square else 0.0
        for j in range(rows.shape[1]):
            scaled[i, j] = rows[i, j] * scale
    return scaled


@dataclass(frozen=True)
class Projection:
    """Takes a source's raw rows to centred ones of unit length and at most COLUMNS columns."""

    mean: Floats
    axes: Floats | None  # (raw columns, COLUMNS) principal axes; None if raw rows are short enough

    @classmethod
    def fit(cls, sample: Floats) -> Self:
        sample = sample[sample.any(axis=1)]
        # Shrinking the mean keeps a site's only row, or identical ones, from vanishing.
        mean = (sample.sum(axis=0, dtype=np.float64) / (len(sample) + 1)).astype(np.float32)
        if sample.shape[1] <= COLUMNS:
            return cls(mean, None)
        centred = sample.astype(np.float64) - mean
        _, axes = np.linalg.eigh(centred.T @ centred)
        return cls(mean, np.ascontiguousarray(axes[:, : -COLUMNS - 1 : -1], np.float32))

    @property
    def columns(self) -> int:
        return min(len(self.mean), COLUMNS)

    def apply(self, raw: Floats) -> Floats:
        """A zero row means that the source is absent, and stays zero."""
        centred = raw - self.mean * raw.any(axis=1, keepdims=True)
        return unit_rows(centred if self.axes is None else centred @ self.axes)
