"""Why a blog scored as it did: the kind of evidence without which it would lose the most."""

from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.features.projection import unit_rows
from blogroll.features.vocabulary import Vocabulary
from blogroll.ranking.blogs.question import Basis, Reason, ReasonKind
from blogroll.ranking.blogs.scoring import SIGNALS, Scorer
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
    rows: Floats
    scorer: Scorer
    vocabulary: Vocabulary

    def explain(self, keys: Keys) -> list[Reason]:
        """A blog that was not measured is too new to have been admitted."""
        measured, positions = np.nonzero(keys[:, None] == self.blogs.keys)
        found = self._explain(positions.astype(np.int32)) if len(positions) else []
        reasons = dict(zip(measured.tolist(), found, strict=True))
        return [reasons.get(place) or Reason("new") for place in range(len(keys))]

    def _explain(self, positions: Keys) -> list[Reason]:
        kinds, blogs = self._kinds(self.rows[positions]), self.blogs.take(positions)
        # `network` names no blog, since that would tell who follows what.
        alike = self._alike(blogs) if "similar" in kinds else []
        tags = self._tags(blogs) if "interests" in kinds else []
        return [
            Reason(kind, alike[i] if kind == "similar" else (), tags[i] if kind == "interests" else ())
            for i, kind in enumerate(kinds)
        ]

    def _kinds(self, rows: Floats) -> list[ReasonKind]:
        """Take away, one kind at a time, each blog's lead over the average candidate, and score it again."""
        profile: ReasonKind = "interests" if self.taste.described else "popular"
        if len(self.taste.admired.keys) and not len(self.taste.terms.keys):
            profile = "activity"
        main = "similar" if len(self.taste.followed) else profile
        leads = np.maximum(rows - self.rows.sum(axis=0) / len(self.rows), 0)
        trials = rows - _signals_by_kind(main, profile) * leads
        scores = self.scorer.score(trials.reshape(-1, rows.shape[1])).reshape(len(_KINDS), -1)
        # A blog with no lead of any kind is there for what brought all the candidates.
        scores[_KINDS.index(main)] -= 1e-3
        return [_KINDS[kind] for kind in scores.argmin(axis=0).tolist()]

    def _alike(self, blogs: BlogTable) -> list[tuple[int, ...]]:
        followed = self.taste.followed
        likeness = unit_rows(blogs.V) @ unit_rows(followed.V).T + blogs.terms.products(followed.terms)
        named = []
        for row, nearest in zip(
            likeness.tolist(), np.argsort(-likeness)[:, :NAMED_BLOGS].tolist(), strict=True
        ):
            named.append(
                tuple(followed.keys.item(i) for i in nearest if row[i] > max(row[nearest[0]] / 2, 0))
            )
        return named

    def _tags(self, blogs: BlogTable) -> list[tuple[str, ...]]:
        tags = list(dict.fromkeys(map(fold_tag, self.taste.asker.interests)))[:_TAGS_TRIED]
        held = blogs.terms.products(self.vocabulary.of_tags(tags)) > 0
        return [tuple(compress(tags, row))[:NAMED_TAGS] for row in held.tolist()]


@cache
def _signals_by_kind(taste: ReasonKind, profile: ReasonKind) -> Floats:
    """Return 1 where a signal speaks for a kind of reason, in the shape (kinds, 1, signals)."""
    meanings: dict[str, str] = {"taste": taste, "interests": profile}
    kinds = [meanings.get(ground, ground) for ground, group in SIGNALS.items() for _ in group]
    return np.array([[[kind == each for each in kinds]] for kind in _KINDS], np.float32)
