"""A seeded, synthetic community, as tables in the import format."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from blogroll.demo.subjects import HABITS, SENTENCES, TITLES, TOPICS

Row = dict[str, Any]
Tables = dict[str, list[Row]]

_YEAR = 365 * 86_400
_NICHES = [(topic, niche) for topic, niches in TOPICS.items() for niche in niches]
_MOST_BLOGS = len(_NICHES) * len(TITLES)


@dataclass(frozen=True)
class _Blog:
    id: str
    title: str
    topic: str
    niche: str
    appeal: float


def generate(seed: int = 0, users: int = 600, blogs: int = 300, now: float = 1_750_000_000) -> Tables:
    """Return a year of a community whose members mostly follow one or two niches and their topics."""
    if not 0 < blogs <= min(users, _MOST_BLOGS):
        raise ValueError(f"there can be 1 to {_MOST_BLOGS} blogs, and each needs an owner")
    random = Random(seed)
    made = [_blog(number, random) for number in range(blogs)]
    posts = {blog.id: list(_posts(blog, random, now)) for blog in made}
    tables: Tables = {"users": [], "blogs": [], "follows": [], "activity": []}
    for number in range(users):
        user = f"user-{number + 1}"
        own = made[number] if number < blogs else None
        tastes = [(own.topic, own.niche) if own else random.choice(_NICHES), random.choice(_NICHES)]
        tables["users"].append(_user(user, tastes, random))
        if own:
            description = f"A synthetic blog about {own.niche} and {own.topic}."
            record = {"title": own.title, "description": description, "tags": [own.topic, own.niche]}
            tables["blogs"].append({"id": own.id, "owner": user, "language": "en", **record})
        for blog in _followed([blog for blog in made if blog is not own], tastes, random):
            since = now - random.randrange(_YEAR)
            tables["follows"].append({"user": user, "blog": blog.id, "time": since})
            tables["activity"] += _activity(user, posts[blog.id], since, random, now)
    return tables | {"posts": [post for written in posts.values() for post in written]}


def write(tables: Tables, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def _blog(number: int, random: Random) -> _Blog:
    turn, place = divmod(number, len(_NICHES))
    topic, niche = _NICHES[place]
    title = TITLES[(turn + place) % len(TITLES)].format(niche.title())
    return _Blog(title.lower().replace(" ", "-"), title, topic, niche, random.lognormvariate(0, 0.9))


def _user(user: str, tastes: list[tuple[str, str]], random: Random) -> Row:
    interests = sorted({random.choice(taste) for taste in tastes})
    return {
        "id": user,
        "bio": f"A synthetic reader who likes {tastes[0][1]}.",
        "interests": interests,
        "language": "en",
    }


def _posts(blog: _Blog, random: Random, now: float) -> Iterator[Row]:
    words, habit = TOPICS[blog.topic][blog.niche].split(), random.choice(HABITS)
    for number in range(random.randint(2, 10)):
        used = random.sample(words, 4)
        first, second = random.sample(SENTENCES, 2)
        chances = {blog.niche: 0.7, blog.topic: 0.5, used[0]: 0.6, habit: 0.5}
        yield {
            "id": f"{blog.id}-{number + 1}",
            "blog": blog.id,
            "time": now - random.randrange(_YEAR),
            "text": f"<p>{first.format(*used[:2])} {second.format(*used[2:])}</p>",
            "tags": [tag for tag, chance in chances.items() if random.random() < chance],
        }


def _followed(blogs: list[_Blog], tastes: list[tuple[str, str]], random: Random) -> list[_Blog]:
    liking = {niche: 0.02 for _, niche in _NICHES}
    for weight, (topic, favourite) in zip((1, 0.4), tastes, strict=True):
        for niche in TOPICS[topic]:
            liking[niche] += weight * (7 if niche == favourite else 1)
    # Ordering by exponential waiting times samples without replacement, in proportion to their rates.
    drawn = sorted(blogs, key=lambda blog: random.expovariate(blog.appeal * liking[blog.niche]))
    return drawn[: int(random.lognormvariate(2.1, 0.6))]


def _activity(user: str, posts: list[Row], since: float, random: Random, now: float) -> Iterator[Row]:
    for post in posts:
        if post["time"] > since and random.random() < 0.25:
            kind = "reblog" if random.random() < 0.25 else "like"
            time = min(now, post["time"] + random.randrange(86_400))
            yield {"user": user, "kind": kind, "post": post["id"], "time": time}
