"""Compiled loops over a few rows of a sparse matrix.

Each call builds a hash table as large as its own work, so its cost does not depend on the size of the
matrix and threads share no state.
"""

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats, Keys, Mask, Offsets

_EMPTY = -1
_LEAST_PER_ROW = 8
_RIDGE_STEPS = 6


@njit(cache=True, nogil=True)
def _table(entries: int) -> Keys:
    size = 64
    while size < 2 * entries:
        size *= 2
    return np.full(size, _EMPTY, np.int32)


@njit(cache=True, nogil=True, inline="always")
def _cell(table: Keys, keys: Keys, key: int) -> int:
    """Return the cell that holds the position of `key` in `keys`, or the empty one that would."""
    last = np.uint64(len(table) - 1)
    cell = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & last
    while table[cell] != _EMPTY and keys[np.uint32(table[cell])] != key:
        cell = (cell + np.uint64(1)) & last
    return cell  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def _positions(keys: Keys) -> Keys:
    # Mostly empty, because most look-ups miss and a miss ends at the first empty cell.
    table = _table(8 * len(keys))
    for position in range(len(keys)):
        table[_cell(table, keys, keys[position])] = position
    return table


@njit(cache=True, nogil=True, inline="always")
def _span(indptr: Offsets, row: int, limit: int) -> tuple[int, int]:
    """Return where a row's first `limit` entries lie. A row that the matrix lacks is empty."""
    if row < 0 or row >= len(indptr) - 1:
        return 0, 0
    return indptr[row], min(indptr[row + 1], indptr[row] + limit)


@njit(cache=True, nogil=True)
def lengths(indptr: Offsets, rows: Keys) -> Floats:
    found = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        start, stop = _span(indptr, rows[i], indptr[-1])
        found[i] = stop - start
    return found


