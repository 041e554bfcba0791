"""Who followed and admired whom when the model was trained."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.activity import log_weighted
from blogroll.models.arrays import Rows
from blogroll.models.walk_kernels import lengths
from blogroll.models.walks import Sparse, nearest_rows
from blogroll.ranking.catalogue import Catalogue

NEIGHBOURS = 100
NEIGHBOUR_BUDGET = 16_000


class GraphArrays(NamedTuple):
    """A graph as compiled code takes it."""

    follows: Rows
    followers: Rows
    neighbours: Rows
    admired: Rows
    owners: Keys
    primaries: Keys


@dataclass(frozen=True)
class Graph:
    follows: Sparse  # users × blogs
    followers: Sparse  # blogs × users, each weighed by 1/√(1 + follows), heaviest first
    neighbours: Sparse  # blogs × blogs that share their followers
    admired: Sparse  # users × blogs, log-weighted likes and reblogs
    owners: Keys
    primaries: Keys

    @classmethod
    def of(cls, A: csr_array, activity: csr_array, catalogue: Catalogue) -> "Graph":
        follows = Sparse.of(A)
        choosiness = (1 / np.sqrt(np.diff(A.indptr).clip(1))).astype(np.float32)
        followers = follows.transposed(priority=choosiness)
        # RP3β (Paudel et al. 2016), with every degree to the power of one half.
        obscurity = (1 / np.sqrt(np.diff(followers.indptr).clip(1))).astype(np.float32)
        weights = choosiness[followers.indices] * np.repeat(obscurity, np.diff(followers.indptr))
        first_step = replace(followers, data=weights)
        neighbours = nearest_rows(
            first_step, follows, obscurity, NEIGHBOURS, NEIGHBOUR_BUDGET, diagonal=False
        )
        by_user = 1 / np.sqrt(1 + np.diff(A.indptr), dtype=np.float32)
        followers = replace(followers, data=by_user[followers.indices])
        admired = Sparse.of(log_weighted(activity))
        return cls(follows, followers, neighbours, admired, *primary_links(catalogue, A.shape[0]))

    @cached_property
    def arrays(self) -> GraphArrays:
        matrices = self.follows.arrays, self.followers.arrays, self.neighbours.arrays, self.admired.arrays
        return GraphArrays(*matrices, self.owners, self.primaries)


def primary_links(catalogue: Catalogue, users: int) -> tuple[Keys, Keys]:
    """Return each primary blog's owner and each user's primary blog. Side blogs stay unlinked.

    Both end with an extra NO_KEY, which answers for NO_KEY itself and, clipped, for any later key.
    """
    owners = np.append(np.where(catalogue.primary, catalogue.owner, NO_KEY), NO_KEY).astype(np.int32)
    primaries = np.full(users + 1, NO_KEY, np.int32)
    primaries[owners[owners != NO_KEY]] = np.flatnonzero(owners != NO_KEY)
    return owners, primaries


@njit(cache=True, nogil=True)
def linked(links: Keys, keys: Keys) -> Keys:
    """Return what each key leads to by one of the `primary_links`."""
    found = np.empty_like(keys)
    for i, key in enumerate(keys):
        found[i] = links[min(key, len(links) - 1)]
    return found


@njit(cache=True, nogil=True)
def rarity(matrix: Rows, rows: Keys) -> Floats:
    """Return 1/√(1 + length) of each row."""
    found = lengths(matrix[0], rows)
    for i in range(len(found)):
        found[i] = 1 / np.sqrt(found[i] + 1)
    return found
