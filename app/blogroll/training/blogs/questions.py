"""Questions with known answers, put exactly as the service would put them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from blogroll import limits
from blogroll.arrays import NO_KEY, Keys
from blogroll.ranking.blogs.question import FOLLOWERS_READ, Asker
from blogroll.ranking.blogs.ranker import Case
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.eligible import Eligible, Pool
from blogroll.storage.contents import blog_contents, user_contents
from blogroll.storage.entities import Content
from blogroll.storage.snapshot import Snapshot
from blogroll.training.blogs.site import count_activity, matrix_of
from blogroll.training.blogs.split import MOST_ASKED, Split

GIVEN_FOLLOWS = (1, 2, 3, 3, 4, 5, 8)  # what a user who is just starting has followed


@dataclass(frozen=True)
class Question:
    asker: Asker
    eligible: Eligible
    answers: Keys


class Askers:
    """Describes the users of a site as the database would."""

    def __init__(self, snapshot: Snapshot, catalogue: Catalogue) -> None:
        activity, shape = snapshot.activity, (len(snapshot.users), len(snapshot.blogs))
        self.follows = matrix_of(snapshot.follows, shape)
        self.followers = self.follows.T.tocsr()
        self.likes = count_activity(activity.where(~activity.reblog), shape)
        self.reblogs = count_activity(activity.where(activity.reblog), shape)
        self.avoided = matrix_of(snapshot.avoided, shape)
        owned = np.flatnonzero(catalogue.owner != NO_KEY)
        self.owned = csr_array((1 + catalogue.primary[owned], (catalogue.owner[owned], owned)), shape)

    def describe(self, user: int) -> Asker:
        owned, marks = row_of(self.owned, user)
        blog = int(owned[marks == 2][0]) if 2 in marks else NO_KEY
        liked, like_counts = row_of(self.likes, user)
        reblogged, reblog_counts = row_of(self.reblogs, user)
        return Asker(
            user=user,
            follows=row_of(self.follows, user)[0],
            followers=row_of(self.followers, blog)[0][:FOLLOWERS_READ] if blog != NO_KEY else owned[:0],
            liked=liked,
            like_counts=like_counts,
            reblogged=reblogged,
            reblog_counts=reblog_counts,
            blog=blog,
        )

    def question(self, asker: Asker, pool: Pool, answers: Keys) -> Question:
        closed = [asker.follows, row_of(self.owned, asker.user)[0], row_of(self.avoided, asker.user)[0]]
        eligible = Eligible(pool, np.unique(np.concatenate(closed)))
        return Question(asker, eligible, eligible.keep(answers))


def row_of(matrix: csr_array, row: int) -> tuple[Keys, Keys]:
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    counts = np.minimum(matrix.data[span].astype(np.int64), limits.COUNT)
    return matrix.indices[span].astype(np.int32), counts.astype(np.int32)


def pose(split: Split, rng: np.random.Generator, most: int = MOST_ASKED) -> dict[Case, list[Question]]:
    """Return the questions of a split, at most `most` of each case."""
    askers = Askers(split.history, split.catalogue)
    suggestible = split.catalogue.suggestible
    settled, new = Pool.of(suggestible & ~split.new_blogs), Pool.of(suggestible & split.new_blogs)
    questions: dict[Case, list[Question]] = {"known": [], "starting": [], "new user": [], "new blog": []}
    for user in _askers(split.next_follows, rng, most):
        questions["known"].append(
            askers.question(askers.describe(user), settled, row_of(split.next_follows, user)[0])
        )
    for user in _askers(split.new_blog_follows, rng, most):
        answers = row_of(split.new_blog_follows, user)[0]
        questions["new blog"].append(askers.question(askers.describe(user), new, answers))
    for asker in _newcomers(split, askers, rng, most):
        blogs, places = row_of(split.first_follows, asker.user)
        questions["new user"].append(askers.question(asker, settled, blogs))
        first = places <= rng.choice(GIVEN_FOLLOWS)
        questions["starting"].append(
            askers.question(replace(asker, follows=blogs[first]), settled, blogs[~first])
        )
    return {case: [each for each in asked if len(each.answers)] for case, asked in questions.items()}


def arrivals_of(split: Split) -> tuple[Keys, list[Content], csr_array]:
    """Return the new blogs as a ranker admits them."""
    keys = np.flatnonzero(split.new_blogs).astype(np.int32)
    admirers = count_activity(split.history.activity, split.visible.shape).T.tocsr()
    return keys, blog_contents(split.history, keys), admirers[keys]


def _askers(answers: csr_array, rng: np.random.Generator, most: int) -> list[int]:
    return rng.permutation(np.flatnonzero(np.diff(answers.indptr)))[:most].tolist()


def _newcomers(split: Split, askers: Askers, rng: np.random.Generator, most: int) -> Iterator[Asker]:
    """Half have liked and reblogged before their first follow; the others have only just signed up."""
    users = np.array(_askers(split.first_follows, rng, most), np.int32)
    for keys, snapshot in ((users[::2], split.history), (users[1::2], split.visible.snapshot)):
        for user, content in zip(keys.tolist(), user_contents(snapshot, keys), strict=True):
            asker = askers.describe(user) if snapshot is split.history else Asker(user=user)
            yield replace(asker, content=content, blog=NO_KEY)
