"""Bounded walks from one asker through the graph. Each yields votes for blogs."""

from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys, union
from blogroll.models.walks import NO_VOTES, TINY, Sparse, Votes
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.taste import Taste

BUDGET = 6_000  # entries read by one walk
VOTERS = 100  # the users most like the asker, whose follows count as votes
LEADERS = 30
PEER_RIDGE, ALIKE_RIDGE = 60.0, 1.0
WALKS = (
    "peers",
    "peer_regression",
    "alike",
    "alike_regression",
    "kindred",
    "followees",
    "followers",
    "hints",
    "neighbours",
    "admired_neighbours",
    "followees_admire",
)
_LEADING_WALKS = ("peers", "alike", "followees", "followers")


@dataclass(frozen=True, slots=True)
class Evidence:
    """Peers are users who follow what the asker follows; the alike have the asker's terms."""

    walks: Sparse  # a row for each of WALKS
    leaders: Votes  # the blogs that the walks agree on, adding up to 1
    follows: Votes  # the asker's, the less followed the heavier
    followers: Votes  # the blogs of those who follow the asker
    best_peer: float
    best_alike: float

    @classmethod
    def of(cls, taste: Taste, model: BlogModel) -> "Evidence":
        graph, terms = model.graph, model.users.terms
        follows, followers = Votes.each(taste.follows), Votes.each(taste.asker.followers)
        followees = graph.to_owners(follows)
        rare_follows = Votes(taste.follows, rarity(graph.followers, taste.follows))

        users = _similar_users(taste, rare_follows, model)
        shared = Votes(users, graph.follows.dot(follows, users))
        cosines = shared.times(rarity(graph.follows, users) / max(len(taste.follows), 1) ** 0.5)
        likeness = Votes(users, terms.dot(taste.terms, users))
        peers, alike = cosines.top(VOTERS), likeness.top(VOTERS)
        kindred = NO_VOTES
        if len(alike.keys):
            kindred = Votes(users, (cosines.values + 0.05) * (likeness.values + 0.03)).top(VOTERS // 2)
        overlaps = Votes(peers.keys, shared.values[users.searchsorted(peers.keys)])
        voters = {
            "peers": _sharpened(peers),
            "peer_regression": graph.follows.regress(overlaps, PEER_RIDGE),
            "alike": _sharpened(alike),
            "alike_regression": terms.regress(alike, ALIKE_RIDGE),
            "kindred": _sharpened(kindred),
            "followees": _by_choosiness(graph.follows, followees),
            "followers": _by_choosiness(graph.follows, followers),
        }
        walks = {name: graph.follows.spread(votes, BUDGET) for name, votes in voters.items()}
        walks["hints"] = model.users.hints.spread(Votes.each(taste.terms.keys), BUDGET)
        walks["neighbours"] = graph.neighbours.spread(follows, BUDGET)
        walks["admired_neighbours"] = graph.neighbours.spread(taste.admired.top(VOTERS), BUDGET)
        walks["followees_admire"] = graph.admired.spread(followees, BUDGET)
        return cls(
            Sparse.of_rows([walks[name] for name in WALKS], graph.follows.columns),
            _leaders(walks, graph.follows.columns),
            rare_follows,
            graph.to_blogs(followers),
            peers.peak(),
            alike.peak(),
        )


def rarity(matrix: Sparse, rows: Keys) -> Floats:
    return np.reciprocal(np.sqrt(matrix.lengths(rows) + 1), dtype=np.float32)


def _similar_users(taste: Taste, rare_follows: Votes, model: BlogModel) -> Keys:
    graph = model.graph
    peers = graph.followers.spread(rare_follows, BUDGET)
    peers = peers.times(rarity(graph.follows, peers.keys))
    alike = model.users.postings.spread(taste.terms, BUDGET)
    users = union(peers.top(VOTERS + 1).keys, alike.top(VOTERS + 1).keys)
    return users[users != taste.asker.user]


def _sharpened(similarities: Votes) -> Votes:
    keys, values = similarities
    return similarities.times(values / (values.dot(values) + TINY)) if len(keys) else similarities


def _by_choosiness(follows: Sparse, users: Votes) -> Votes:
    """Resource allocation (Zhou, Lü and Zhang 2009): a user who follows everyone says little of anyone."""
    return users.times(1 / (follows.lengths(users.keys) + 3)) if len(users.keys) else users


def _leaders(walks: dict[str, Votes], blogs: int) -> Votes:
    tops = Sparse.of_rows([walks[name].top(2 * LEADERS) for name in _LEADING_WALKS], blogs)
    leaders = tops.spread(Votes(tops.every_row(), 1 / tops.peaks()), BUDGET).top(LEADERS)
    return leaders.times(1 / (leaders.values.sum() + TINY))
