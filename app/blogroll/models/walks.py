"""Sparse vectors and matrices for work inside a request, where SciPy's overhead would dominate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from blogroll.models import walk_kernels as kernels
from blogroll.models.arrays import Floats, Keys, Mask, Offsets
from blogroll.models.products import parts_dot
from blogroll.models.threads import map_blocks, row_blocks, sparse_blocks

ROW_LIMIT = 400  # entries read of any one row, so that a hub costs no more than a busy account
_SORTED_AT_ONCE = 2**20  # entries


class Votes(NamedTuple):
    """A sparse vector. Its keys are distinct, and in no particular order."""

    keys: Keys
    values: Floats

    @classmethod
    def each(cls, keys: Keys) -> "Votes":
        return cls(keys, np.ones(len(keys), np.float32))

    def at(self, keys: Keys) -> Floats:
        """Return the value at each of the distinct `keys`."""
        return kernels.look_up(self.keys, self.values, keys)

    def top(self, count: int, mask: Mask | None = None, excluded: Keys | None = None) -> "Votes":
        """Return at most `count` positive entries, largest first: in `mask`, and not in sorted `excluded`."""
        if not len(self.keys):
            return self
        return Votes(*kernels.largest(self.keys, self.values, count, mask, excluded))

    def peak(self) -> float:
        """Return the largest value, or something tiny that is safe to divide by."""
        return float(np.maximum.reduce(self.values, initial=1e-9))

    def times(self, factors: ArrayLike) -> "Votes":
        return Votes(self.keys, np.multiply(self.values, factors, dtype=np.float32))


NO_VOTES = Votes.each(np.empty(0, np.int32))


@dataclass(frozen=True, slots=True)
class Sparse:
    """A matrix by rows. Rows outside it count as empty, and a row cut short loses its last entries."""

    indptr: Offsets
    indices: Keys
    data: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> "Sparse":
        return cls(
            np.asarray(matrix.indptr, np.int64),
            np.asarray(matrix.indices, np.int32),
            np.asarray(matrix.data, np.float32),
        )

    @classmethod
    def stack(cls, parts: Sequence["Sparse"]) -> "Sparse":
        lengths = np.concatenate([[0], *(np.diff(part.indptr) for part in parts)])
        return cls(
            np.cumsum(lengths),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def to_scipy(self, columns: int) -> csr_array:
        return csr_array((self.data, self.indices, self.indptr), shape=(len(self), columns))

    def transposed(self, columns: int, priority: Floats | None = None) -> "Sparse":
        """Return the transpose with each row's most important entries first: by default, the largest."""
        matrix = self.to_scipy(columns).T.tocsr()
        result = Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)
        for rows in sparse_blocks(result.indptr, _SORTED_AT_ONCE):
            starts = result.indptr[rows.start : rows.stop + 1]
            indices, data = result.indices[starts[0] : starts[-1]], result.data[starts[0] : starts[-1]]
            importance = (data if priority is None else priority[indices]).astype(np.float32)
            # Positive floats sort as their bits do, so one integer sort orders rows and entries at once.
            ranks = (np.arange(len(starts) - 1) << 32).repeat(np.diff(starts)) - importance.view(np.int32)
            order = ranks.argsort(kind="stable")
            indices[:], data[:] = indices[order], data[order]
        return result

    def row(self, row: int) -> Votes:
        span = slice(self.indptr[row], self.indptr[row + 1]) if 0 <= row < len(self) else slice(0)
        return Votes(self.indices[span], self.data[span])

    def without_diagonal(self) -> "Sparse":
        off = self.indices != np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.indptr))
        dropped = np.flatnonzero(~off).searchsorted(self.indptr)
        return Sparse(self.indptr - dropped, self.indices[off], self.data[off])

    def lengths(self, rows: Keys) -> Floats:
        return kernels.lengths(self.indptr, rows)

    def take(self, rows: Keys) -> "Sparse":
        return Sparse(*kernels.take(self.indptr, self.indices, self.data, rows, ROW_LIMIT))

    def block(self, rows: Keys, columns: Keys) -> Floats:
        """Return the given rows at the distinct `columns`, dense."""
        return kernels.block(self.indptr, self.indices, self.data, rows, columns, ROW_LIMIT)

    def spread(self, votes: Votes, budget: int) -> Votes:
        """Return votes · matrix, cutting the longest rows so as to read about `budget` entries."""
        if not len(votes.keys):
            return votes
        return Votes(*kernels.spread(self.indptr, self.indices, self.data, *votes, budget))

    def dot(self, votes: Votes, rows: Keys | None = None) -> Floats:
        """Return matrix[rows] · votes."""
        if rows is None:
            rows = np.arange(len(self), dtype=np.int32)
        if not len(votes.keys):
            return np.zeros(len(rows), np.float32)
        return kernels.dot(self.indptr, self.indices, self.data, rows, *votes, ROW_LIMIT)

    def times(self, dense: Floats) -> Floats:
        return parts_dot(self.indptr, self.indices, self.data, dense)

    def products(self, few: "Sparse") -> Floats:
        """Return matrix · fewᵀ, dense."""
        return kernels.products(self.indptr, self.indices, self.data, few.indptr, few.indices, few.data)

    def regress(self, overlaps: Votes, regularization: float) -> Votes:
        """Return the ridge weights with which some rows best add up to a vector.

        overlaps: those rows, and the inner product of each with the vector. Unlike the overlaps, the weights
        do not count twice what two rows have in common.
        """
        near = self.take(overlaps.keys)
        weights = kernels.reconstruct(near.indptr, near.indices, near.data, overlaps.values, regularization)
        return Votes(overlaps.keys, weights)


def nearest_rows(first: Sparse, second: Sparse, scales: Floats, count: int, budget: int) -> Sparse:
    """Return the `count` largest entries in each row of first · second · diag(scales)."""

    def block(rows: slice) -> Sparse:
        shape = (rows.stop - rows.start, count)
        keys, values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        steps = [(matrix.indptr, matrix.indices, matrix.data) for matrix in (first, second)]
        kernels.neighbours(steps[0], steps[1], scales, rows.start, budget, keys, values)
        found = values > 0
        return Sparse(np.concatenate([[0], found.sum(axis=1).cumsum()]), keys[found], values[found])

    return Sparse.stack(map_blocks(block, row_blocks(len(first)) or [slice(0, 0)]))
