"""The whole site at one moment, as training sees it."""

from dataclasses import dataclass, fields
from typing import Self

from blogroll.arrays import Keys, Mask, Times
from blogroll.storage.entities import Blog, Post, Profile, Tagging


@dataclass(frozen=True)
class Edges:
    """Edges from users to blogs, as parallel arrays."""

    user: Keys
    blog: Keys
    time: Times

    def __len__(self) -> int:
        return len(self.user)

    def where(self, keep: Mask) -> Self:
        return type(self)(**{field.name: getattr(self, field.name)[keep] for field in fields(self)})


@dataclass(frozen=True)
class Activity(Edges):
    """Likes and reblogs. For a post, `blog` is the post's blog; either may be NO_KEY."""

    post: Keys
    reblog: Mask
    count: Keys


@dataclass(frozen=True)
class Snapshot:
    """Lists are indexed by key, with blank entries for what was deleted. Edges are live and active."""

    database: str
    change: int
    users: list[Profile]
    blogs: list[Blog]
    posts: list[Post]
    follows: Edges
    avoided: Edges  # unfollowed, muted, dismissed or blocked
    activity: Activity
    taggings: list[Tagging]
