"""Why a blog scored as it did: the kind of evidence without which it would lose the most."""

from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np
from numba import njit

from blogroll.arrays import Floats, Keys
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.simd import add_scaled
from blogroll.ranking.blogs.question import Basis, Reason, ReasonKind
from blogroll.ranking.blogs.scoring import SIGNALS, Scorer
from blogroll.ranking.blogs.signals import Measures
from blogroll.ranking.blogs.table import BlogTable
from blogroll.ranking.blogs.taste import Taste
from blogroll.spelling import fold_tag

NAMED_BLOGS, NAMED_TAGS = 2, 3
_TAGS_TRIED = 20
_KINDS: tuple[ReasonKind, ...] = ("similar", "interests", "activity", "follows_you", "network", "popular")


def basis_of(taste: Taste) -> Basis:
    if len(taste.followed):
        return "follows"
    return "profile" if taste.described or len(taste.admired.keys) + len(taste.asker.followers) else "popular"


@dataclass(frozen=True, slots=True)
class Explainer:
    taste: Taste
    blogs: BlogTable  # the candidates
    measures: Measures
    scorer: Scorer
    vocabulary: Vocabulary

    def explain(self, keys: Keys) -> list[Reason]:
        """A blog that was not measured is too new to have been admitted."""
        measured, positions = (keys[:, None] == self.blogs.keys).nonzero()
        found = self._explain(positions.astype(np.int32)) if len(positions) else []
        reasons = dict(zip(measured.tolist(), found, strict=True))
        return [reasons.get(place) or Reason("new") for place in range(len(keys))]

    def _explain(self, positions: Keys) -> list[Reason]:
        kinds = self._kinds(positions)
        # `network` names no blog, since that would tell who follows what.
        alike = self._alike(positions) if "similar" in kinds else []
        tags = self._tags(positions) if "interests" in kinds else []
        return [
            Reason(kind, alike[i] if kind == "similar" else (), tags[i] if kind == "interests" else ())
            for i, kind in enumerate(kinds)
        ]

    def _kinds(self, positions: Keys) -> list[ReasonKind]:
        """Take away, one kind at a time, each blog's lead over the average candidate, and score it again."""
        profile: ReasonKind = "interests" if self.taste.described else "popular"
        if len(self.taste.admired.keys) and not len(self.taste.terms.keys):
            profile = "activity"
        main = "similar" if len(self.taste.followed) else profile
        trials = _without_leads(self.measures.rows, positions, _signals_by_kind(main, profile))
        scores, usual = self.scorer.score(trials).reshape(len(_KINDS) + 1, -1), _KINDS.index(main)
        # A blog that loses by no kind is there for what brought all the candidates.
        scores[usual] = np.minimum(scores[usual], scores[-1]) - 1e-3
        return [_KINDS[kind] for kind in scores[:-1].argmin(axis=0).tolist()]

    def _alike(self, positions: Keys) -> list[tuple[int, ...]]:
        followed, likeness = self.taste.followed.keys.tolist(), self.measures.likeness[positions]
        orders = (-likeness).argsort()[:, :NAMED_BLOGS].tolist()
        return [
            tuple([followed[i] for i in nearest if row[i] > max(row[nearest[0]] / 2, 0)])
            for row, nearest in zip(likeness.tolist(), orders, strict=True)
        ]

    def _tags(self, positions: Keys) -> list[tuple[str, ...]]:
        tags = list(dict.fromkeys(map(fold_tag, self.taste.asker.interests)))[:_TAGS_TRIED]
        if not tags:
            return [()] * len(positions)
        held = self.blogs.terms.products(self.vocabulary.of_tags(tags), positions)
        return [tuple(compress(tags, row))[:NAMED_TAGS] for row in held.tolist()]


@njit(cache=True, nogil=True, fastmath=True)
def _without_leads(rows: Floats, positions: Keys, signals: Floats) -> Floats:
    """Return the rows at the positions once for each row of `signals`, less their leads in those."""
    mean, width = np.zeros(rows.shape[1], np.float32), rows.shape[1]
    for i in range(len(rows)):
        add_scaled(mean, np.float32(1 / len(rows)), rows[i])
    trials = np.empty((len(signals) * len(positions), width), np.float32)
    for trial in range(len(trials)):
        row, taken = rows[positions[trial % len(positions)]], signals[trial // len(positions)]
        for j in range(width):
            trials[trial, j] = row[j] - taken[j] * max(row[j] - mean[j], np.float32(0))
    return trials


@cache
def _signals_by_kind(taste: ReasonKind, profile: ReasonKind) -> Floats:
    """Return a row for each kind of reason, with 1 for the signals that speak for it, and one of zeros."""
    meanings: dict[str, str] = {"taste": taste, "interests": profile}
    kinds = [meanings.get(ground, ground) for ground, group in SIGNALS.items() for _ in group]
    return np.array([[kind == each for each in kinds] for kind in (*_KINDS, None)], np.float32)
