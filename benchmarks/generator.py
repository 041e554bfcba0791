"""A seeded site with the shape of the Tumblr sample of Shin et al. (2015).

At scale 1 it has a million accounts, each a user and a blog, 12M follows and a million posts. Half the blogs
have no followers, a quarter of the users follow none, the keenest follow 5,000, and half of all users follow
one hub. Accounts have topics, which shape both their follows and their words.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Integers = NDArray[np.int64]

ACCOUNTS = 1_000_000
FOLLOWS_EACH = 12.55  # drawn; repeats collapse, which leaves 12
MOST_FOLLOWS = 5_000
TOPICS = 400
WORDS, TAGS, ATTRIBUTES = 100_000, 50_000, 2_000
END, YEAR = 1_750_000_000, 365 * 86_400


@dataclass(frozen=True)
class Site:
    topics: Integers  # (accounts, 2) a main interest and a side interest
    appeal: NDArray[np.float64]  # of each blog; 0 for those that nobody finds
    follows: csr_array


def generate(scale: float, seed: int) -> Site:
    rng = np.random.default_rng(seed)
    accounts = max(100, round(ACCOUNTS * scale))
    sizes = 1 / (5 + np.arange(min(TOPICS, accounts // 50)))
    topics = rng.choice(len(sizes), (accounts, 2), p=sizes / sizes.sum())
    places = rng.permutation(accounts)
    appeal = (places < 0.52 * accounts) / (10.0 + places) ** 0.85

    most = min(MOST_FOLLOWS, accounts // 10)
    wishes = rng.lognormal(0, 1.4, accounts) * (rng.random(accounts) >= 0.25)
    counts = np.ceil(wishes * FOLLOWS_EACH / wishes.mean()).clip(max=most).astype(np.int64)
    users = np.repeat(np.arange(accounts), counts)
    blogs = _choose_blogs(users, topics, appeal, rng)

    active = np.flatnonzero(counts)
    fans, keenest = rng.permutation(active)[: accounts // 2], counts.argmax()
    others = users != keenest
    hub = places.argmin()
    fans = fans[fans != keenest]
    users = np.concatenate([users[others], fans, np.full(most, keenest)])
    widely = rng.choice(accounts, most, replace=False, p=appeal / appeal.sum())
    blogs = np.concatenate([blogs[others], np.full(len(fans), hub), widely])
    return Site(
        topics, appeal, follow_matrix(users[users != blogs], blogs[users != blogs], (accounts, accounts))
    )


def follow_matrix(users: Integers, blogs: Integers, shape: tuple[int, int]) -> csr_array:
    A = csr_array((np.ones(len(users), np.float32), (users.astype(np.int32), blogs.astype(np.int32))), shape)
    A.data[:] = 1
    return A


def write_folder(site: Site, folder: Path, seed: int) -> None:
    """Write the site as an import folder, with profiles, posts, likes and reblogs."""
    rng = np.random.default_rng([seed, 1])
    accounts = len(site.topics)
    everyone = np.arange(accounts)
    folder.mkdir(parents=True, exist_ok=True)

    def write(table: str, query: str, **columns: NDArray[np.generic]) -> None:
        with duckdb.connect() as database:
            database.register("generated", columns)
            database.sql(f"SELECT {query} FROM generated").write_parquet(str(folder / f"{table}.parquet"))

    def times(count: int) -> Integers:
        return END - rng.integers(2 * YEAR, size=count)

    def terms(name: str, authors: Integers, count: int, vocabulary: int) -> dict[str, Integers]:
        return {f"{name}{i}": _choose_terms(authors, site.topics, vocabulary, rng) for i in range(count)}

    def listed(name: str) -> str:
        return f"list_distinct([*COLUMNS('^{name}')]).list_sort().list_transform(lambda n: '{name}' || n)"

    user, blog = site.follows.nonzero()
    write("follows", "u::TEXT AS user, b::TEXT AS blog, time", u=user, b=blog, time=times(len(user)))

    for table, text, tags in (("users", "bio", "interests"), ("blogs", "description", "tags")):
        write(
            table,
            f"n::TEXT AS id, array_to_string({listed('word')}, ' ') AS {text}, {listed('tag')} AS {tags},"
            f" {listed('trait')} AS attributes, ['cy', 'ja', 'es', 'en'][language] AS language",
            n=everyone,
            language=1 + rng.choice(4, accounts, p=[0.0002, 0.05, 0.1, 0.8498]),
            **terms("word", everyone, 6, WORDS),
            **terms("tag", everyone, 3, TAGS),
            **terms("trait", everyone, 2, ATTRIBUTES),
        )

    diligence = rng.lognormal(0, 1.2, accounts) * (1 + site.appeal / site.appeal.mean()) ** 0.5
    authors = rng.choice(accounts, accounts, p=diligence / diligence.sum())
    write(
        "posts",
        f"'p' || n AS id, b::TEXT AS blog, time, array_to_string({listed('word')}, ' ') AS text,"
        f" {listed('tag')} AS tags",
        n=everyone,
        b=authors,
        time=times(accounts),
        **terms("word", authors, 29, WORDS),
        **terms("tag", authors, 5, TAGS),
    )

    admirers = rng.choice(user, 2 * accounts)
    liked = follow_matrix(
        admirers, _choose_blogs(admirers, site.topics, site.appeal, rng), site.follows.shape
    )
    user, blog = liked.nonzero()
    write(
        "activity",
        "u::TEXT AS user, if(reblog, 'reblog', 'like') AS kind, b::TEXT AS blog, count, time",
        u=user,
        b=blog,
        reblog=rng.random(len(user)) < 0.4,
        count=rng.geometric(0.3, len(user)),
        time=times(len(user)),
    )


def _choose_blogs(
    users: Integers, topics: Integers, appeal: NDArray[np.float64], rng: np.random.Generator
) -> Integers:
    """Draw a blog by appeal for each user: mostly from one of their topics, otherwise from anywhere."""
    by_topic = np.argsort(topics[:, 0], kind="stable")
    reach = np.concatenate([[0], np.cumsum(appeal[by_topic])])
    edges = reach[topics[by_topic, 0].searchsorted(np.arange(topics.max() + 2))]
    topic = _topic_of(users, topics, rng)
    local = rng.random(len(users)) < 0.8
    low, high = np.where(local, edges[topic], 0), np.where(local, edges[topic + 1], edges[-1])
    return by_topic[(reach.searchsorted(rng.uniform(low, high)) - 1).clip(0)]


def _choose_terms(authors: Integers, topics: Integers, vocabulary: int, rng: np.random.Generator) -> Integers:
    """Draw a term by Zipf's law for each author; a topic has its own order of the vocabulary."""
    place = (vocabulary ** rng.random(len(authors))).astype(np.int64)
    shift = (1 + _topic_of(authors, topics, rng)) * 7919 * (rng.random(len(authors)) < 0.6)
    return (place + shift) % vocabulary


def _topic_of(accounts: Integers, topics: Integers, rng: np.random.Generator) -> Integers:
    return topics[accounts, (rng.random(len(accounts)) < 0.25).astype(np.int64)]
