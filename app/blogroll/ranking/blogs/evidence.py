"""Bounded walks from one asker through the graph, compiled. Each yields votes for blogs."""

from typing import NamedTuple

import numpy as np
from numba import njit

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.models.arrays import Entries, Rows, variable
from blogroll.models.row_regression import regress
from blogroll.models.simd import dot as inner
from blogroll.models.vote_kernels import TINY, each, largest, look_up, peak, stack
from blogroll.models.walk_kernels import ROW_LIMIT, dot, lengths, spread
from blogroll.ranking.blogs.graph import GraphArrays, linked, rarity
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.taste import Taste

BUDGET = variable(6_000)  # entries read by one walk
VOTERS = variable(100)  # the users most like the asker, whose follows count as votes
LEADERS = variable(30)
PEER_RIDGE, ALIKE_RIDGE = 60.0, 1.0
WALKS = (
    "peers",
    "alike",
    "followees",
    "followers",
    "peer_regression",
    "alike_regression",
    "kindred",
    "hints",
    "neighbours",
    "admired_neighbours",
    "followees_admire",
)
_LEADING_WALKS = 4  # the first of WALKS, which choose the leaders
_NOBODY = variable(NO_KEY)


class Evidence(NamedTuple):
    """Peers are users who follow what the asker follows; the alike have the asker's terms."""

    walks: Rows  # a row for each of WALKS
    leaders: Entries  # the blogs that the walks agree on, adding up to 1
    follows: Entries  # the asker's, the less followed the heavier
    followers: Keys  # the blogs of those who follow the asker
    best_peer: float
    best_alike: float


def find_evidence(taste: Taste, model: BlogModel, sheet: Floats) -> Evidence:
    users, asker = model.users, taste.asker
    return _walk(
        model.graph.arrays,
        (users.terms.arrays, users.postings.arrays, users.hints.arrays),
        asker.user,
        taste.follows,
        asker.followers,
        taste.terms[:],
        taste.admired[:],
        sheet,
    )


@njit(cache=True, nogil=True)
def _walk(
    graph: GraphArrays,
    by_term: tuple[Rows, Rows, Rows],
    user: int,
    follows: Keys,
    followers: Keys,
    terms: Entries,
    admired: Entries,
    sheet: Floats,
) -> Evidence:
    user_terms, postings, hints = by_term
    followees = _without(linked(graph.owners, follows), _NOBODY)
    rare_follows = follows, rarity(graph.followers, follows)
    near = [
        _top(spread(graph.followers, rare_follows, BUDGET, sheet), VOTERS + 1),
        _top(spread(postings, terms, BUDGET, sheet), VOTERS + 1),
    ]
    users = _without(_agreed(near, sheet)[0], user)
    shared = dot(graph.follows, users, each(follows), ROW_LIMIT, sheet)
    likeness = dot(user_terms, users, terms, ROW_LIMIT, sheet)
    cosines, kinship = rarity(graph.follows, users), np.empty_like(likeness)
    for i in range(len(users)):
        cosines[i] *= shared[i] / np.sqrt(max(len(follows), 1))
        kinship[i] = (cosines[i] + 0.05) * (likeness[i] + 0.03)
    peers, alike = _top((users, cosines), VOTERS), _top((users, likeness), VOTERS)

    # From here on, the order is that of WALKS.
    voters = [
        _sharpened(peers),
        _sharpened(alike),
        _by_choosiness(graph.follows, followees),
        _by_choosiness(graph.follows, followers),
        regress(graph.follows, (peers[0], look_up((users, shared), peers[0], sheet)), PEER_RIDGE, sheet),
        regress(user_terms, alike, ALIKE_RIDGE, sheet),
        _sharpened(_top((users, kinship), VOTERS // 2)) if len(alike[0]) else alike,
    ]
    walks = [spread(graph.follows, votes, BUDGET, sheet) for votes in voters]
    walks.append(spread(hints, each(terms[0]), BUDGET, sheet))
    walks.append(spread(graph.neighbours, each(follows), BUDGET, sheet))
    walks.append(spread(graph.neighbours, _top(admired, VOTERS), BUDGET, sheet))
    walks.append(spread(graph.admired, each(followees), BUDGET, sheet))

    favourites = [_top(walks[i], 2 * LEADERS) for i in range(_LEADING_WALKS)]
    leaders, shares = _top(_agreed(favourites, sheet), LEADERS)
    total = shares.sum() + TINY
    for i in range(len(shares)):
        shares[i] /= total
    their_blogs = _without(linked(graph.primaries, followers), _NOBODY)
    best_peer, best_alike = float(peak(peers[1])), float(peak(alike[1]))
    return Evidence(stack(walks), (leaders, shares), rare_follows, their_blogs, best_peer, best_alike)


@njit(cache=True, nogil=True)
def _top(votes: Entries, count: int) -> Entries:
    return largest(votes, count, None, None)


@njit(cache=True, nogil=True)
def _without(keys: Keys, unwanted: int) -> Keys:
    kept, found = np.empty_like(keys), 0
    for key in keys:
        kept[found] = key
        found += key != unwanted
    return kept[:found]


@njit(cache=True, nogil=True)
def _agreed(lists: list[Entries], sheet: Floats) -> Entries:
    """Return the sum of some votes, each against its own best."""
    rows, weights = each(np.arange(len(lists), dtype=np.int32))
    for row in rows:
        weights[row] /= peak(lists[row][1])
    return spread(stack(lists), (rows, weights), BUDGET, sheet)


@njit(cache=True, nogil=True)
def _sharpened(similarities: Entries) -> Entries:
    keys, values = similarities
    squares, total = np.empty_like(values), inner(values, values) + TINY
    for i, value in enumerate(values):
        squares[i] = value * value / total
    return keys, squares


@njit(cache=True, nogil=True)
def _by_choosiness(follows: Rows, users: Keys) -> Entries:
    """Resource allocation (Zhou, Lü and Zhang 2009): a user who follows everyone says little of anyone."""
    weights = lengths(follows[0], users)
    for i in range(len(users)):
        weights[i] = 1 / (weights[i] + 3)
    return users, weights
