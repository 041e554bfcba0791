"""Work on blocks of rows, on every core.

Blocks depend on the data alone and results come back in order, so the number of threads never changes a sum.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from blogroll.models.arrays import Floats, Offsets

Result = TypeVar("Result")

BLOCK_ROWS = 2048
ENTRIES_PER_ROW = 16  # as much work as the dense algebra of one row


def row_blocks(rows: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def sparse_blocks(indptr: Offsets, size: int = BLOCK_ROWS * ENTRIES_PER_ROW) -> list[slice]:
    """Cut the rows of a CSR matrix into blocks of about equal work, `size` entries' worth."""
    work = indptr + ENTRIES_PER_ROW * np.arange(len(indptr))
    cuts = work.searchsorted(np.arange(0, work[-1], size))
    return [slice(start, stop) for start, stop in pairwise(np.union1d(cuts, [len(indptr) - 1]).tolist())]


def map_blocks(work: Callable[[slice], Result], blocks: list[slice]) -> list[Result]:
    """Run `work`, which should release the GIL, on each block. NUMBA_NUM_THREADS limits the threads."""
    if len(blocks) <= 1:
        return [work(block) for block in blocks]
    threads = numba.config.NUMBA_NUM_THREADS
    with without_blas_threads(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, blocks))


def fill_rows(rows: int, width: int, work: Callable[[slice], Floats]) -> Floats:
    """Return the matrix whose blocks of rows `work` makes, so that its temporaries are only a block long."""
    if rows <= BLOCK_ROWS:
        return work(slice(0, rows))
    matrix = np.empty((rows, width), np.float32)
    map_blocks(lambda block: np.copyto(matrix[block], work(block)), row_blocks(rows))
    return matrix


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """After even a small product they go on spinning for a while, and take the cores from our blocks."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
