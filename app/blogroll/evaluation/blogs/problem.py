"""One split of a site, with its features in the form that the published methods take."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.evaluation.blogs import splits
from blogroll.evaluation.blogs.published import Matrices
from blogroll.features.activity import log_weighted
from blogroll.features.space import Features
from blogroll.models.svd import truncated_svd
from blogroll.training.blogs.questions import Question, pose
from blogroll.training.blogs.split import Split

COMPONENTS = 200  # of each sparse source
FEWEST_NEWCOMERS = 15  # fewer users say nothing, and fewer blogs would nearly all fit in one list
REHEARSED_QUESTIONS = 500


@dataclass(frozen=True)
class BlogProblem:
    split: Split
    cases: dict[str, list[Question]]  # only those that have questions
    users: dict[str, Floats]  # features by source
    blogs: dict[str, Floats]
    seed: int
    rehearsal: "BlogProblem | None" = None  # made of what the split shows, so safe to tune on

    @classmethod
    def of(cls, split: Split, questions: int, seed: int) -> "BlogProblem":
        rehearsal = cls._pose(splits.inner(split, seed), REHEARSED_QUESTIONS, seed)
        return replace(cls._pose(split, questions, seed), rehearsal=rehearsal)

    @classmethod
    def _pose(cls, split: Split, questions: int, seed: int) -> "BlogProblem":
        site = split.before
        # Every new user is asked with their likes and reblogs, since the published methods get those too.
        posed = pose(replace(split, visible=site), np.random.default_rng(seed), questions)
        cases: dict[str, list[Question]] = {"known": posed["known"]} if posed["known"] else {}
        if len(posed["new user"]) >= FEWEST_NEWCOMERS:
            cases["new user"] = posed["new user"]
        if posed["new blog"] and np.count_nonzero(split.new_blogs) >= FEWEST_NEWCOMERS:
            cases["new blog"] = posed["new blog"]
        activity = log_weighted(site.activity())
        users, blogs = _sources(site.users, activity, seed), _sources(site.blogs, activity.T.tocsr(), seed)
        return cls(split, cases, users, blogs, seed)

    def only(self, source: str) -> "BlogProblem":
        users, blogs = ({source: side[source]} if source in side else {} for side in (self.users, self.blogs))
        return replace(
            self, users=users, blogs=blogs, rehearsal=self.rehearsal and self.rehearsal.only(source)
        )

    @cached_property
    def matrices(self) -> Matrices:
        split = self.split
        X, Y = (
            np.hstack([np.zeros((count, 0), np.float32), *side.values()])
            for side, count in zip((self.users, self.blogs), split.visible.shape, strict=True)
        )
        return Matrices(split.visible.follows(), X, Y, split.new_users, split.new_blogs, self.seed)


def _sources(features: Features, activity: csr_array, seed: int) -> dict[str, Floats]:
    sparse = {"activity": activity, "terms": features.terms.to_scipy()}
    components = {source: _components(matrix, seed) for source, matrix in sparse.items() if matrix.nnz}
    return components | {
        source: rows.astype(np.float32) for source, rows in features.dense.items() if rows.any()
    }


def _components(matrix: csr_array, seed: int) -> Floats:
    """Return principal components whose rows, like those of the dense sources, have about unit length."""
    U, s, _ = truncated_svd(matrix, min(COMPONENTS, *matrix.shape), seed, iterations=2)
    return U * (s / np.linalg.norm(s)) * np.float32(np.sqrt(np.count_nonzero(np.diff(matrix.indptr))))
