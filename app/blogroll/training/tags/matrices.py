"""Small constructions on sparse matrices."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from blogroll.arrays import Keys
from blogroll.models.walks import Sparse


def grouping(groups: Keys, count: int) -> csr_array:
    """Return the matrix that, from the left, adds up the rows of each of `count` groups."""
    members = np.arange(len(groups), dtype=np.int32)
    return csr_array((np.ones(len(groups), np.float32), (groups, members)), shape=(count, len(groups)))


def heaviest(matrix: csr_array, width: int) -> csr_array:
    """Keep the `width` largest entries of each row, largest first. Entries must be positive."""
    return Sparse.of(matrix.sorted_indices()).ranked(width).to_scipy()


def unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return diags_array(1 / lengths.clip(min=1e-9), format="csr") @ matrix
