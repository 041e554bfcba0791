"""Sites in which user i and blog i are about topic i % TOPICS, and the follows say so."""

from dataclasses import replace

import numpy as np

from blogroll.arrays import NO_KEY, no_keys
from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.eligible import Eligible, Pool
from blogroll.storage.entities import Blog, Profile
from blogroll.storage.snapshot import Activity, Edges, Snapshot
from blogroll.training.blogs import train_blogs

TOPICS, USERS, BLOGS = 8, 480, 320


def keys(*numbers):
    return np.array(numbers, np.int32)


def words(topic, rng, count=12):
    return " ".join(f"{'abcdefgh'[topic]}word{number}" for number in rng.choice(60, count, replace=False))


def edges(rng, each=6):
    users = np.arange(USERS, dtype=np.int32).repeat(each)
    places = np.concatenate([rng.choice(BLOGS // TOPICS, each, replace=False) for _ in range(USERS)])
    return Edges(users, (places * TOPICS + users % TOPICS).astype(np.int32), np.full(len(users), np.nan))


def likes(pairs):
    ones = np.ones(len(pairs), np.int32)
    return Activity(pairs.user, pairs.blog, pairs.time, ones * NO_KEY, ones == 0, ones)


def plant(describe=lambda topic, rng: Profile(), liking=False, seed=0):
    rng, nothing = np.random.default_rng(seed), Edges(no_keys(), no_keys(), np.empty(0))
    users = [describe(key % TOPICS, rng) for key in range(USERS)]
    blogs = [Blog(key=key, profile=describe(key % TOPICS, rng)) for key in range(BLOGS)]
    return Snapshot(
        "site", 1, users, blogs, [], edges(rng), nothing, likes(edges(rng) if liking else nothing), []
    )


def with_owners(snapshot):
    return replace(snapshot, blogs=[replace(blog, owner=blog.key, primary=True) for blog in snapshot.blogs])


def train(snapshot, encoder=None):
    """Return a ranker, its model and training's report."""
    encoder = encoder or Encoder(fit_space(snapshot))
    catalogue = Catalogue.of(snapshot.blogs, snapshot.posts)
    model, report = train_blogs(snapshot, catalogue, encoder, 0, lambda step: None)
    return BlogRanker(model, encoder), model, report


def open_to(asker, blogs=BLOGS):
    return Eligible(Pool.of(np.ones(blogs, bool)), np.union1d(asker.follows, asker.dismissed))


def topics_for(ranker, asker, count=10):
    return (ranker.rank(asker, open_to(asker), count).keys % TOPICS).tolist()
