"""Who followed and admired whom when the model was trained."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Keys
from blogroll.features.activity import log_weighted
from blogroll.models.walks import Sparse, Votes, nearest_rows
from blogroll.ranking.catalogue import Catalogue

NEIGHBOURS = 100
NEIGHBOUR_BUDGET = 16_000


@dataclass(frozen=True)
class Graph:
    follows: Sparse  # users × blogs
    followers: Sparse  # blogs × users, the choosiest first: theirs are the follows that say the most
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
        rarity = (1 / np.sqrt(np.diff(followers.indptr).clip(1))).astype(np.float32)
        weights = choosiness[followers.indices] * np.repeat(rarity, np.diff(followers.indptr))
        first_step = replace(followers, data=weights)
        neighbours = nearest_rows(first_step, follows, rarity, NEIGHBOURS, NEIGHBOUR_BUDGET, diagonal=False)
        admired = Sparse.of(log_weighted(activity))
        return cls(follows, followers, neighbours, admired, *primary_links(catalogue, A.shape[0]))

    def owner_of(self, blogs: Keys) -> Keys:
        return self.owners.take(blogs, mode="clip")

    def to_owners(self, blogs: Votes) -> Votes:
        return _relabel(blogs, self.owners)

    def to_blogs(self, users: Votes) -> Votes:
        return _relabel(users, self.primaries)


def primary_links(catalogue: Catalogue, users: int) -> tuple[Keys, Keys]:
    """Return each primary blog's owner and each user's primary blog. Side blogs stay unlinked.

    Both end with an extra NO_KEY, which answers for NO_KEY itself and, clipped, for any later key.
    """
    owners = np.append(np.where(catalogue.primary, catalogue.owner, NO_KEY), NO_KEY).astype(np.int32)
    primaries = np.full(users + 1, NO_KEY, np.int32)
    primaries[owners[owners != NO_KEY]] = np.flatnonzero(owners != NO_KEY)
    return owners, primaries


def _relabel(votes: Votes, links: Keys) -> Votes:
    keys = links.take(votes.keys, mode="clip")
    linked = keys != NO_KEY
    return Votes(keys[linked], votes.values[linked])
