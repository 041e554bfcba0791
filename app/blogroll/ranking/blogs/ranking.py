"""Blogs in order, with the reason for each."""

from dataclasses import dataclass, field

from blogroll.arrays import Floats, Keys, descending, no_keys
from blogroll.ranking.blogs.question import Basis, Reason
from blogroll.ranking.blogs.reasons import Explainer


@dataclass(frozen=True, slots=True)
class Ranking:
    keys: Keys  # best first
    scores: Floats  # within 0..1
    basis: Basis
    explainer: Explainer | None = None  # None if the order is by popularity
    newcomers: Keys = field(default_factory=no_keys)  # relevant blogs that have just begun, best first

    @classmethod
    def by_popularity(cls, keys: Keys, followers: Floats) -> "Ranking":
        order = descending(followers)
        return cls(keys[order], followers[order] / (followers.max(initial=0) + 1), "popular")

    def reasons(self, keys: Keys) -> list[Reason]:
        return self.explainer.explain(keys) if self.explainer else [Reason("popular")] * len(keys)
