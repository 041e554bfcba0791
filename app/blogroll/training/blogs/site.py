"""A snapshot in the form that the blog model is fitted on: matrices and encoded features."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.space import Encoder, Features
from blogroll.features.terms import Hashes
from blogroll.models.cluster import LOCAL, Cluster
from blogroll.models.svd import truncated_svd
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.twins import fingerprints
from blogroll.ranking.catalogue import Catalogue
from blogroll.storage.contents import blog_contents, user_contents
from blogroll.storage.snapshot import Activity, Edges, Snapshot

TERM_COMPONENTS = 48
_TERM_SAMPLE = 30_000


@dataclass(frozen=True)
class Site:
    snapshot: Snapshot
    catalogue: Catalogue
    encoder: Encoder
    users: Features
    blogs: Features
    term_axes: Floats  # principal axes of the terms, which give them a dense form
    fingerprints: Hashes
    cluster: Cluster  # for the fits of the whole site; trials of settings stay on this machine

    @classmethod
    def of(
        cls, snapshot: Snapshot, catalogue: Catalogue, encoder: Encoder, cluster: Cluster = LOCAL
    ) -> "Site":
        users = encoder.encode_on(cluster, user_contents(snapshot), "user")
        blogs = encoder.encode_on(cluster, blog_contents(snapshot), "blog")
        prints = fingerprints(blogs.terms, encoder.space.vocabulary)
        return cls(snapshot, catalogue, encoder, users, blogs, _term_axes(users, blogs), prints, cluster)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.snapshot.users), len(self.snapshot.blogs)

    def follows(self) -> csr_array:
        """Return A."""
        return matrix_of(self.snapshot.follows, self.shape)

    def activity(self) -> csr_array:
        return count_activity(self.snapshot.activity, self.shape)

    def showing(self, snapshot: Snapshot) -> "Site":
        """Return the site with only some of its edges, or with more. Features follow likes and reblogs."""
        users, blogs = self.users_in(snapshot), self._blogs_in(snapshot)
        if users is self.users:
            return replace(self, snapshot=snapshot)
        return replace(self, snapshot=snapshot, users=users, blogs=blogs, term_axes=_term_axes(users, blogs))

    def users_in(self, snapshot: Snapshot) -> Features:
        """Return the users' features as `showing` would."""
        keys = _changed(self.snapshot.activity, snapshot.activity, self.shape[0])
        if not len(keys):
            return self.users
        return _overwrite(self.users, keys, self.encoder.encode(user_contents(snapshot, keys), "user"))

    def _blogs_in(self, snapshot: Snapshot) -> Features:
        old, new = (each.activity.where(each.activity.reblog) for each in (self.snapshot, snapshot))
        owned = np.isin(self.catalogue.owner, _changed(old, new, self.shape[0]))
        keys = np.flatnonzero(self.catalogue.primary & owned).astype(np.int32)
        if not len(keys):
            return self.blogs
        return _overwrite(self.blogs, keys, self.encoder.encode(blog_contents(snapshot, keys), "blog"))


def matrix_of(edges: Edges, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(edges), np.float32), (edges.user, edges.blog)), shape)


def count_activity(activity: Activity, shape: tuple[int, int]) -> csr_array:
    """Return how often each user liked or reblogged each blog."""
    rows = activity.where(activity.blog != NO_KEY)
    return csr_array((rows.count.astype(np.float32), (rows.user, rows.blog)), shape)


def thinned(rows: NDArray[np.integer], most: int) -> Keys:
    """Return at most `most` of the rows, evenly spaced."""
    return rows[:: max(1, ceil(len(rows) / most))].astype(np.int32)


def _term_axes(*sides: Features) -> Floats:
    samples = [
        side.terms.take(thinned(np.flatnonzero(np.diff(side.terms.indptr)), _TERM_SAMPLE)) for side in sides
    ]
    sample = Sparse.stack(samples).to_scipy()
    if not sample.nnz:
        return np.zeros((sample.shape[1], 0), np.float32)
    return truncated_svd(sample, TERM_COMPONENTS, seed=0, iterations=2)[2]


def _changed(one: Activity, other: Activity, users: int) -> Keys:
    """Return the users whose liked or reblogged posts differ. One activity must hold the other."""
    posts = [np.bincount(rows.user[rows.post != NO_KEY], minlength=users) for rows in (one, other)]
    return np.flatnonzero(posts[0] != posts[1]).astype(np.int32)


def _overwrite(features: Features, keys: Keys, rows: Features) -> Features:
    order = np.arange(len(features.terms), dtype=np.int32)
    order[keys] = len(order) + np.arange(len(keys))
    dense = {source: block.copy() for source, block in features.dense.items()}
    for source, block in dense.items():
        block[keys] = rows.dense[source]
    return Features(Sparse.stack([features.terms, rows.terms]).take(order), dense)
