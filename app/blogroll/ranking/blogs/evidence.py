"""Bounded walks from one asker through the graph. Each yields votes for blogs."""

from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys, union
from blogroll.models.walks import NO_VOTES, Sparse, Votes
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.taste import Taste

BUDGET = 6_000  # entries read by one walk
VOTERS = 100  # the users most like the asker, whose follows count as votes
LEADERS = 30
PEER_RIDGE, ALIKE_RIDGE = 60.0, 1.0
_LEADING_WALKS = ("peers", "alike", "followees", "followers")


@dataclass(frozen=True, slots=True)
class Evidence:
    """Peers are users who follow what the asker follows; the alike have the asker's terms."""

    walks: dict[str, Votes]
    leaders: Votes  # the blogs that the walks agree on, adding up to 1
    followers: Votes  # the blogs of those who follow the asker
    best_peer: float
    best_alike: float

    @classmethod
    def of(cls, taste: Taste, model: BlogModel) -> "Evidence":
        graph, terms = model.graph, model.users.terms
        follows, followers = Votes.each(taste.follows), Votes.each(taste.asker.followers)
        followees = graph.to_owners(follows)

        users = _similar_users(taste, model)
        shared = Votes(users, graph.follows.dot(follows, users))
        cosines = shared.times(rarity(graph.follows, users) / max(len(taste.follows), 1) ** 0.5)
        likeness = Votes(users, terms.dot(taste.terms, users))
        peers, alike = cosines.top(VOTERS), likeness.top(VOTERS)
        kindred = Votes(users, (cosines.values + 0.05) * (likeness.values + 0.03)).top(VOTERS // 2)
        voters = {
            "peers": _sharpened(peers),
            "peer_regression": graph.follows.regress(Votes(peers.keys, shared.at(peers.keys)), PEER_RIDGE),
            "alike": _sharpened(alike),
            "alike_regression": terms.regress(alike, ALIKE_RIDGE),
            "kindred": _sharpened(kindred) if len(alike.keys) else NO_VOTES,
            "followees": _by_choosiness(graph.follows, followees),
            "followers": _by_choosiness(graph.follows, followers),
        }
        walks = {name: graph.follows.spread(votes, BUDGET) for name, votes in voters.items()}
        walks["hints"] = model.users.hints.spread(Votes.each(taste.terms.keys), BUDGET)
        walks["neighbours"] = graph.neighbours.spread(follows, BUDGET)
        walks["admired_neighbours"] = graph.neighbours.spread(taste.admired.top(VOTERS), BUDGET)
        walks["followees_admire"] = graph.admired.spread(followees, BUDGET)
        return cls(walks, _leaders(walks), graph.to_blogs(followers), peers.peak(), alike.peak())


def rarity(matrix: Sparse, rows: Keys) -> Floats:
    return np.reciprocal(np.sqrt(matrix.lengths(rows) + 1), dtype=np.float32)


def _similar_users(taste: Taste, model: BlogModel) -> Keys:
    graph = model.graph
    peers = graph.followers.spread(Votes(taste.follows, rarity(graph.followers, taste.follows)), BUDGET)
    peers = peers.times(rarity(graph.follows, peers.keys))
    alike = model.users.postings.spread(taste.terms, BUDGET)
    users = union(peers.top(VOTERS + 1).keys, alike.top(VOTERS + 1).keys)
    return users[users != taste.asker.user]


def _sharpened(similarities: Votes) -> Votes:
    squares = similarities.values * similarities.values
    return Votes(similarities.keys, squares / (squares.sum() + 1e-9))


def _by_choosiness(follows: Sparse, users: Votes) -> Votes:
    """Resource allocation (Zhou, Lü and Zhang 2009): a user who follows everyone says little of anyone."""
    return users.times(1 / (follows.lengths(users.keys) + 3))


def _leaders(walks: dict[str, Votes]) -> Votes:
    tops = [walks[name].top(2 * LEADERS) for name in _LEADING_WALKS]
    keys = union(*(top.keys for top in tops))
    leaders = Votes(keys, np.add.reduce([top.at(keys) / top.peak() for top in tops])).top(LEADERS)
    return leaders.times(1 / (leaders.values.sum() + 1e-9))
