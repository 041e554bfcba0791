"""A snapshot in the form that the blog model is fitted on: matrices and encoded features."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.space import Encoder, Features
from blogroll.features.terms import Hashes
from blogroll.models.svd import truncated_svd
from blogroll.ranking.blogs.arrivals import fingerprints
from blogroll.ranking.catalogue import Catalogue
from blogroll.storage.contents import blog_contents, user_contents
from blogroll.storage.snapshot import Activity, Edges, Snapshot

TERM_COMPONENTS = 48
_TERM_SAMPLE = 50_000


@dataclass(frozen=True)
class Site:
    snapshot: Snapshot
    catalogue: Catalogue
    encoder: Encoder
    users: Features
    blogs: Features
    term_axes: Floats  # principal axes of the terms, which give them a dense form
    fingerprints: Hashes

    @classmethod
    def of(cls, snapshot: Snapshot, catalogue: Catalogue, encoder: Encoder, seed: int) -> "Site":
        users = encoder.encode(user_contents(snapshot), "user")
        blogs = encoder.encode(blog_contents(snapshot), "blog")
        rng = np.random.default_rng(seed)
        sample = vstack([_described(side.terms, rng) for side in (users, blogs)], format="csr")
        axes = np.zeros((sample.shape[1], 0), np.float32)
        if sample.nnz:
            axes = truncated_svd(sample, TERM_COMPONENTS, seed, iterations=2)[2]
        prints = fingerprints(blogs.terms, encoder.space.vocabulary)
        return cls(snapshot, catalogue, encoder, users, blogs, axes, prints)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.snapshot.users), len(self.snapshot.blogs)

    def follows(self) -> csr_array:
        """Return A."""
        return matrix_of(self.snapshot.follows, self.shape)

    def activity(self) -> csr_array:
        return count_activity(self.snapshot.activity, self.shape)

    def showing(self, follows: Edges, activity: Activity) -> "Site":
        """Return the site with fewer edges. Posts that are no longer liked leave their admirers' features."""
        snapshot, before = replace(self.snapshot, follows=follows, activity=activity), self.snapshot.activity
        posts = [
            np.bincount(rows.user[rows.post != NO_KEY], minlength=self.shape[0])
            for rows in (before, activity)
        ]
        changed = posts[0] != posts[1]
        users = np.flatnonzero(changed).astype(np.int32)
        if not len(users):
            return replace(self, snapshot=snapshot)
        owner = self.catalogue.owner
        blogs = np.flatnonzero(self.catalogue.primary & (owner != NO_KEY) & changed[owner]).astype(np.int32)
        return replace(
            self,
            snapshot=snapshot,
            users=_overwrite(self.users, users, self.encoder.encode(user_contents(snapshot, users), "user")),
            blogs=_overwrite(self.blogs, blogs, self.encoder.encode(blog_contents(snapshot, blogs), "blog")),
        )


def matrix_of(edges: Edges, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(edges), np.float32), (edges.user, edges.blog)), shape)


def count_activity(activity: Activity, shape: tuple[int, int]) -> csr_array:
    """Return how often each user liked or reblogged each blog."""
    rows = activity.where(activity.blog != NO_KEY)
    return csr_array((rows.count.astype(np.float32), (rows.user, rows.blog)), shape)


def rows_of(features: Features, keys: Keys) -> Features:
    return Features(features.terms[keys], {source: rows[keys] for source, rows in features.dense.items()})


def _described(terms: csr_array, rng: np.random.Generator) -> csr_array:
    return terms[rng.permutation(np.flatnonzero(np.diff(terms.indptr)))[:_TERM_SAMPLE]]


def _overwrite(features: Features, keys: Keys, rows: Features) -> Features:
    order = np.arange(features.terms.shape[0])
    order[keys] = len(order) + np.arange(len(keys))
    dense = {source: block.copy() for source, block in features.dense.items()}
    for source, block in dense.items():
        block[keys] = rows.dense[source]
    return Features(vstack([features.terms, rows.terms], format="csr")[order], dense)
