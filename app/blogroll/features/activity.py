"""Likes and reblogs as features: principal components of the log-weighted activity graph."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.features.projection import unit_rows
from blogroll.models.svd import truncated_svd
from blogroll.models.walks import Sparse

COMPONENTS = 48


def log_weighted(counts: csr_array) -> csr_array:
    return csr_array((np.log1p(counts.data, dtype=np.float32), counts.indices, counts.indptr), counts.shape)


@dataclass(frozen=True)
class ActivitySpace:
    """Places a user by the blogs they admire, or a blog by its admirers, whenever they arrived."""

    axes: Floats  # (partners, COMPONENTS)

    @classmethod
    def fit(cls, counts: csr_array, seed: int) -> tuple["ActivitySpace", "ActivitySpace"]:
        """Return the spaces of users and of blogs, for a users × blogs matrix of counts."""
        users, _, blogs = truncated_svd(log_weighted(counts), COMPONENTS, seed)
        return cls(blogs), cls(users)

    def encode(self, counts: Sparse, rows: slice) -> Floats:
        """Return a row of unit length or zero for each of those rows. Unknown partners are ignored."""
        starts = counts.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        weighted = Sparse(
            starts - starts[0], counts.indices[entries], np.log1p(counts.data[entries]), counts.columns
        )
        return unit_rows(weighted.times(self.axes, slice(0, len(weighted))))
