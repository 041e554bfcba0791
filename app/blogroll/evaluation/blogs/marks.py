"""Marking a method's answers against the hidden follows, over all eligible blogs and not a sample of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from blogroll.arrays import NO_KEY, Floats, Keys, Mask, descending
from blogroll.evaluation.blogs.groups import GROUPS, Groups
from blogroll.evaluation.estimates import Estimate, Values
from blogroll.evaluation.results import Accuracy
from blogroll.models.threads import map_blocks, row_blocks
from blogroll.training.blogs.questions import Question

# Gives a row of scores over all blogs for each question; −∞ for a blog that the method would never list.
Scorer = Callable[[Sequence[Question]], Floats]

JUDGED, LONGEST = 10, 20
_SCORES_AT_ONCE, _SCORES_A_THREAD = 2**23, 2**22
_FEWEST_AT_ONCE = 64  # questions, to pay for a pass over all blogs' factors


@dataclass(frozen=True)
class Marks:
    """One row a question. Answers are kept apart by the group of their blog."""

    users: Keys
    user_groups: Keys
    wanted: Keys  # (questions, groups)
    hits: Mask  # (questions, groups, LONGEST)
    beaten: Values  # (questions, groups) for each answer, the share of wrong blogs below it; summed
    listed: Keys  # (questions, JUDGED), padded with NO_KEY

    @classmethod
    def of(
        cls, score: Scorer, questions: Sequence[Question], seed: int, groups: Groups | None = None
    ) -> "Marks":
        """Without `groups`, all users and blogs are in the first."""
        users = np.array([question.asker.user for question in questions], np.int32)
        blogs = len(questions[0].eligible.pool.mask)
        blog_groups = groups.blogs if groups else np.zeros(blogs, np.int32)
        shape = len(questions), len(GROUPS)
        marks = cls(
            users,
            groups.users[users] if groups else np.zeros_like(users),
            np.zeros(shape, np.int32),
            np.zeros((*shape, LONGEST), bool),
            np.zeros(shape),
            np.full((len(questions), JUDGED), NO_KEY, np.int32),
        )

        def enter(first: int, scores: Floats, rows: slice) -> None:
            for row in range(first + rows.start, first + rows.stop):
                answers = questions[row].answers
                best, beaten = _judge(scores[row - first], questions[row], np.random.default_rng([seed, row]))
                places = np.flatnonzero(np.isin(best, answers))
                marks.hits[row, blog_groups[best[places]], places] = True
                marks.wanted[row] = np.bincount(blog_groups[answers], minlength=len(GROUPS))
                marks.beaten[row] = np.bincount(blog_groups[answers], beaten, len(GROUPS))
                marks.listed[row, : len(best)] = best[:JUDGED]

        for batch in row_blocks(len(questions), max(_FEWEST_AT_ONCE, _SCORES_AT_ONCE // blogs)):
            scores = score(questions[batch])
            shares = row_blocks(len(scores), max(1, _SCORES_A_THREAD // blogs))
            map_blocks(partial(enter, batch.start, scores), shares)
        return marks

    @classmethod
    def join(cls, folds: Sequence["Marks"]) -> "Marks":
        return cls(*(np.concatenate([getattr(fold, field.name) for fold in folds]) for field in fields(cls)))

    def recalls(self) -> Values:
        return self.hits[:, :, :JUDGED].sum(axis=(1, 2)) / self.wanted.sum(axis=1)

    def accuracy(self, users: str | None = None, blogs: str | None = None) -> Accuracy | None:
        """Judge the same lists on one group's users, or on the answers in one group of blogs."""
        groups = np.array([blogs in (None, group) for group in GROUPS])
        asked = np.array([users in (None, group) for group in GROUPS])[self.user_groups]
        asked &= self.wanted[:, groups].any(axis=1)
        if not asked.any():
            return None
        wanted, hits, beaten = (
            part[asked][:, groups].sum(axis=1) for part in (self.wanted, self.hits, self.beaten)
        )
        found, askers = hits.cumsum(axis=1), self.users[asked]
        gains = 1 / np.log2(2 + np.arange(JUDGED))
        return Accuracy(
            questions=len(askers),
            precision=Estimate.of(found[:, JUDGED - 1] / JUDGED, askers),
            recall=Estimate.of(found[:, JUDGED - 1] / wanted, askers),
            ndcg=Estimate.of(hits[:, :JUDGED] @ gains / gains.cumsum()[wanted.clip(max=JUDGED) - 1], askers),
            auc=Estimate.of(beaten / wanted, askers),
            recalls=(found / wanted[:, None]).mean(axis=0).tolist(),
        )


def _judge(scores: Floats, question: Question, rng: np.random.Generator) -> tuple[Keys, Values]:
    """Return the best blogs, ties in random order, and each answer's share of wrong blogs below it."""
    eligible = question.eligible
    keys = eligible.pool.keys
    offered, right = scores[keys], scores[question.answers]
    closed = keys.searchsorted(eligible.excluded[eligible.pool.mask[eligible.excluded]])
    offered[closed] = -np.inf
    ordered = np.sort(offered)[len(closed) :]
    least = ordered[-LONGEST:][0]
    above = rng.permutation(np.flatnonzero(offered > least))
    tied = np.flatnonzero((offered == least) & (least > -np.inf))
    drawn = rng.choice(tied, min(len(tied), LONGEST - len(above)), replace=False)
    best = keys[np.concatenate([above[descending(offered[above])], drawn])]

    def below(others: Floats) -> Values:
        return (others.searchsorted(right, "left") + others.searchsorted(right, "right")) / 2

    wrong = len(ordered) - len(right)
    beaten = (below(ordered) - below(np.sort(right))) / wrong if wrong else np.ones(len(right))
    return best, beaten
