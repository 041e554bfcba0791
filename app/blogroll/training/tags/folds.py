"""Hiding uses, and asking for them as their authors would have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from blogroll.arrays import NO_KEY, Keys, no_keys
from blogroll.ranking.tags.question import FOLLOWS, HISTORY, Author, Question
from blogroll.storage.snapshot import Snapshot
from blogroll.storage.uses import Use, user_author
from blogroll.training.tags.corpus import Corpus

MOST_QUESTIONS = 12_000
MOST_FOLDS = 6
FITTED_USES = 500_000  # by all folds together, unless one fold alone has more
HIDDEN_SHARE = 0.15  # of the uses, at most, so that a fold's signals resemble the final ones


@dataclass(frozen=True)
class Case:
    question: Question
    truth: frozenset[str]


@dataclass(frozen=True)
class Fold:
    uses: list[Use]  # what is left to fit signals to
    cases: list[Case]


def folds_of(corpus: Corpus, rng: np.random.Generator) -> Iterator[Fold]:
    """Each fold asks some authors for their latest use that no fold has asked for, and hides all since."""
    uses = corpus.uses
    timelines = _timelines(uses, rng)
    count = min(max(FITTED_USES // len(uses), 1), MOST_FOLDS)
    size = min(MOST_QUESTIONS // count, int(HIDDEN_SHARE * len(uses)))
    asked = dict.fromkeys(timelines, 0)
    askers = _Askers(corpus.snapshot)
    for _ in range(count):
        voices = [voice for voice, timeline in timelines.items() if asked[voice] < len(timeline)]
        # Those asked least go first, and among them those whose post has content to go by.
        turns = [
            2 * asked[voice] + (uses[timelines[voice][asked[voice]]].post not in corpus.rows)
            for voice in voices
        ]
        voices = [voices[at] for at in np.argsort(turns + rng.random(len(voices)))[:size]]
        if not voices:
            return
        hidden = {use for voice in voices for use in timelines[voice][: asked[voice] + 1]}
        # A post's own tags are asked of a draft, which nobody else can have tagged yet.
        drafts = {uses[use].post for use in hidden if uses[use].by_writer}
        cases = []
        for voice in voices:
            target, *earlier = (
                uses[use] for use in islice(timelines[voice], asked[voice], asked[voice] + 1 + HISTORY)
            )
            author = askers.author(target, [use for use in earlier if use.post != target.post])
            post = NO_KEY if target.by_writer else target.post
            cases.append(
                Case(
                    Question(author=author, post=post, draft=corpus.draft(target.post), adult=True),
                    frozenset(target.tags),
                )
            )
            asked[voice] += 1
        yield Fold([use for at, use in enumerate(uses) if at not in hidden and use.post not in drafts], cases)


def variant(case: Case, rng: np.random.Generator) -> Case:
    """Return the case as an editor also meets it: with some tags chosen, by a visitor, or with no post yet."""
    question, kind = case.question, rng.random()
    if kind < 0.7 and len(case.truth) > 1:
        chosen = rng.permutation(sorted(case.truth))[: rng.integers(1, len(case.truth))].tolist()
        case = Case(replace(question, chosen=chosen), case.truth.difference(chosen))
        question, kind = case.question, 2.5 * rng.random()
    if kind < 0.45:
        return replace(case, question=replace(question, author=Author()))
    if kind < 1:
        return replace(case, question=Question(author=question.author, chosen=question.chosen, adult=True))
    return case


def _timelines(uses: Sequence[Use], rng: np.random.Generator) -> dict[int, list[int]]:
    """Return the positions of each voice's uses, newest first, with equal times in random order."""
    timelines = defaultdict(list)
    for at in np.lexsort((rng.random(len(uses)), [-use.time for use in uses])).tolist():
        timelines[uses[at].voice].append(at)
    return timelines


class _Askers:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        order = np.argsort(snapshot.follows.user, kind="stable")
        self._users, self._blogs = snapshot.follows.user[order], snapshot.follows.blog[order]

    def author(self, target: Use, history: Sequence[Use]) -> Author:
        snapshot, user = self._snapshot, target.person // 2
        is_user = target.person == user_author(user)
        declared = snapshot.blogs[snapshot.posts[target.post].blog].profile.tags if target.by_writer else ()
        if is_user and target.voice == target.person:
            declared += snapshot.users[user].tags
        return Author.of(
            target.voice, target.person, history, declared, self._follows(user) if is_user else no_keys()
        )

    def _follows(self, user: int) -> Keys:
        first, last = self._users.searchsorted(np.array([user, user + 1], np.int32))
        return np.sort(self._blogs[first:last])[:FOLLOWS].astype(np.int32)
