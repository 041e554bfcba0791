"""One split of a site, with its questions and the matrices that the published methods take."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from blogroll.evaluation.blogs import splits
from blogroll.evaluation.blogs.published import Matrices
from blogroll.evaluation.blogs.sources import Sources
from blogroll.training.blogs.questions import Question, pose
from blogroll.training.blogs.split import Split

FEWEST_NEWCOMERS = 15  # fewer users say nothing, and fewer blogs would nearly all fit in one list
REHEARSED_QUESTIONS = 500
MOST_REHEARSED_BLOGS = 300_000  # a larger site is like the paper's, and gets the paper's ranks


@dataclass(frozen=True)
class BlogProblem:
    split: Split
    cases: dict[str, list[Question]]  # only those that have questions
    follows: csr_array  # those that the split shows
    users: Sources
    blogs: Sources
    seed: int
    rehearsal: "BlogProblem | None" = None  # made of what the split shows, so safe to tune on

    @classmethod
    def of(cls, split: Split, questions: int, seed: int) -> "BlogProblem":
        """It has no features yet, since they take much memory and not every method needs them."""
        problem = cls._pose(split, questions, seed)
        if split.visible.shape[1] > MOST_REHEARSED_BLOGS:
            return problem
        return replace(problem, rehearsal=cls._pose(splits.inner(split, seed), REHEARSED_QUESTIONS, seed))

    @classmethod
    def _pose(cls, split: Split, questions: int, seed: int) -> "BlogProblem":
        # Every new user is asked with their likes and reblogs, since the published methods get those too.
        told = replace(split, visible=replace(split.visible, snapshot=split.history))
        posed = pose(told, np.random.default_rng(seed), questions)
        cases: dict[str, list[Question]] = {"known": posed["known"]} if posed["known"] else {}
        if len(posed["new user"]) >= FEWEST_NEWCOMERS:
            cases["new user"] = posed["new user"]
        if posed["new blog"] and np.count_nonzero(split.new_blogs) >= FEWEST_NEWCOMERS:
            cases["new blog"] = posed["new blog"]
        users, blogs = map(Sources.none, split.visible.shape)
        return cls(split, cases, split.visible.follows(), users, blogs, seed)

    def with_features(self) -> "BlogProblem":
        users, blogs = Sources.both(self.split.visible.showing(self.split.history), self.seed)
        rehearsal = self.rehearsal and self.rehearsal.with_features()
        return replace(self, users=users, blogs=blogs, rehearsal=rehearsal)

    def separable_sources(self) -> list[str]:
        """Return the sources that both sides have, unless there is but one in all."""
        users, blogs = self.users.columns, self.blogs.columns
        return [source for source in users if source in blogs] if len(users | blogs) > 1 else []

    def only(self, source: str) -> "BlogProblem":
        rehearsal = self.rehearsal and self.rehearsal.only(source)
        return replace(
            self, users=self.users.only(source), blogs=self.blogs.only(source), rehearsal=rehearsal
        )

    @property
    def matrices(self) -> Matrices:
        new = self.split.new_users, self.split.new_blogs
        return Matrices(self.follows, self.users.rows, self.blogs.rows, *new, self.seed)
