"""Likes and reblogs as features: principal components of the log-weighted activity graph."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys
from blogroll.features.projection import unit_rows
from blogroll.models.svd import truncated_svd
from blogroll.models.walks import Sparse

COMPONENTS = 48


def log_weighted(counts: csr_array) -> csr_array:
    return csr_array((np.log1p(counts.data, dtype=np.float32), counts.indices, counts.indptr), counts.shape)


@dataclass(frozen=True)
class ActivitySpace:
    """Places a user by the blogs they admire, or a blog by its admirers, whenever they arrived."""

    axes: Floats  # (partners with any likes or reblogs, COMPONENTS)
    places: Keys  # by partner, and once more for all later ones: the row of `axes`, or one past the last

    @classmethod
    def fit(cls, counts: csr_array, seed: int) -> tuple["ActivitySpace", "ActivitySpace"]:
        """Return the spaces of users and of blogs, for a users × blogs matrix of counts."""
        users, _, blogs = truncated_svd(log_weighted(counts), COMPONENTS, seed)
        return cls._of(blogs), cls._of(users)

    @classmethod
    def _of(cls, axes: Floats) -> "ActivitySpace":
        known = np.flatnonzero(axes.any(axis=1))
        places = np.full(len(axes) + 1, len(known), np.int32)
        places[known] = np.arange(len(known))
        return cls(axes[known], places)

    def encode(self, counts: Sparse, rows: slice) -> Floats:
        """Return a row of unit length or zero for each of those rows. Unknown partners are ignored."""
        starts = counts.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        partners = self.places.take(counts.indices[entries], mode="clip")
        weighted = Sparse(starts - starts[0], partners, np.log1p(counts.data[entries]), len(self.axes) + 1)
        return unit_rows(weighted.times(self.axes, slice(0, len(weighted))))