@njit(cache=True, nogil=True)
def _row_limit(indptr: Offsets, rows: Keys, budget: int) -> tuple[int, int]:
    """Return how many entries of each row fit the budget, and their total. Short rows are read whole."""
    limit = budget
    while True:
        total = 0
        for row in rows:
            start, stop = _span(indptr, row, limit)
            total += stop - start
        if total <= budget or limit <= _LEAST_PER_ROW:
            return limit, total
        limit = max(_LEAST_PER_ROW, min(limit * 3 // 4, limit * budget // total))


@njit(cache=True, nogil=True)
def spread(
    indptr: Offsets, indices: Keys, data: Floats, rows: Keys, weights: Floats, budget: int
) -> tuple[Keys, Floats]:
    limit, total = _row_limit(indptr, rows, budget)
    table = _table(total)
    keys, sums = np.empty(total, np.int32), np.zeros(total, np.float32)
    found = 0
    for i in range(len(rows)):
        start, stop = _span(indptr, rows[i], limit)
        for entry in range(start, stop):
            key = indices[np.uint64(entry)]
            cell = _cell(table, keys, key)
            if table[cell] == _EMPTY:
                table[cell], keys[found] = found, key
                found += 1
            sums[np.uint32(table[cell])] += weights[i] * data[np.uint64(entry)]
    return keys[:found], sums[:found]


@njit(cache=True, nogil=True)
def look_up(keys: Keys, values: Floats, wanted: Keys) -> Floats:
    table, found = _positions(wanted), np.zeros(len(wanted), np.float32)
    for i in range(len(keys)):
        position = table[_cell(table, wanted, keys[i])]
        if position != _EMPTY:
            found[position] = values[i]
    return found


@njit(cache=True, nogil=True)
def dot(
    indptr: Offsets, indices: Keys, data: Floats, rows: Keys, keys: Keys, values: Floats, limit: int
) -> Floats:
    table, sums = _positions(keys), np.zeros(len(rows), np.float32)
    for i in range(len(rows)):
        start, stop = _span(indptr, rows[i], limit)
        for entry in range(start, stop):
            position = table[_cell(table, keys, indices[np.uint64(entry)])]
            if position != _EMPTY:
                sums[i] += values[position] * data[entry]
    return sums


@njit(cache=True, nogil=True)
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
    found, floor = 0, np.float32(0)
    for i in range(len(keys)):
        if values[i] > floor:
            if mask is not None and not mask[keys[i]]:
                continue
            if excluded is not None and _holds(excluded, keys[i]):
                continue
            place = found
            while place > 0 and best[place - 1] < values[i]:
                best_keys[place], best[place] = best_keys[place - 1], best[place - 1]
                place -= 1
            best_keys[place], best[place] = keys[i], values[i]
            found = min(found + 1, count)
            floor = best[count - 1]
    return best_keys[:found], best[:found]


@njit(cache=True, nogil=True)
def take(
    indptr: Offsets, indices: Keys, data: Floats, rows: Keys, limit: int
) -> tuple[Offsets, Keys, Floats]:
    starts = np.zeros(len(rows) + 1, np.int64)
    for i in range(len(rows)):
        start, stop = _span(indptr, rows[i], limit)
        starts[i + 1] = starts[i] + stop - start
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for i in range(len(rows)):
        shift = _span(indptr, rows[i], limit)[0] - starts[i]
        for entry in range(starts[i], starts[i + 1]):
            columns[entry], values[entry] = indices[entry + shift], data[entry + shift]
    return starts, columns, values


@njit(cache=True, nogil=True)
def _renumber(indices: Keys) -> tuple[Keys, Keys, Keys]:
    """Return a table of the distinct columns, those columns, and each entry's position among them."""
    table, keys, local = _table(len(indices)), np.empty_like(indices), np.empty_like(indices)
    found = 0
    for entry in range(len(indices)):
        cell = _cell(table, keys, indices[entry])
        if table[cell] == _EMPTY:
            table[cell], keys[found] = found, indices[entry]
            found += 1
        local[entry] = table[cell]
    return table, keys[:found], local


@njit(cache=True, nogil=True, fastmath=True)
def products(
    indptr: Offsets,
    indices: Keys,
    data: Floats,
    other_indptr: Offsets,
    other_indices: Keys,
    other_data: Floats,
) -> Floats:
    """Return A Bᵀ as a dense matrix, for a B of few rows."""
    table, keys, local = _renumber(other_indices)
    width = len(other_indptr) - 1
    transposed = np.zeros((len(keys), width), np.float32)
    for j in range(width):
        for entry in range(other_indptr[j], other_indptr[j + 1]):
            transposed[local[entry], j] = other_data[entry]
    sums = np.zeros((len(indptr) - 1, width), np.float32)
    for i in range(len(sums)):
        for entry in range(indptr[i], indptr[i + 1]):
            position = table[_cell(table, keys, indices[entry])]
            if position != _EMPTY:
                value = data[entry]
                for j in range(width):
                    sums[i, j] += value * transposed[position, j]
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def reconstruct(indptr: Offsets, indices: Keys, data: Floats, target: Floats, lam: float) -> Floats:
    """Solve (N Nᵀ + λI) w = target by conjugate gradients, for the small matrix N."""
    _, keys, local = _renumber(indices)
    count = len(target)
    weights, residual, direction = np.zeros(count, np.float32), target.copy(), target.copy()
    product, image = np.empty(count, np.float32), np.empty(len(keys), np.float32)
    error = np.float32(0)
    for i in range(count):
        error += residual[i] * residual[i]
    for _ in range(_RIDGE_STEPS):
        if error < 1e-12:
            break
        image[:] = 0
        for i in range(count):
            for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                image[np.uint32(local[entry])] += direction[i] * data[entry]
        curvature = np.float32(0)
        for i in range(count):
            total = np.float32(lam) * direction[i]
            for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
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
def neighbours(
    first: tuple[Offsets, Keys, Floats],
    second: tuple[Offsets, Keys, Floats],
    scales: Floats,
    start: int,
    budget: int,
    keys: Keys,
    values: Floats,
) -> None:
    """Fill `keys` and `values` with the largest entries of first · second · diag(scales)."""
    indptr, indices, data = first
    for i in range(len(keys)):
        row = start + i
        steps = slice(indptr[row], min(indptr[row + 1], indptr[row] + budget // _LEAST_PER_ROW // 4))
        reached, sums = spread(second[0], second[1], second[2], indices[steps], data[steps], budget)
        sampled = (indptr[row + 1] - indptr[row]) / max(len(indices[steps]), 1)
        for j in range(len(reached)):
            sums[j] *= sampled * scales[reached[j]]
        best_keys, best = largest(reached, sums, keys.shape[1], None, None)
        for j in range(len(best)):
            keys[i, j], values[i, j] = best_keys[j], best[j]


@njit(cache=True, nogil=True)
def block(indptr: Offsets, indices: Keys, data: Floats, rows: Keys, columns: Keys, limit: int) -> Floats:
    table, cells = _positions(columns), np.zeros((len(rows), len(columns)), np.float32)
    for i in range(len(rows)):
        start, stop = _span(indptr, rows[i], limit)
        for entry in range(start, stop):
            position = table[_cell(table, columns, indices[np.uint64(entry)])]
            if position != _EMPTY:
                cells[i, position] = data[entry]
    return cells
