"""Sparse rows, and the few things that a request does with them, each in microseconds."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, no_keys

Offsets = NDArray[np.int64]


class Tally(NamedTuple):
    """A sparse vector: distinct keys, in no order, and their values."""

    keys: Keys
    values: Floats

    def top(self, count: int) -> "Tally":
        if len(self.keys) <= count:
            return self
        best = self.values.argpartition(-count)[-count:]
        return Tally(self.keys[best], self.values[best])

    def at(self, keys: Keys) -> Floats:
        """Return the values of distinct `keys`, zero where absent."""
        starts = np.array([0, len(self.keys)])
        return _cells(starts, self.keys, self.values, np.zeros(1, np.int32), keys)[0]


NOTHING = Tally(no_keys(), np.empty(0, np.float32))


@dataclass(frozen=True)
class Table:
    """A sparse matrix in which any row outside its range reads as empty, as a newcomer's should."""

    starts: Offsets = field(default_factory=lambda: np.zeros(1, np.int64))
    columns: Keys = field(default_factory=no_keys)
    values: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def of(cls, matrix: csr_array, width: int) -> Self:
        """Keep the `width` largest entries of each row."""
        starts, kept = matrix.indptr, np.ones(matrix.nnz, np.bool_)
        lengths = np.diff(starts)
        for row in np.flatnonzero(lengths > width):
            kept[starts[row] + matrix.data[starts[row] : starts[row + 1]].argpartition(-width)[:-width]] = (
                False
            )
        starts = np.concatenate([[0], lengths.clip(max=width).cumsum()], dtype=np.int64)
        return cls(starts, matrix.indices[kept].astype(np.int32), matrix.data[kept].astype(np.float32))

    def sum(self, rows: Tally) -> Tally:
        """Return the weighted sum of rows."""
        if not len(rows.keys):
            return NOTHING
        return Tally(*_sum(self.starts, self.columns, self.values, *rows))

    def cells(self, rows: Keys, columns: Keys) -> Floats:
        """Return the dense block of the given rows and distinct columns."""
        return _cells(self.starts, self.columns, self.values, rows, columns)


@njit(cache=True, nogil=True)
def _span(starts: Offsets, row: int) -> tuple[int, int]:
    return (starts[row], starts[row + 1]) if 0 <= row < len(starts) - 1 else (0, 0)


@njit(cache=True, nogil=True)
def _slots(count: int) -> Keys:
    """Return an empty hash table with ample room for the positions of `count` keys."""
    size = 16
    while size < 3 * count:
        size *= 2
    slots = np.empty(size, np.int32)
    slots[:] = -1
    return slots


@njit(cache=True, nogil=True, inline="always")
def _slot(slots: Keys, keys: Keys, key: int) -> int:
    """Return the slot that holds the position of `key` in `keys`, or the free one where it belongs."""
    slot = (key * 2654435761 >> 12) & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@njit(cache=True, nogil=True)
def _sum(starts: Offsets, columns: Keys, values: Floats, rows: Keys, weights: Floats) -> tuple[Keys, Floats]:
    room = 0
    for row in rows:
        first, last = _span(starts, row)
        room += last - first
    slots, keys, sums, found = _slots(room), np.empty(room, np.int32), np.empty(room, np.float32), 0
    for k in range(len(rows)):
        first, last = _span(starts, rows[k])
        for entry in range(first, last):
            slot = _slot(slots, keys, columns[entry])
            if slots[slot] < 0:
                slots[slot], keys[found], sums[found] = found, columns[entry], 0
                found += 1
            sums[slots[slot]] += weights[k] * values[entry]
    return keys[:found], sums[:found]


@njit(cache=True, nogil=True)
def _cells(starts: Offsets, columns: Keys, values: Floats, rows: Keys, wanted: Keys) -> Floats:
    slots = _slots(len(wanted))
    for position in range(len(wanted)):
        slots[_slot(slots, wanted, wanted[position])] = position
    block = np.zeros((len(rows), len(wanted)), np.float32)
    for k in range(len(rows)):
        first, last = _span(starts, rows[k])
        for entry in range(first, last):
            position = slots[_slot(slots, wanted, columns[entry])]
            if position >= 0:
                block[k, position] = values[entry]
    return block
