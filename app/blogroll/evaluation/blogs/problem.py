"""One split of a site, with its features in the form that the published methods take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.evaluation.blogs.published import Matrices
from blogroll.features.activity import log_weighted
from blogroll.models.svd import truncated_svd
from blogroll.training.blogs.split import Split

COMPONENTS = 200  # of each sparse source


@dataclass(frozen=True)
class BlogProblem:
    split: Split
    sources: dict[
        str, tuple[Floats, Floats]
    ]  # of users and of blogs; a side without the source has no columns
    seed: int

    @classmethod
    def of(cls, split: Split, seed: int) -> "BlogProblem":
        site = split.before
        sides = (site.users, site.blogs)
        activity = log_weighted(site.activity())
        blocks = [
            {
                "activity": _components(counts, seed),
                "terms": _components(features.terms, seed),
                **features.dense,
            }
            for counts, features in zip((activity, activity.T.tocsr()), sides, strict=True)
        ]
        users, blogs = ({source: rows for source, rows in side.items() if rows.any()} for side in blocks)
        no_users, no_blogs = (np.zeros((count, 0), np.float32) for count in site.shape)
        sources = {
            source: (users.get(source, no_users), blogs.get(source, no_blogs)) for source in users | blogs
        }
        return cls(split, sources, seed)

    @cached_property
    def matrices(self) -> Matrices:
        split = self.split
        X, Y = (
            np.hstack([np.zeros((count, 0), np.float32), *(pair[side] for pair in self.sources.values())])
            for side, count in enumerate(split.visible.shape)
        )
        return Matrices(split.visible.follows(), X, Y, split.new_users, split.new_blogs, self.seed)


def _components(matrix: csr_array, seed: int) -> Floats:
    """Return principal components whose rows, like those of the dense sources, have about unit length."""
    if not matrix.nnz:
        return np.zeros((matrix.shape[0], 0), np.float32)
    U, s, _ = truncated_svd(matrix, min(COMPONENTS, *matrix.shape), seed, iterations=2)
    return U * (s / np.linalg.norm(s)) * np.float32(np.sqrt(np.count_nonzero(np.diff(matrix.indptr))))
