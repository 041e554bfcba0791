"""Compiled loops over a few rows of a sparse matrix.

They work on a `sheet` of zeros with a cell for every column and a spare one at the end, and wipe what they
wrote. So the cost of a call does not depend on the size of the matrix and, unlike with a hash table, the
loops have no branch for the processor to guess wrong. Offsets are unsigned, which saves a test on each.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.models.arrays import Floats, Keys, Mask, Offsets
from blogroll.models.lanes import WIDTH, load, multiply_add, prefetch_entry, store
from blogroll.models.lanes import spread as in_every_lane

Rows = tuple[Offsets, Keys, Floats]  # the arrays of a CSR matrix
Spans = NDArray[np.uint64]  # (rows, 2) where the entries of each start and stop

_LEAST_PER_ROW = 8
_RIDGE_STEPS = 6
_FETCHED_ENTRIES = 48  # of a row; from there on the processor sees the pattern


@njit(cache=True, nogil=True, inline="always")
def _cell(sheet: Floats, key: int) -> np.uint64:
    """A key that is negative or too large gets the spare cell."""
    return min(np.uint64(np.int64(key)), np.uint64(len(sheet) - 1))


@njit(cache=True, nogil=True)
def _write(sheet: Floats, keys: Keys, values: Floats) -> None:
    for i in range(len(keys)):
        sheet[_cell(sheet, keys[i])] = values[i]
    sheet[-1] = 0


@njit(cache=True, nogil=True)
def _wipe(sheet: Floats, keys: Keys) -> None:
    for key in keys:
        sheet[_cell(sheet, key)] = 0


@njit(cache=True, nogil=True)
def _number(sheet: Floats, keys: Keys) -> int:
    """Write 1, 2, 3 … into the cells of the distinct keys, and return how many they are."""
    count = 0
    for key in keys:
        number = sheet[_cell(sheet, key)]
        count += number == 0
        sheet[_cell(sheet, key)] = number + np.float32(count * (number == 0))
    sheet[-1] = 0
    return count


@njit(cache=True, nogil=True)
def _spans(matrix: Rows, rows: Keys, limit: int) -> Spans:
    """Locate the first `limit` entries of each row. A row that the matrix lacks is empty.

    Rows of a large matrix are far apart, so all are asked for at once rather than waited for in turn.
    """
    indptr, indices, data = matrix
    spans = np.zeros((len(rows), 2), np.uint64)
    for i, row in enumerate(rows):
        if 0 <= row < len(indptr) - 1:
            spans[i, 0], spans[i, 1] = indptr[row], min(indptr[row + 1], indptr[row] + limit)
    for i in range(len(rows)):
        start = np.int64(spans[i, 0])
        for entry in range(start, min(np.int64(spans[i, 1]), start + _FETCHED_ENTRIES), WIDTH):
            prefetch_entry(indices, entry)
            prefetch_entry(data, entry)
    return spans


@njit(cache=True, nogil=True)
def _entries(spans: Spans, limit: int) -> int:
    total = np.uint64(0)
    for i in range(len(spans)):
        total += min(spans[i, 1] - spans[i, 0], np.uint64(limit))
    return np.int64(total)  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def lengths(indptr: Offsets, rows: Keys) -> Floats:
    found = np.zeros(len(rows), np.float32)
    for i, row in enumerate(rows):
        if 0 <= row < len(indptr) - 1:
            found[i] = indptr[row + 1] - indptr[row]
    return found


@njit(cache=True, nogil=True)
def spread(matrix: Rows, rows: Keys, weights: Floats, budget: int, sheet: Floats) -> tuple[Keys, Floats]:
    """Return weights · matrix[rows]. Short rows are read whole, and long ones as far as the budget goes."""
    _, indices, data = matrix
    spans, limit = _spans(matrix, rows, budget), budget
    total = _entries(spans, limit)
    while total > budget and limit > _LEAST_PER_ROW:
        limit = max(_LEAST_PER_ROW, min(limit * 3 // 4, limit * budget // total))
        total = _entries(spans, limit)
    keys, sums = np.empty(total, np.int32), np.empty(total, np.float32)
    read = found = np.uint64(0)
    for i in range(len(rows)):
        weight = weights[i]
        for entry in range(spans[i, 0], min(spans[i, 1], spans[i, 0] + np.uint64(limit))):
            keys[read] = key = indices[entry]
            sheet[_cell(sheet, key)] += weight * data[entry]
            read += np.uint64(1)
    for key in keys:
        keys[found], sums[found] = key, sheet[_cell(sheet, key)]
        found += np.uint64(sheet[_cell(sheet, key)] != 0)
        sheet[_cell(sheet, key)] = 0
    return keys[:found], sums[:found]


@njit(cache=True, nogil=True)
def look_up(keys: Keys, values: Floats, wanted: Keys, sheet: Floats) -> Floats:
    found = np.empty(len(wanted), np.float32)
    _write(sheet, keys, values)
    for i in range(len(wanted)):
        found[i] = sheet[_cell(sheet, wanted[i])]
    _wipe(sheet, keys)
    return found


@njit(cache=True, nogil=True, fastmath=True)
def dot(matrix: Rows, rows: Keys, keys: Keys, values: Floats, limit: int, sheet: Floats) -> Floats:
    _, indices, data = matrix
    spans, sums = _spans(matrix, rows, limit), np.empty(len(rows), np.float32)
    _write(sheet, keys, values)
    for i in range(len(rows)):
        total = np.float32(0)
        for entry in range(spans[i, 0], spans[i, 1]):
            total += sheet[_cell(sheet, indices[entry])] * data[entry]
        sums[i] = total
    _wipe(sheet, keys)
    return sums


@njit(cache=True, nogil=True)
def block(matrix: Rows, rows: Keys, columns: Keys, limit: int, sheet: Floats) -> Floats:
    """Return matrix[rows] at the distinct columns, after one more column that takes all other entries."""
    _, indices, data = matrix
    spans, cells = _spans(matrix, rows, limit), np.zeros((len(rows), 1 + len(columns)), np.float32)
    _write(sheet, columns, np.arange(1, 1 + len(columns), dtype=np.float32))
    for i in range(len(rows)):
        for entry in range(spans[i, 0], spans[i, 1]):
            cells[i, np.uint32(sheet[_cell(sheet, indices[entry])])] = data[entry]
    _wipe(sheet, columns)
    return cells


@njit(cache=True, nogil=True, fastmath=True)
def products(matrix: Rows, rows: Keys, few: Rows, limit: int, sheet: Floats) -> Floats:
    """Return matrix[rows] · fewᵀ, padded to whole lanes."""
    (_, indices, data), (few_starts, few_columns, few_data) = matrix, few
    spans, width = _spans(matrix, rows, limit), -(-(len(few_starts) - 1) // WIDTH) * WIDTH
    sums = np.empty((len(rows), width), np.float32)
    shared, values = np.empty(limit, np.uint32), np.empty(limit, np.float32)
    transposed = np.zeros((1 + _number(sheet, few_columns), width), np.float32)
    for j in range(len(few_starts) - 1):
        for entry in range(np.uint64(few_starts[j]), np.uint64(few_starts[j + 1])):
            transposed[np.uint32(sheet[_cell(sheet, few_columns[entry])]), j] = few_data[entry]
    for i in range(len(rows)):
        found = np.uint64(0)
        for entry in range(spans[i, 0], spans[i, 1]):
            number = np.uint32(sheet[_cell(sheet, indices[entry])])
            shared[found], values[found] = number, data[entry]
            found += np.uint64(number != 0)
        for k in range(0, width, WIDTH):
            total = in_every_lane(0)
            for hit in range(found):
                total = multiply_add(in_every_lane(values[hit]), load(transposed, shared[hit], k), total)
            store(sums, i, k, total)
    _wipe(sheet, few_columns)
    return sums


@njit(cache=True, nogil=True)
def take(matrix: Rows, rows: Keys, limit: int) -> Rows:
    _, indices, data = matrix
    spans, starts = _spans(matrix, rows, limit), np.zeros(len(rows) + 1, np.int64)
    total = _entries(spans, limit)
    columns, values = np.empty(total, np.int32), np.empty(total, np.float32)
    for i in range(len(rows)):
        source, target, length = spans[i, 0], np.uint64(starts[i]), spans[i, 1] - spans[i, 0]
        for entry in range(length):
            columns[target + entry], values[target + entry] = indices[source + entry], data[source + entry]
        starts[i + 1] = target + length
    return starts, columns, values


@njit(cache=True, nogil=True, inline="always")
def _holds(ordered: Keys, key: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < key else (low, middle)
    return low < len(ordered) and ordered[low] == key


@njit(cache=True, nogil=True)
def largest(
    keys: Keys, values: Floats, count: int, mask: Mask | None, excluded: Keys | None
) -> tuple[Keys, Floats]:
    """Return the `count` largest positive values, descending; of equal values, the first seen."""
    best_keys, best = np.empty(count + 1, np.int32), np.zeros(count + 1, np.float32)
    found, floor, one = np.uint64(0), np.float32(0), np.uint64(1)
    for i, value in enumerate(values):
        if value > floor:
            if mask is not None and not mask[keys[i]]:
                continue
            if excluded is not None and _holds(excluded, keys[i]):
                continue
            place = found
            while place and best[place - one] < value:
                best_keys[place], best[place] = best_keys[place - one], best[place - one]
                place -= one
            best_keys[place], best[place] = keys[i], value
            found = min(found + one, np.uint64(count))
            floor = best[count - 1]
    return best_keys[:found], best[:found]


@njit(cache=True, nogil=True)
def largest_by_row(matrix: Rows, counts: Keys, mask: Mask, excluded: Keys) -> Keys:
    """Return the keys that `largest` finds in each of the first rows, one row after another."""
    starts, indices, data = matrix
    keys, found = np.empty(counts.sum(), np.int32), 0
    for i, count in enumerate(counts):
        row = slice(starts[i], starts[i + 1])
        if not count:
            continue
        for key in largest(indices[row], data[row], np.int64(count), mask, excluded)[0]:
            keys[found] = key
            found += 1
    return keys[:found]


@njit(cache=True, nogil=True)
def peaks(starts: Offsets, data: Floats, least: float) -> Floats:
    # Positive floats order as their bits do, and a maximum of integers is one that the compiler vectorises.
    found = np.full(len(starts) - 1, least, np.float32)
    bits, found_bits = data.view(np.int32), found.view(np.int32)
    for i, peak in enumerate(found_bits):
        for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            peak = max(peak, bits[entry])
        found_bits[i] = peak
    return found


@njit(cache=True, nogil=True, fastmath=True)
def reconstruct(near: Rows, target: Floats, lam: float, sheet: Floats) -> Floats:
    """Solve (N Nᵀ + λI) w = target by conjugate gradients, for a small matrix N, which is overwritten."""
    diagonal, columns = _shared_part(near, sheet)
    starts, local, data = near
    count = len(target)
    weights, residual, direction = np.zeros(count, np.float32), target.copy(), target.copy()
    product = np.empty(count, np.float32)
    error = np.float32(0)
    for i in range(count):
        error += residual[i] * residual[i]
    for _ in range(_RIDGE_STEPS):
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
    return weights


@njit(cache=True, nogil=True)
def _shared_part(matrix: Rows, sheet: Floats) -> tuple[Floats, int]:
    """Keep, renumbered, the columns that several rows have. The many others add only to the diagonal of N Nᵀ.

    Return what they add, and how many numbers the kept columns need.
    """
    starts, indices, data = matrix
    diagonal, original = np.empty(len(starts) - 1, np.float32), indices.copy()
    for key in original:
        sheet[_cell(sheet, key)] += 1
    start = kept = np.uint64(0)
    for i in range(len(diagonal)):
        stop, lone = np.uint64(starts[i + 1]), np.float32(0)
        for entry in range(start, stop):
            key, value = indices[entry], data[entry]
            is_shared = sheet[_cell(sheet, key)] > 1
            indices[kept], data[kept] = key, value
            kept += np.uint64(is_shared)
            lone += value * value * np.float32(not is_shared)
        start, starts[i + 1], diagonal[i] = stop, kept, lone
    _wipe(sheet, original)
    columns = 1 + _number(sheet, indices[:kept])
    for entry in range(kept):
        original[entry] = indices[entry]
        indices[entry] = sheet[_cell(sheet, indices[entry])]
    _wipe(sheet, original[:kept])
    return diagonal, columns


@njit(cache=True, nogil=True)
def neighbours(
    first: Rows,
    second: Rows,
    scales: Floats,
    start: int,
    budget: int,
    keys: Keys,
    values: Floats,
    sheet: Floats,
) -> None:
    """Fill `keys` and `values` with the largest entries of first · second · diag(scales)."""
    indptr, indices, data = first
    for i in range(len(keys)):
        row = start + i
        steps = slice(indptr[row], min(indptr[row + 1], indptr[row] + budget // _LEAST_PER_ROW // 4))
        reached, sums = spread(second, indices[steps], data[steps], budget, sheet)
        sampled = (indptr[row + 1] - indptr[row]) / max(len(indices[steps]), 1)
        for j in range(len(reached)):
            sums[j] *= sampled * scales[reached[j]]
        best_keys, best = largest(reached, sums, keys.shape[1], None, None)
        for j in range(len(best)):
            keys[i, j], values[i, j] = best_keys[j], best[j]
