"""The row that a ranker sees for one asker and one blog. It does not depend on the other candidates."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.projection import unit_rows
from blogroll.models.arrays import Offsets
from blogroll.models.walks import TINY, Sparse, Votes
from blogroll.ranking.blogs.evidence import WALKS, Evidence, rarity
from blogroll.ranking.blogs.graph import Graph
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.scoring import COLUMNS
from blogroll.ranking.blogs.table import BlogTable
from blogroll.ranking.blogs.taste import Taste

# A signal that is left out is zero. Several names take a row each.
Signals = dict[str | tuple[str, ...], ArrayLike]

_VOTES = tuple(f"{name}_votes" for name in WALKS)
_PROXIED_WALKS = ("peers", "neighbours", "alike", "followees")
_PROXIED_VOTES = 150


def measure(taste: Taste, evidence: Evidence, best: float, blogs: BlogTable, model: BlogModel) -> Floats:
    """Return one row a blog, in the order of COLUMNS. best: the highest BIMC score open to the asker."""
    directions = unit_rows(blogs.V)
    signals = (
        _factors(taste, best, blogs, directions, model)
        | _walks(evidence, blogs.keys, model.graph)
        | _ties(taste, evidence, blogs.keys, model.graph)
        | _content(taste, blogs)
        | _likeness_to_follows(taste, blogs, directions, model.graph)
        | _likeness_to_dismissed(taste, blogs, directions)
        | _proxies(taste, evidence, blogs)
        | _standing(taste, evidence, blogs, model.graph)
    )
    columns = np.zeros((len(COLUMNS), len(blogs)), np.float32)
    for names, values in signals.items():
        columns[_place_of(names)] = values
    return np.ascontiguousarray(columns.T)


@cache
def _place_of(names: str | tuple[str, ...]) -> int | Offsets:
    return COLUMNS[names] if isinstance(names, str) else np.array([COLUMNS[name] for name in names])


def _factors(taste: Taste, best: float, blogs: BlogTable, directions: Floats, model: BlogModel) -> Signals:
    mc, imc, content, heading = blogs.V @ taste.u, blogs.YH @ taste.Wx, blogs.mapped @ taste.u, _unit(taste.u)
    signals: Signals = {
        "bimc": (mc + imc) / best,
        "mc": mc,
        "imc": imc / best,
        "direction": directions @ heading,
        "mapped": blogs.V @ taste.mapped,
        "mapped_direction": directions @ _unit(taste.mapped),
        "content": content / best,
        "content_mc": content,
        "content_direction": unit_rows(blogs.mapped) @ heading,
        "norm": np.einsum("ij,ij->i", blogs.V, directions),
    }
    if NO_KEY < taste.asker.blog < len(model.blogs.table):
        signals["shared_audience"] = directions @ _unit(model.blogs.table.V[taste.asker.blog])
    return signals


def _walks(evidence: Evidence, keys: Keys, graph: Graph) -> Signals:
    """Each walk counts as it stands, and against its best blog."""
    walks = evidence.walks
    votes = walks.block(walks.every_row(), keys, len(walks.indices))
    return {
        _VOTES: votes,
        WALKS: votes / walks.peaks()[:, None],
        "near_leaders": graph.neighbours.dot(evidence.leaders, keys),
    }


def _ties(taste: Taste, evidence: Evidence, keys: Keys, graph: Graph) -> Signals:
    """What passes between the asker and each blog or its owner."""
    asker, signals = taste.asker, Signals()
    if len(taste.admired.keys):
        signals["liked"] = np.log1p(Votes(asker.liked, asker.like_counts.astype(np.float32)).at(keys))
        signals["reblogged"] = np.log1p(
            Votes(asker.reblogged, asker.reblog_counts.astype(np.float32)).at(keys)
        )
    owners, followers = graph.owner_of(keys), evidence.followers
    if len(followers.keys):
        signals["follows_you"] = followers.at(keys)
        followers = followers.times(rarity(graph.followers, followers.keys))
    follows = graph.follows.lengths(owners)
    if follows.any():
        rare, breadth = evidence.follows, np.sqrt(follows + 1)
        sought = Sparse.of_rows([rare, followers, evidence.leaders], graph.follows.columns)
        shares, of_followers, of_leaders = graph.follows.products(sought, owners).T
        signals["owner_follows"] = np.log1p(follows)
        signals["owner_shares"] = shares
        signals["owner_overlap"] = shares / (breadth * float(rare.values.dot(rare.values) + TINY) ** 0.5)
        signals["owner_follows_followers"] = of_followers
        signals["owner_follows_leaders"] = of_leaders / breadth
    if asker.blog != NO_KEY and len(graph.admired.indices):
        signals["admires_you"] = graph.admired.dot(Votes.each(np.array([asker.blog], np.int32)), owners)
    return signals


def _content(taste: Taste, blogs: BlogTable) -> Signals:
    profile, wishes = blogs.terms.dot(taste.terms), blogs.terms.dot(taste.wishes)
    # Roots, because one interest among a blog's hundreds of terms makes a small cosine.
    return {
        "profile_terms": np.sqrt(profile),
        "wishes": np.sqrt(wishes),
        "profile_embedding": blogs.embedding @ taste.as_blog,
    }


def _likeness_to_follows(taste: Taste, blogs: BlogTable, directions: Floats, graph: Graph) -> Signals:
    followed = taste.followed
    if not len(followed):
        return {}
    # One row a followed blog: numpy reduces across rows much faster than along them.
    factors = unit_rows(followed.V) @ directions.T
    terms = np.ascontiguousarray(blogs.terms.products(followed.terms).T)
    embedding = followed.embedding @ blogs.embedding.T
    mean = np.full(len(followed), 1 / len(followed), np.float32)
    return {
        "factors_mean": mean @ factors,
        "factors_near": mean @ np.square(np.square(np.maximum(factors, 0))),
        "factors_nearest": factors.max(axis=0),
        "terms_mean": mean @ terms,
        "terms_rare": (mean * rarity(graph.followers, followed.keys)) @ terms,
        "terms_near": mean @ np.square(terms),
        "terms_nearest": terms.max(axis=0),
        "embedding_mean": mean @ embedding,
        "embedding_nearest": embedding.max(axis=0),
    }


def _likeness_to_dismissed(taste: Taste, blogs: BlogTable, directions: Floats) -> Signals:
    dismissed = taste.dismissed
    if not dismissed:
        return {}
    factors = np.maximum(directions @ unit_rows(dismissed.V).T, 0) ** 4
    likeness = np.maximum(factors, blogs.terms.products(dismissed.terms))
    # The more of a kind were dismissed, the surer it is that the kind is unwanted.
    return {"like_dismissed": np.log1p(np.square(likeness).sum(axis=1))}


def _proxies(taste: Taste, evidence: Evidence, blogs: BlogTable) -> Signals:
    """A blog without followers borrows the votes of the blogs that it resembles."""
    proxies = blogs.proxies
    if not len(proxies.indices):
        return {}
    signals: Signals = {
        "proxy_follows": proxies.dot(Votes.each(taste.follows)),
        "proxy_followers": proxies.dot(evidence.followers),
    }
    for name in _PROXIED_WALKS:
        votes = evidence.walks.row(WALKS.index(name)).top(_PROXIED_VOTES)
        signals[f"proxy_{name}"] = proxies.dot(votes) / votes.peak()
    return signals


def _standing(taste: Taste, evidence: Evidence, blogs: BlogTable, graph: Graph) -> Signals:
    """How well known the blog is, and how much is known of the asker."""
    asker = taste.asker
    fame = np.log1p(graph.followers.lengths(blogs.keys))
    usual_fame = np.log1p(graph.followers.lengths(taste.follows)).sum() / max(len(taste.follows), 1)
    return {
        "fame": fame,
        "fame_gap": fame - usual_fame,
        "appeal": blogs.appeal,
        "blog_terms": np.log1p(np.diff(blogs.terms.indptr), dtype=np.float32),
        "usual_fame": usual_fame,
        "asker_follows": np.log1p(len(asker.follows)),
        "asker_followers": np.log1p(len(asker.followers)),
        "asker_returns": evidence.followers.at(taste.follows).sum() / (len(asker.followers) + 1),
        "asker_terms": np.log1p(len(taste.terms.keys)),
        "best_peer": evidence.best_peer,
        "best_alike": evidence.best_alike,
    }


def _unit(vector: Floats) -> Floats:
    return vector / (float(vector @ vector) ** 0.5 + TINY)
