"""Compiled operations on sparse vectors."""

import numpy as np
from numba import njit

from blogroll.models.arrays import Entries, Floats, Keys, Mask, Rows
from blogroll.models.sheet import cell, wipe, write

TINY = 1e-9
_CLOSE_FLOATS = 2**14  # a gap between the bits of two floats, of at most 0.2% of their value


@njit(cache=True, nogil=True)
def each(keys: Keys) -> Entries:
    return keys, np.ones(len(keys), np.float32)


@njit(cache=True, nogil=True)
def row_of(matrix: Rows, row: int) -> Entries:
    starts, keys, values = matrix
    return keys[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]


@njit(cache=True, nogil=True)
def stack(rows: list[Entries]) -> Rows:
    starts = np.zeros(len(rows) + 1, np.int64)
    for i in range(len(rows)):
        starts[i + 1] = starts[i] + len(rows[i][0])
    all_keys, all_values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for i in range(len(rows)):
        (keys, values), start = rows[i], np.uint64(starts[i])
        for j in range(np.uint64(len(keys))):
            all_keys[start + j], all_values[start + j] = keys[j], values[j]
    return starts, all_keys, all_values


@njit(cache=True, nogil=True)
def peak(values: Floats) -> np.float32:
    """Return the largest value, or something tiny that is safe to divide by."""
    # Positive floats order as their bits do, and a maximum of integers is one that the compiler vectorises.
    bits, largest_bits = values.view(np.int32), np.float32(TINY).view(np.int32)
    for i in range(len(bits)):
        largest_bits = max(largest_bits, bits[i])
    return np.int32(largest_bits).view(np.float32)


@njit(cache=True, nogil=True)
def look_up(votes: Entries, wanted: Keys, sheet: Floats) -> Floats:
    found = np.empty(len(wanted), np.float32)
    write(sheet, votes[0], votes[1])
    for i in range(len(wanted)):
        found[i] = sheet[cell(sheet, wanted[i])]
    wipe(sheet, votes[0])
    return found


@njit(cache=True, nogil=True)
def holds(ordered: Keys, key: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < key else (low, middle)
    return low < len(ordered) and ordered[low] == key


@njit(cache=True, nogil=True)
def allowed(keys: Keys, mask: Mask, excluded: Keys) -> Mask:
    """Return whether each key is in `mask`, and not in sorted `excluded`."""
    passes = np.empty(len(keys), np.bool_)
    for i, key in enumerate(keys):
        passes[i] = 0 <= key < len(mask) and mask[key] and not holds(excluded, key)
    return passes


@njit(cache=True, nogil=True)
def largest(votes: Entries, count: int, mask: Mask | None, excluded: Keys | None) -> Entries:
    """Return the `count` largest positive values, descending; of equal values, the first seen."""
    keys, values = votes
    best_keys, best = np.empty(count + 1, np.int32), np.zeros(count + 1, np.float32)
    found, floor, one = np.uint64(0), np.float32(0), np.uint64(1)
    if mask is None and excluded is None:
        floor = _floor_under(values, count)
    for i, value in enumerate(values):
        if value > floor:
            if mask is not None and not (keys[i] < len(mask) and mask[keys[i]]):
                continue
            if excluded is not None and holds(excluded, keys[i]):
                continue
            place = found
            while place and best[place - one] < value:
                best_keys[place], best[place] = best_keys[place - one], best[place - one]
                place -= one
            best_keys[place], best[place] = keys[i], value
            found = min(found + one, np.uint64(count))
            floor = max(floor, best[count - 1])
    return best_keys[:found], best[:found]


@njit(cache=True, nogil=True)
def _floor_under(values: Floats, count: int) -> np.float32:
    """Return zero, or a number that `count` values exceed and not many more.

    Vector instructions count so quickly that a bisection costs less than the insertions that it saves.
    """
    low, high, above = 0, int(np.float32(peak(values)).view(np.int32)), len(values)
    while above > count + count // 4 and high - low > _CLOSE_FLOATS:
        middle, found = (low + high) // 2, np.int32(0)
        floor = np.int32(middle).view(np.float32)
        for i in range(len(values)):
            found = np.int32(found + (values[i] > floor))
        low, high, above = (middle, high, int(found)) if found >= count else (low, middle, above)
    return np.int32(low).view(np.float32)
