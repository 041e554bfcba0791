"""Compiled loops over a few rows of a sparse matrix. Unsigned offsets save numba a test on each."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.models.arrays import Entries, Floats, Keys, Offsets, Rows, variable
from blogroll.models.lanes import WIDTH, broadcast, load, multiply_add, prefetch, prefetch_entry, store
from blogroll.models.sheet import cell, enumerate_keys, wipe, write
from blogroll.models.vote_kernels import largest

Spans = NDArray[np.uint64]  # (rows, 2) where the entries of each start and stop

ROW_LIMIT = variable(400)  # entries read of any one row, so that a hub costs no more than a busy account
_LEAST_PER_ROW = 8
_FETCHED_ENTRIES = 48  # of a row; from there on the processor sees the pattern
_FETCHED_ROWS = 16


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
def spread(matrix: Rows, votes: Entries, budget: int, sheet: Floats) -> Entries:
    """Return votes · matrix. Short rows are read whole, and long ones as far as the budget goes."""
    (_, indices, data), (rows, weights) = matrix, votes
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
            sheet[cell(sheet, key)] += weight * data[entry]
            read += np.uint64(1)
    for key in keys:
        keys[found], sums[found] = key, sheet[cell(sheet, key)]
        found += np.uint64(sheet[cell(sheet, key)] != 0)
        sheet[cell(sheet, key)] = 0
    return keys[:found], sums[:found]


@njit(cache=True, nogil=True, fastmath=True)
def dot(matrix: Rows, rows: Keys, votes: Entries, limit: int, sheet: Floats) -> Floats:
    """Return matrix[rows] · votes."""
    (_, indices, data), (keys, values), sums = matrix, votes, np.zeros(len(rows), np.float32)
    if not len(keys):
        return sums
    spans = _spans(matrix, rows, limit)
    write(sheet, keys, values)
    for i in range(len(rows)):
        total = np.float32(0)
        for entry in range(spans[i, 0], spans[i, 1]):
            total += sheet[cell(sheet, indices[entry])] * data[entry]
        sums[i] = total
    wipe(sheet, keys)
    return sums


@njit(cache=True, nogil=True)
def block(matrix: Rows, rows: Keys, columns: Keys, limit: int, sheet: Floats) -> Floats:
    """Return matrix[rows] at the distinct columns, after one more column that takes all other entries."""
    _, indices, data = matrix
    spans, cells = _spans(matrix, rows, limit), np.zeros((len(rows), 1 + len(columns)), np.float32)
    write(sheet, columns, np.arange(1, 1 + len(columns), dtype=np.float32))
    for i in range(len(rows)):
        for entry in range(spans[i, 0], spans[i, 1]):
            cells[i, np.uint32(sheet[cell(sheet, indices[entry])])] = data[entry]
    wipe(sheet, columns)
    return cells


@njit(cache=True, nogil=True, fastmath=True)
def products(matrix: Rows, rows: Keys, few: Rows, limit: int, sheet: Floats) -> Floats:
    """Return matrix[rows] · fewᵀ, padded to whole lanes."""
    (_, indices, data), (few_starts, few_columns, few_data) = matrix, few
    spans, width = _spans(matrix, rows, limit), -(-(len(few_starts) - 1) // WIDTH) * WIDTH
    sums = np.empty((len(rows), width), np.float32)
    shared, values = np.empty(limit, np.uint32), np.empty(limit, np.float32)
    transposed = np.zeros((1 + enumerate_keys(sheet, few_columns), width), np.float32)
    for j in range(len(few_starts) - 1):
        for entry in range(np.uint64(few_starts[j]), np.uint64(few_starts[j + 1])):
            transposed[np.uint32(sheet[cell(sheet, few_columns[entry])]), j] = few_data[entry]
    for i in range(len(rows)):
        found = np.uint64(0)
        for entry in range(spans[i, 0], spans[i, 1]):
            number = np.uint32(sheet[cell(sheet, indices[entry])])
            shared[found], values[found] = number, data[entry]
            found += np.uint64(number != 0)
        for k in range(0, width, WIDTH):
            total = broadcast(0)
            for hit in range(found):
                total = multiply_add(broadcast(values[hit]), load(transposed, shared[hit], k), total)
            store(sums, i, k, total)
    wipe(sheet, few_columns)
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


@njit(cache=True, nogil=True)
def take_dense(matrix: Floats, rows: Keys) -> Floats:
    """Return matrix[rows], asking for rows ahead of their turn. Nothing is checked."""
    taken = np.empty((len(rows), matrix.shape[1]), np.float32)
    for i in range(-_FETCHED_ROWS, len(rows)):
        if i + _FETCHED_ROWS < len(rows):
            for k in range(0, matrix.shape[1], WIDTH):
                prefetch(matrix, rows[i + _FETCHED_ROWS], k)
        if i >= 0:
            row = rows[i]
            for k in range(matrix.shape[1]):
                taken[i, k] = matrix[row, k]
    return taken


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
        reached, sums = spread(second, (indices[steps], data[steps]), budget, sheet)
        sampled = (indptr[row + 1] - indptr[row]) / max(len(indices[steps]), 1)
        for j in range(len(reached)):
            sums[j] *= sampled * scales[reached[j]]
        best_keys, best = largest((reached, sums), keys.shape[1], None, None)
        for j in range(len(best)):
            keys[i, j], values[i, j] = best_keys[j], best[j]
