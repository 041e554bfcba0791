"""A quick judge of factors, for tuning: whole score matrices instead of one request at a time."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys
from blogroll.training.blogs.site import thinned

MOST_USERS, MOST_BLOGS = 1_500, 20_000
DEPTH = 30  # deeper than a page, which steadies the figure


@dataclass(frozen=True)
class Quiz:
    users: Keys
    blogs: Keys
    answers: csr_array  # users × blogs, each row adding up to 1 or 0
    closed: tuple[Keys, Keys]  # the cells that may not be suggested

    @classmethod
    def of(
        cls, answers: csr_array, blogs: Keys, closed: csr_array | None = None, users: Keys | None = None
    ) -> "Quiz":
        """blogs: those to choose from, the likeliest first. users: by default, a sample of those answered."""
        blogs = blogs[:MOST_BLOGS]
        answers = answers[:, blogs].astype(bool).astype(np.float32)
        if users is None:
            users = thinned(np.flatnonzero(np.diff(answers.indptr)), MOST_USERS)
        answers = answers[users]
        answers = csr_array(answers / answers.sum(axis=1).clip(1)[:, None])
        return cls(
            users,
            blogs,
            answers,
            (users[:0], blogs[:0]) if closed is None else closed[users][:, blogs].nonzero(),
        )

    def __len__(self) -> int:
        return len(self.users)

    def score(self, user_rows: Floats, blog_rows: Floats) -> float:
        """Return the mean discounted share of each user's answers among their highest inner products."""
        scores = user_rows @ blog_rows.T
        scores[self.closed] = -np.inf
        users, blogs = self.answers.nonzero()
        answered, counted = scores[users, blogs], min(DEPTH + 1, len(self.blogs))
        scores.partition(-counted, axis=1)
        # Ties count against an answer, so that equal scores never look like a good ranking.
        places = (scores[users, -counted:] >= answered[:, None]).sum(axis=1)
        return float(self.answers.data @ ((places <= DEPTH) / np.log2(places + 1)) / len(self))
