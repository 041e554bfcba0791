"""The first stage: a few hundred blogs worth a close look, from BIMC through FAISS and from each walk."""

import numpy as np

from blogroll.arrays import Keys, union
from blogroll.models.index import GrowingIndex
from blogroll.models.walks import Votes
from blogroll.ranking.blogs.evidence import BUDGET, WALKS, Evidence
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.table import BlogTable, Shelves
from blogroll.ranking.blogs.taste import Taste
from blogroll.ranking.eligible import Eligible

FROM_BIMC = 60
FROM_WALKS = {
    "peer_regression": 50,
    "peers": 40,
    "neighbours": 40,
    "followees": 40,
    "followers": 30,
    "alike": 30,
    "alike_regression": 30,
    "kindred": 30,
    "hints": 20,
    "admired_neighbours": 15,
}
FROM_TIES = 60
FROM_TERMS = 20
FROM_ARRIVALS = 15
FROM_POPULAR = 12
WHOLE_POOL = 150  # up to here, every blog is a candidate
SCANNED_POOL = 4_000  # up to here, a filtered pool is scored exactly instead of searched
_SPARE_FOR_FOLLOWS = 140
_TASTE_TERMS = 20
_SHARES = np.array([FROM_WALKS.get(name, 0) for name in WALKS], np.int32)


class Finder:
    def __init__(self, model: BlogModel, shelves: Shelves) -> None:
        self._model, self._shelves = model, shelves
        self._arrivals = GrowingIndex(model.mc.rank + model.H.shape[1])
        self.add(model.blogs.table.take(model.young))

    def add(self, blogs: BlogTable) -> None:
        """Index blogs without followers apart: beside the famous, their scores would never surface."""
        self._arrivals.add(blogs.keys, blogs.vectors())

    def search(self, taste: Taste) -> Votes:
        """Return the best BIMC scores of blogs that the asker neither follows nor owns, highest first."""
        asker = taste.asker
        keys, scores = self._model.index.search(
            taste.vector(), FROM_BIMC + min(len(asker.follows), _SPARE_FOR_FOLLOWS)
        )
        unfollowed = (keys != asker.blog) & (Votes.each(asker.follows).at(keys) == 0)
        return Votes(keys[unfollowed], scores[unfollowed])

    def find(self, taste: Taste, evidence: Evidence, found: Votes, eligible: Eligible, count: int) -> Keys:
        """Return eligible candidates for a list of `count`. found: what `search` gave."""
        if len(eligible.pool.keys) <= max(WHOLE_POOL, count):
            return eligible.keep(eligible.pool.keys)
        parts = [evidence.walks.tops(_SHARES, eligible.pool.mask, eligible.excluded)]
        parts += [eligible.best(votes, FROM_TIES) for votes in (evidence.followers, taste.admired)]
        parts.append(eligible.keep(self._model.popular[: 4 * FROM_POPULAR])[:FROM_POPULAR])
        for terms in (taste.terms, taste.wishes, self._followed_terms(taste)):
            if len(terms.keys):
                parts += [eligible.best(votes, FROM_TERMS) for votes in self._shelves.matching(terms, BUDGET)]
        if len(self._arrivals.keys):
            parts.append(
                eligible.keep(self._arrivals.search(taste.vector(), FROM_ARRIVALS, eligible.pool.mask)[0])
            )
        return union(self._by_factors(taste, found, eligible, count), *parts)

    def _by_factors(self, taste: Taste, found: Votes, eligible: Eligible, count: int) -> Keys:
        wanted = max(count, FROM_BIMC)
        keys = eligible.keep(found.keys)
        if len(keys) >= count:
            return keys[:wanted]
        if len(eligible.pool.keys) > SCANNED_POOL:
            return self._model.index.search(taste.vector(), wanted, eligible.mask())[0]
        table = self._model.blogs.table
        keys = eligible.keep(eligible.pool.keys[eligible.pool.keys < len(table)])
        return keys[np.argsort(-(table.V[keys] @ taste.u + table.YH[keys] @ taste.Wx))[:wanted]]

    def _followed_terms(self, taste: Taste) -> Votes:
        terms = taste.followed.terms
        return terms.spread(Votes.each(terms.every_row()), BUDGET).top(_TASTE_TERMS)
