"""The first stage: a few hundred blogs worth a close look, from BIMC through FAISS and from each walk."""

import numpy as np
from numba import njit

from blogroll.arrays import Floats, Keys, Mask
from blogroll.models.arrays import Entries, Rows, variable
from blogroll.models.growing_index import GrowingIndex
from blogroll.models.vote_kernels import each, holds, largest, row_of, stack
from blogroll.models.walk_kernels import spread, take_dense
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
FROM_TIES = variable(60)
FROM_TERMS = variable(20)
FROM_ARRIVALS = 15
FROM_POPULAR = 12
MOST_CANDIDATES = 200  # on a large site the sources agree less, and would name many more
WHOLE_POOL = 150  # up to here, every blog is a candidate
SCANNED_POOL = 8_000  # up to here, a filtered pool is scored exactly instead of searched
_SPARE_FOR_FOLLOWS = 140
_TASTE_TERMS = variable(20)
_TERMS_BUDGET = variable(3_000)
_SHARES = np.array([FROM_WALKS.get(name, 0) for name in WALKS], np.int32)


class Finder:
    def __init__(self, model: BlogModel, shelves: Shelves) -> None:
        self._model, self._shelves = model, shelves
        self._arrivals = GrowingIndex(model.mc.rank + model.H.shape[1])
        self.add(model.blogs.table.take(model.young))

    def add(self, blogs: BlogTable) -> None:
        """Index blogs without followers apart: beside the famous, their scores would never surface."""
        self._arrivals.add(blogs.keys, blogs.vectors())

    def search(self, taste: Taste) -> Entries:
        """Return the best BIMC scores of blogs that the asker neither follows nor owns, highest first."""
        asker = taste.asker
        count = FROM_BIMC + min(len(asker.follows), _SPARE_FOR_FOLLOWS)
        return _new_to_asker(self._model.index.search(taste.vector, count), asker.follows, asker.blog)

    def find(
        self, taste: Taste, evidence: Evidence, found: Keys, eligible: Eligible, count: int, sheet: Floats
    ) -> Keys:
        """Return eligible candidates for a list of `count`. found: what `search` gave."""
        if eligible.pool.size <= max(WHOLE_POOL, count):
            return eligible.keep(eligible.pool.keys)
        mask, excluded = eligible.pool.mask, eligible.excluded
        popular = eligible.keep(self._model.popular[: 4 * FROM_POPULAR])[:FROM_POPULAR]
        arrivals = self._arrivals.search(taste.vector, FROM_ARRIVALS, mask, excluded)
        listed = self._by_factors(taste, found, eligible, count), popular, arrivals
        parts = [_by_walks(listed, evidence, _SHARES, taste.admired[:], mask, excluded)]
        sought = taste.terms[:], taste.wishes[:], taste.followed.terms.arrays
        for shelf in (self._shelves.trained, *self._shelves.later):
            parts.append(_by_terms(shelf.postings.arrays, *sought, mask, excluded, sheet))
        keys, points = (np.concatenate(column) for column in zip(*parts, strict=True))
        return _shortlist(keys, points, max(MOST_CANDIDATES, 2 * count), sheet)

    def _by_factors(self, taste: Taste, found: Keys, eligible: Eligible, count: int) -> Keys:
        wanted = max(count, FROM_BIMC)
        keys = eligible.keep(found)
        if len(keys) >= count:
            return keys[:wanted]
        if eligible.pool.size > SCANNED_POOL:
            return self._model.index.search(taste.vector, wanted, eligible.mask())[0]
        table = self._model.blogs.table
        keys = eligible.keep(eligible.pool.keys[eligible.pool.keys < len(table)])
        scores = take_dense(table.V, keys) @ taste.u + take_dense(table.YH, keys) @ taste.Wx
        return keys[np.argsort(-scores)[:wanted]]


@njit(cache=True, nogil=True)
def _new_to_asker(found: Entries, follows: Keys, own: int) -> Entries:
    (keys, scores), kept = found, 0
    for i, key in enumerate(keys):
        keys[kept], scores[kept] = key, scores[i]
        kept += key != own and not holds(follows, key)
    return keys[:kept], scores[:kept]


@njit(cache=True, nogil=True)
def _by_walks(
    listed: tuple[Keys, Keys, Keys],
    evidence: Evidence,
    shares: Keys,
    admired: Entries,
    mask: Mask,
    excluded: Keys,
) -> Entries:
    """listed: the choices of other sources, which join them."""
    found = [largest(votes, FROM_TIES, mask, excluded)[0] for votes in (each(evidence.followers), admired)]
    for walk, share in enumerate(shares):
        if share:
            found.append(largest(row_of(evidence.walks, walk), np.int64(share), mask, excluded)[0])
    found.extend(list(listed))
    return _with_points(found)


@njit(cache=True, nogil=True)
def _by_terms(
    postings: Rows,
    profile: Entries,
    wishes: Entries,
    followed: Rows,
    mask: Mask,
    excluded: Keys,
    sheet: Floats,
) -> Entries:
    every = each(np.arange(len(followed[0]) - 1, dtype=np.int32))
    usual = largest(spread(followed, every, BUDGET, sheet), _TASTE_TERMS, None, None)
    matches = [spread(postings, terms, _TERMS_BUDGET, sheet) for terms in (profile, wishes, usual)]
    return _with_points([largest(votes, FROM_TERMS, mask, excluded)[0] for votes in matches])


@njit(cache=True, nogil=True)
def _with_points(choices: list[Keys]) -> Entries:
    """A Borda count: each source gives its first choice one point, and its last next to none."""
    starts, keys, points = stack([each(keys) for keys in choices])
    for source in range(len(choices)):
        for place in range(len(choices[source])):
            points[starts[source] + place] -= place / len(choices[source])
    return keys, points


@njit(cache=True, nogil=True)
def _shortlist(keys: Keys, points: Floats, count: int, sheet: Floats) -> Keys:
    totals = spread(stack([(keys, points)]), each(np.zeros(1, np.int32)), len(keys), sheet)
    return largest(totals, count, None, None)[0] if len(totals[0]) > count else totals[0]
