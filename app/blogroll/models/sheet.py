"""A row of zeros to work on, with a cell for every column of a sparse matrix and a spare one at the end.

A kernel wipes what it wrote, so its cost does not depend on the size of the matrix. Unlike a hash table, a
sheet leaves the loops no branch for the processor to guess wrong.
"""

import threading

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats, Keys


class _Sheets(threading.local):
    _sheet: Floats = np.zeros(0, np.float32)

    def covering(self, columns: int) -> Floats:
        """Return the calling thread's sheet."""
        if len(self._sheet) <= columns:
            self._sheet = np.zeros(2 * columns + 1, np.float32)
        return self._sheet


sheet_for = _Sheets().covering


@njit(cache=True, nogil=True, inline="always")
def cell(sheet: Floats, key: int) -> np.uint64:
    """A key that is negative or too large gets the spare cell."""
    return min(np.uint64(np.int64(key)), np.uint64(len(sheet) - 1))


@njit(cache=True, nogil=True)
def write(sheet: Floats, keys: Keys, values: Floats) -> None:
    for i in range(len(keys)):
        sheet[cell(sheet, keys[i])] = values[i]
    sheet[-1] = 0


@njit(cache=True, nogil=True)
def wipe(sheet: Floats, keys: Keys) -> None:
    for key in keys:
        sheet[cell(sheet, key)] = 0


@njit(cache=True, nogil=True)
def enumerate_keys(sheet: Floats, keys: Keys) -> int:
    """Write 1, 2, 3 … into the cells of the distinct keys, and return how many they are."""
    count = 0
    for key in keys:
        known = sheet[cell(sheet, key)]
        count += known == 0
        sheet[cell(sheet, key)] = known + np.float32(count * (known == 0))
    sheet[-1] = 0
    return count
