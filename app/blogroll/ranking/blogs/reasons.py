"""Why a blog scored as it did: the kind of evidence without which it would lose the most."""

from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.features.projection import unit_rows
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.walks import Votes
from blogroll.ranking.blogs.question import Basis, Reason, ReasonKind
from blogroll.ranking.blogs.scoring import SIGNALS, Scorer
from blogroll.ranking.blogs.table import BlogTable
from blogroll.ranking.blogs.taste import Taste
from blogroll.spelling import fold_tag

NAMED_BLOGS, NAMED_TAGS = 2, 3
_TAGS_TRIED = 20
_GROUNDS = np.array([ground for ground, group in SIGNALS.items() for _ in group])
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
        positions = (keys[:, None] == self.blogs.keys).argmax(axis=1).astype(np.int32)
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
        profile = "interests" if self.taste.described else "popular"
        if len(self.taste.admired.keys) and not len(self.taste.terms.keys):
            profile = "activity"
        grounds = np.where(_GROUNDS == "interests", profile, _GROUNDS)
        grounds[_GROUNDS == "taste"] = "similar" if len(self.taste.followed) else profile
        levelled = np.minimum(rows, self.rows.mean(axis=0))
        trials = np.where((grounds == np.array(_KINDS)[:, None])[:, None], levelled, rows)
        scores = self.scorer.score(trials.reshape(-1, rows.shape[1])).reshape(len(_KINDS), -1)
        losses = self.scorer.score(rows) - scores
        # A blog with no lead of any kind is there for what brought all the candidates.
        losses[_KINDS.index(grounds[_GROUNDS == "taste"][0])] += 1e-3
        return [_KINDS[kind] for kind in losses.argmax(axis=0)]

    def _alike(self, blogs: BlogTable) -> list[tuple[int, ...]]:
        followed = self.taste.followed
        likeness = unit_rows(blogs.V) @ unit_rows(followed.V).T + blogs.terms.products(followed.terms)
        nearest = np.argsort(-likeness, axis=1)[:, :NAMED_BLOGS]
        values = np.take_along_axis(likeness, nearest, axis=1)
        named = (values > 0) & (values > values[:, :1] / 2)
        return [tuple(keys[keep].tolist()) for keys, keep in zip(followed.keys[nearest], named, strict=True)]

    def _tags(self, blogs: BlogTable) -> list[tuple[str, ...]]:
        content = self.taste.asker.content
        tags = list(dict.fromkeys(map(fold_tag, content.profile.tags if content else ())))[:_TAGS_TRIED]
        held = np.zeros((len(blogs), len(tags)), bool)
        for i, tag in enumerate(tags):
            held[:, i] = blogs.terms.dot(Votes.each(self.vocabulary.columns_of(tag))) > 0
        return [tuple(tags[i] for i in np.flatnonzero(row)[:NAMED_TAGS]) for row in held]
