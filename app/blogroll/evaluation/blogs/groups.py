"""Users by how many blogs they follow, and blogs by how many followers they have."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys

GROUPS = ("low", "medium", "high")
PAPER_LIMITS = (40, 100)
LEAST_SHARE = 0.05  # of the follows, that each group must hold

Limits = tuple[int, int]  # the most follows, or followers, of the low and of the medium group


@dataclass(frozen=True)
class Groups:
    users: Keys  # each one's place in GROUPS
    blogs: Keys

    @classmethod
    def of(cls, A: csr_array, user_limits: Limits, blog_limits: Limits) -> "Groups":
        users = np.searchsorted(user_limits, A.sum(axis=1))
        blogs = np.searchsorted(blog_limits, A.sum(axis=0))
        return cls(users.astype(np.int32), blogs.astype(np.int32))


def limits_for(degrees: Floats) -> Limits:
    """Return the paper's limits, or where they would leave a group nearly empty, thirds of the follows."""
    held = np.bincount(np.searchsorted(PAPER_LIMITS, degrees), degrees, len(GROUPS))
    if held.min() >= LEAST_SHARE * held.sum():
        return PAPER_LIMITS
    low, medium = np.quantile(degrees, [1 / 3, 2 / 3], weights=degrees, method="inverted_cdf")
    return int(low), int(max(medium, low + 1))
