"""The blog ranker that training and serving share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, Mask, descending, no_keys
from blogroll.features.space import Encoder, Features
from blogroll.models.sheet import sheet_for
from blogroll.ranking.blogs.arrivals import describe_arrivals
from blogroll.ranking.blogs.candidates import Finder
from blogroll.ranking.blogs.evidence import find_evidence
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.newcomers import fitting_newcomers
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.blogs.ranking import Ranking
from blogroll.ranking.blogs.reasons import Explainer, basis_of
from blogroll.ranking.blogs.scoring import BLEND, SIGNALS, Scorer
from blogroll.ranking.blogs.signals import Measures, measure
from blogroll.ranking.blogs.table import BlogTable, Shelves
from blogroll.ranking.blogs.taste import Taste
from blogroll.ranking.blogs.twins import without_twins
from blogroll.ranking.eligible import Eligible
from blogroll.storage.entities import Content

Case = Literal["known", "starting", "new user", "new blog"]

STARTING_FOLLOWS = 10

_LIKENESS = {"neighbours": 1.0, "terms_nearest": 3.0, "embedding_nearest": 1.0}
_BY_CONTENT, _BY_AUDIENCE = Scorer.fixed(_LIKENESS), Scorer.fixed(_LIKENESS | {"factors_nearest": 2.0})
_BY_DISMISSALS = Scorer.fixed({"like_dismissed": SIGNALS["context"]["like_dismissed"]})
_SPARE_FOR_DISMISSALS = 150
_LEAST_BEST = 1e-4  # signals are divided by the best BIMC score


@dataclass(frozen=True, slots=True)
class Examination:
    """One asker's candidates, and the row of signals for each."""

    taste: Taste
    case: Case
    blogs: BlogTable
    measures: Measures

    @property
    def rows(self) -> Floats:
        return self.measures.rows


