"""Hiding uses, and asking for them as their authors would have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from blogroll.arrays import NO_KEY, Keys, no_keys
from blogroll.ranking.tags.question import FOLLOWS, HISTORY, Author, Question
from blogroll.storage.uses import Use, user_author
from blogroll.training.tags.corpus import Corpus

MOST_QUESTIONS = 12_000
MOST_FOLDS = 12
FITTED_USES = 450_000  # by all folds together, unless one fold alone has more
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
    """Each fold asks some authors for a late use that no fold has asked for, and hides theirs since."""
    uses, askers = corpus.uses, _Askers(corpus)
    timelines = _timelines(uses, rng)
    count = min(max(FITTED_USES // len(uses), 1), MOST_FOLDS)
    size = min(MOST_QUESTIONS // count, int(HIDDEN_SHARE * len(uses)))
    asked = dict.fromkeys(timelines, 0)
    for _ in range(count):
        voices = [voice for voice, timeline in timelines.items() if asked[voice] < len(timeline)]
        # Those asked least go first, and among them those whose posts have content to go by.
        turns = [2 * asked[voice] + (uses[timelines[voice][0]].post not in corpus.rows) for voice in voices]
        hidden, cases = set(), []
        for at in np.argsort(turns + rng.random(len(voices)))[:size]:
            voice = voices[at]
            timeline = timelines[voice]
            place = _place_to_ask([uses[use].time for use in timeline[:HISTORY]], asked[voice])
            asked[voice] += 1
            hidden.update(timeline[: place + 1])
            cases.append(
                askers.case(uses[timeline[place]], [uses[use] for use in timeline[place + 1 :][:HISTORY]])
            )
        if not cases:
            return
        # A post's own tags are asked of a draft, which nobody else can have tagged yet.
        drafts = {uses[use].post for use in hidden if uses[use].by_writer}
        yield Fold([use for at, use in enumerate(uses) if at not in hidden and use.post not in drafts], cases)


def variant(case: Case, rng: np.random.Generator) -> Case:
    """Return the case as an editor also meets it: with tags chosen, by a visitor, or with no draft yet."""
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
    for at in np.lexsort((rng.random(len(uses)), np.array([-use.time for use in uses]))).tolist():
        timelines[uses[at].voice].append(at)
    return timelines


def _place_to_ask(times: list[float], turn: int) -> int:
    """Go back in time, but spread over sittings: uses at one time are so alike that they teach little."""
    delays = [
        sitting + 4 * repeat
        for sitting, (_, tied) in enumerate(groupby(times))
        for repeat, _ in enumerate(tied)
    ]
    return sorted(range(len(times)), key=delays.__getitem__)[turn]


class _Askers:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, snapshot = corpus, corpus.snapshot
        order = np.argsort(snapshot.follows.user, kind="stable")
        self._users, self._blogs = snapshot.follows.user[order], snapshot.follows.blog[order]

    def case(self, target: Use, earlier: Sequence[Use]) -> Case:
        question = Question(
            author=self._author(target, [use for use in earlier if use.post != target.post]),
            post=NO_KEY if target.by_writer else target.post,
            draft=self._corpus.draft(target.post),
            adult=True,
        )
        return Case(question, frozenset(target.tags))

    def _author(self, target: Use, history: Sequence[Use]) -> Author:
        snapshot, user = self._corpus.snapshot, target.person // 2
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
