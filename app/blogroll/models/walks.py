"""Sparse vectors and matrices for work inside a request, where SciPy's overhead would dominate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from blogroll.models import walk_kernels as kernels
from blogroll.models.arrays import Floats, Keys, Offsets, Rows
from blogroll.models.products import add_product
from blogroll.models.sheet import sheet_for
from blogroll.models.threads import map_blocks, row_blocks, sparse_blocks
from blogroll.models.vote_kernels import largest, look_up
from blogroll.models.walk_kernels import ROW_LIMIT

_SORTED_AT_ONCE = 2**20  # entries


class Votes(NamedTuple):
    """A sparse vector. Its keys are distinct, and in no particular order. Kernels take `votes[:]`."""

    keys: Keys
    values: Floats

    @classmethod
    def each(cls, keys: Keys) -> "Votes":
        values = np.empty(len(keys), np.float32)
        values.fill(1)
        return cls(keys, values)

    def at(self, keys: Keys) -> Floats:
        if not len(self.keys):
            return np.zeros(len(keys), np.float32)
        return look_up(self[:], keys, sheet_for(self.keys.item(self.keys.argmax()) + 1))

    def top(self, count: int) -> "Votes":
        """Return at most `count` positive entries, largest first."""
        if not len(self.keys):
            return self
        return Votes(*largest(self[:], count, None, None))

    def times(self, factors: ArrayLike) -> "Votes":
        return Votes(self.keys, np.multiply(self.values, factors, dtype=np.float32))


NO_VOTES = Votes.each(np.empty(0, np.int32))


@dataclass(frozen=True, slots=True)
class Sparse:
    """A matrix by rows. Rows outside it count as empty, and a row cut short loses its last entries."""

    indptr: Offsets
    indices: Keys
    data: Floats
    columns: int

    @classmethod
    def of(cls, matrix: csr_array) -> "Sparse":
        return cls(
            np.asarray(matrix.indptr, np.int64),
            np.asarray(matrix.indices, np.int32),
            np.asarray(matrix.data, np.float32),
            int(matrix.shape[1]),
        )

    @classmethod
    def of_ones(cls, indptr: Offsets, indices: Keys) -> "Sparse":
        return cls(indptr, indices, np.ones(len(indices), np.float32), int(indices.max(initial=-1)) + 1)

    @classmethod
    def of_row(cls, row: Votes) -> "Sparse":
        return cls(
            np.array([0, len(row.keys)], np.int64), row.keys, row.values, int(row.keys.max(initial=-1)) + 1
        )

    @classmethod
    def stack(cls, parts: Sequence["Sparse"]) -> "Sparse":
        offsets = accumulate((len(part.indices) for part in parts), initial=0)
        ends = (part.indptr[1:] + offset for part, offset in zip(parts, offsets, strict=False))
        return cls(
            np.concatenate([parts[0].indptr[:1], *ends]),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
            max(part.columns for part in parts),
        )

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def arrays(self) -> Rows:
        return self.indptr, self.indices, self.data

    def to_scipy(self) -> csr_array:
        # Offsets of 64 bits would make SciPy copy the columns to match.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.data, self.indices, indptr), shape=(len(self), self.columns))

    def transposed(self, most: int | None = None, priority: Floats | None = None) -> "Sparse":
        """Return the transpose, with each row as `ranked` leaves it."""
        return Sparse.of(self.to_scipy().T.tocsr()).ranked(most, priority)

    def ranked(self, most: int | None = None, priority: Floats | None = None) -> "Sparse":
        """Return the first `most` entries of each row, by falling value or `priority` of their column.

        Both must be positive.
        """
        lengths = np.diff(self.indptr)
        indptr = np.concatenate([[0], lengths.clip(0, most).cumsum()])
        result = Sparse(
            indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32), self.columns
        )

        def rank(rows: slice) -> None:
            source, target = (slice(each[rows.start], each[rows.stop]) for each in (self.indptr, indptr))
            indices, data = self.indices[source], self.data[source]
            importance = data if priority is None else priority[indices]
            # Positive floats sort as their bits do, so one integer sort orders rows and entries at once.
            row_ranks = (np.arange(rows.stop - rows.start) << 32).repeat(lengths[rows])
            order = (row_ranks - importance.view(np.int32)).argsort(kind="stable")
            if most is not None:
                places = np.arange(source.start, source.stop) - self.indptr[rows].repeat(lengths[rows])
                order = order[places < most]
            result.indices[target], result.data[target] = indices[order], data[order]

        map_blocks(rank, sparse_blocks(self.indptr, _SORTED_AT_ONCE))
        return result

    def row(self, row: int) -> Votes:
        span = slice(self.indptr[row], self.indptr[row + 1]) if 0 <= row < len(self) else slice(0)
        return Votes(self.indices[span], self.data[span])

    def lengths(self, rows: Keys) -> Floats:
        return kernels.lengths(self.indptr, rows)

    def take(self, rows: Keys) -> "Sparse":
        """Like `block`, `dot` and `products`, it reads only the first ROW_LIMIT entries of a row."""
        indptr, indices, data = kernels.take(self.arrays, rows, ROW_LIMIT)
        return Sparse(indptr, indices, data, self.columns)

    def block(self, rows: Keys, columns: Keys) -> Floats:
        """Return the given rows at the distinct `columns`, dense."""
        return kernels.block(self.arrays, rows, columns, ROW_LIMIT, sheet_for(self.columns))[:, 1:]

    def spread(self, votes: Votes, budget: int) -> Votes:
        """Return votes · matrix, cutting the longest rows so as to read about `budget` entries."""
        if not len(votes.keys):
            return votes
        return Votes(*kernels.spread(self.arrays, votes[:], budget, sheet_for(self.columns)))

    def dot(self, votes: Votes, rows: Keys | None = None) -> Floats:
        """Return matrix[rows] · votes."""
        rows = self.every_row() if rows is None else rows
        return kernels.dot(self.arrays, rows, votes[:], ROW_LIMIT, sheet_for(self.columns))

    def times(self, dense: Floats, rows: slice) -> Floats:
        """Return matrix[rows] · dense, without the columns that `dense` has no row for."""
        starts = self.indptr[rows.start : rows.stop + 1]
        product = np.zeros((len(starts) - 1, dense.shape[1]), np.float32)
        add_product(starts, self.indices, self.data, np.ascontiguousarray(dense), product)
        return product

    def products(self, few: "Sparse", rows: Keys | None = None) -> Floats:
        """Return matrix[rows] · fewᵀ, dense."""
        rows = self.every_row() if rows is None else rows
        padded = kernels.products(self.arrays, rows, few.arrays, ROW_LIMIT, sheet_for(self.columns))
        return padded[:, : len(few)]

    def every_row(self) -> Keys:
        return np.arange(len(self.indptr) - 1, dtype=np.int32)


def nearest_rows(
    first: Sparse, second: Sparse, scales: Floats, count: int, budget: int, *, diagonal: bool = True
) -> Sparse:
    """Return the `count` largest entries in each row of first · second · diag(scales)."""

    def block(rows: slice) -> Sparse:
        shape = (rows.stop - rows.start, count)
        keys, values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        sheet = sheet_for(second.columns)
        kernels.neighbours(first.arrays, second.arrays, scales, rows.start, budget, keys, values, sheet)
        found = (values > 0) & (diagonal | (keys != np.arange(rows.start, rows.stop)[:, None]))
        starts = np.concatenate([[0], found.sum(axis=1).cumsum()])
        return Sparse(starts, keys[found], values[found], second.columns)

    return Sparse.stack(map_blocks(block, row_blocks(len(first)) or [slice(0, 0)]))