class BlogRanker:
    """One a worker. Ranking is thread-safe, but `admit` must run alone."""

    def __init__(self, model: BlogModel, encoder: Encoder) -> None:
        self.popular = model.popular
        self._model, self._encoder = model, encoder
        self._shelves = Shelves(model.blogs)
        self._finder = Finder(model, self._shelves)
        self._users_or_terms = max(len(model.users.terms), model.users.terms.columns)

    def admit(self, keys: Keys, contents: Sequence[Content], admirers: csr_array | None = None) -> None:
        """Take in blogs that are new or changed since training. admirers: their likes and reblogs by user."""
        if len(keys):
            self.admit_encoded(keys, self._encoder.encode(contents, "blog"), admirers)

    def admit_encoded(self, keys: Keys, features: Features, admirers: csr_array | None) -> None:
        blogs = describe_arrivals(keys, features, admirers, self._model, self._encoder.space.vocabulary)
        self._shelves.add(blogs)
        self._finder.add(blogs.take(np.flatnonzero(self._unfollowed(keys)).astype(np.int32)))

    def examine(self, asker: Asker, choice: Eligible | Keys, count: int = 10) -> Examination:
        """Measure the given blogs, or find and measure the candidates for a list of `count`."""
        return self._examine(self._taste(asker), choice, count)

    def rank(self, asker: Asker, eligible: Eligible, count: int) -> Ranking:
        """Return at most `count` eligible blogs, with near-copies of better ones last."""
        taste = self._taste(asker)
        if basis_of(taste) == "popular":
            return self._most_followed(taste, eligible, count)
        examined = self._examine(taste, eligible, count)
        scorer = self._scorer(examined.case)
        scores = scorer.score(examined.rows)
        order = without_twins(descending(scores), examined.blogs, count)
        newcomers = fitting_newcomers(examined.blogs, examined.rows, order, self._model)
        return self._ranking(
            examined, scorer, order, scores[order], self._order_newcomers(examined, newcomers)
        )

    def rank_among(self, asker: Asker, keys: Keys) -> Ranking:
        """Return all of `keys`. Those without followers keep their places, in the new-blog ranker's order."""
        taste = self._taste(asker)
        if basis_of(taste) == "popular":
            return self._by_popularity(keys)
        examined = self._examine(taste, keys, len(keys))
        unfollowed = self._unfollowed(examined.blogs.keys)
        scorer = self._newcomer_scorer(taste) if unfollowed.all() else self._scorer(examined.case)
        scores = scorer.score(examined.rows)
        order = descending(scores)
        scores = scores[order]
        if not unfollowed.all():
            order[unfollowed[order]] = self._order_newcomers(
                examined, np.flatnonzero(unfollowed).astype(np.int32)
            )
        ranking = self._ranking(examined, scorer, order, scores, no_keys())
        if len(order) == len(keys):
            return ranking
        unknown = np.setdiff1d(keys, ranking.keys)
        scores = np.append(ranking.scores, np.zeros(len(unknown), np.float32))
        return replace(ranking, keys=np.append(ranking.keys, unknown), scores=scores)

    def similar(self, blog: int, eligible: Eligible, count: int) -> Ranking:
        """Return the blogs most like one in audience and content; none, if nothing is known of it."""
        key = np.array([blog], np.int32)
        taste, followed = self._taste(Asker(follows=key)), not self._unfollowed(key)[0]
        if not (followed or len(taste.followed.terms.indices) or taste.followed.embedding.any()):
            return self._by_popularity(no_keys())
        examined = self._examine(taste, eligible, count)
        scorer = _BY_AUDIENCE if followed else _BY_CONTENT
        scores = scorer.score(examined.rows)
        order = descending(scores)[: np.count_nonzero(scores > 0)]
        order = without_twins(order, examined.blogs, count)
        ranking = self._ranking(examined, scorer, order, scores[order], no_keys())
        return ranking if followed else replace(ranking, basis="profile")

    def audience(self, blog: int, count: int) -> tuple[Keys, Floats]:
        """Return the trained users with the highest BIMC scores for a blog, and those scores."""
        found, index = self._shelves.gather(np.array([blog], np.int32)), self._model.audience
        if not len(found) or index is None:
            return no_keys(), np.empty(0, np.float32)
        users, scores = index.search(found.vectors()[0], count)
        return users, scores.clip(0, 1)

    def _taste(self, asker: Asker) -> Taste:
        return Taste.of(asker, self._model, self._shelves, self._encoder)

    def _examine(self, taste: Taste, choice: Eligible | Keys, count: int) -> Examination:
        model, sheet = self._model, sheet_for(max(self._users_or_terms, self._shelves.size))
        evidence, (found, scores) = find_evidence(taste, model, sheet), self._finder.search(taste)
        if isinstance(choice, Eligible):
            choice = self._finder.find(taste, evidence, found, choice, count, sheet)
        blogs, best = self._shelves.gather(choice), max([*scores[:1].tolist(), _LEAST_BEST])
        measures = measure(taste, evidence, best, blogs, model, sheet)
        return Examination(taste, self._case(taste.asker), blogs, measures)

    def _case(self, asker: Asker) -> Case:
        if len(asker.followers) or len(asker.follows) > STARTING_FOLLOWS:
            return "known"
        if not len(asker.follows):
            return "new user"
        return "known" if len(self._model.graph.follows.row(asker.user).keys) else "starting"

    def _scorer(self, case: Case) -> Scorer:
        return self._model.scorers.get(case, BLEND)

    def _newcomer_scorer(self, taste: Taste) -> Scorer:
        """The new-blog ranker learns from users who have follows."""
        return self._scorer("new blog") if len(taste.followed) else BLEND

    def _unfollowed(self, keys: Keys) -> Mask:
        return self._model.graph.followers.lengths(keys) == 0

    def _order_newcomers(self, examined: Examination, positions: Keys) -> Keys:
        if len(positions) < 2:
            return positions
        return positions[descending(self._newcomer_scorer(examined.taste).score(examined.rows[positions]))]

    def _most_followed(self, taste: Taste, eligible: Eligible, count: int) -> Ranking:
        """For an asker of whom nothing is known but, perhaps, what they dismissed."""
        depth = count + _SPARE_FOR_DISMISSALS if taste.dismissed else count
        keys = eligible.keep(self.popular[: depth + len(eligible.excluded)])[:depth]
        if not taste.dismissed:
            return self._by_popularity(keys)
        examined = self._examine(taste, keys, count)
        keys, odds = examined.blogs.keys, np.exp(_BY_DISMISSALS.score(examined.rows))
        appeal = self._model.graph.followers.lengths(keys) * odds
        best = descending(appeal)[:count]
        return Ranking.by_popularity(keys[best], appeal[best])

    def _by_popularity(self, keys: Keys) -> Ranking:
        return Ranking.by_popularity(keys, self._model.graph.followers.lengths(keys))

    def _ranking(
        self, examined: Examination, scorer: Scorer, order: Keys, scores: Floats, newcomers: Keys
    ) -> Ranking:
        taste, vocabulary = examined.taste, self._encoder.space.vocabulary
        explainer = Explainer(taste, examined.blogs, examined.measures, scorer, vocabulary)
        squashed = np.minimum.accumulate(0.5 + 0.5 * np.tanh(scores / 10))
        keys = examined.blogs.keys
        return Ranking(keys[order], squashed, basis_of(taste), explainer, keys[newcomers])
