"""The blogs and posts that changed, as the few columns that decide what may be suggested.

Every list waits while these are read, so there is no text here, and no object for each row.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from pydantic_core import from_json
from sqlalchemy import Connection, Table, bindparam, func, select

from blogroll.arrays import NO_KEY, Keys, Mask, Times
from blogroll.storage.entities import Blog, Post
from blogroll.storage.prepared import Prepared
from blogroll.storage.reading import Query, find_primaries, select_blog_facts, select_households, undecoded
from blogroll.storage.schema import blogs, posts
from blogroll.storage.statements import among_parameter


@dataclass(frozen=True, slots=True)
class BlogFacts:
    keys: Keys
    owner: Keys
    primary: Mask
    suggestible: Mask
    adult: Mask
    last_post: Times
    languages: Sequence[str | None]
    tags: Sequence[Sequence[str]]

    @classmethod
    def of(cls, given: Sequence[Blog]) -> Self:
        return cls(
            np.array([blog.key for blog in given], np.int32),
            np.array([blog.owner for blog in given], np.int32),
            np.array([blog.primary for blog in given], bool),
            np.array([blog.suggestible for blog in given], bool),
            np.array([blog.adult for blog in given], bool),
            np.array([blog.last_post for blog in given], np.float64),
            [blog.profile.language for blog in given],
            [blog.profile.tags for blog in given],
        )


@dataclass(frozen=True, slots=True)
class PostFacts:
    keys: Keys
    blog: Keys
    private: Mask
    time: Times
    tags: Sequence[Sequence[str]]

    @classmethod
    def of(cls, given: Sequence[Post]) -> Self:
        return cls(
            np.array([post.key for post in given], np.int32),
            np.array([post.blog for post in given], np.int32),
            np.array([post.private for post in given], bool),
            np.array([post.time for post in given], np.float64),
            [post.tags for post in given],
        )


def read_changed_blogs(connection: Connection, shared_ids: bool, since: int) -> BlogFacts:
    """The latest change comes last."""
    rows = _blogs(shared_ids).rows(connection, since=since)
    if not rows:
        return BlogFacts.of(())
    keys, owners, marked, suggestible, adult, last_post, languages, tags = _columns(rows)
    siblings = _unchanged_siblings(shared_ids).rows(connection, keys=list(set(owners)), since=since)
    households = np.vstack([np.column_stack([keys, owners, marked]), np.reshape(siblings, (-1, 3))])
    return BlogFacts(
        np.array(keys, np.int32),
        np.array(owners, np.int32),
        find_primaries(households)[: len(keys)],
        np.array(suggestible, bool),
        np.array(adult, bool),
        np.array(last_post, np.float64),
        languages,
        _lists(tags),
    )


def read_changed_posts(connection: Connection, since: int) -> PostFacts:
    """The latest change comes last. A deleted post is on no blog."""
    rows = _posts().rows(connection, since=since)
    if not rows:
        return PostFacts.of(())
    keys, homes, private, times, tags = _columns(rows)
    return PostFacts(
        np.array(keys, np.int32),
        np.array(homes, np.int32),
        np.array(private, bool),
        np.array(times, np.float64),
        _lists(tags),
    )


def read_post_keys(connection: Connection, blog_keys: Keys) -> Keys:
    """Return the keys of all posts on some blogs."""
    rows = _on_blogs().rows(connection, blogs=blog_keys.tolist()) if len(blog_keys) else []
    return np.array(rows, np.int32).ravel()


def _columns(rows: list[tuple[Any, ...]]) -> list[list[Any]]:
    return [[row[column] for row in rows] for column in range(len(rows[0]))]


def _lists(cells: Iterable[str | None]) -> list[list[str]]:
    return from_json(f"[{','.join(cell or '[]' for cell in cells)}]")


def _changed(query: Query, table: Table) -> Prepared:
    return Prepared(query.where(table.c.change > bindparam("since")).order_by(table.c.change))


@cache
def _blogs(shared_ids: bool) -> Prepared:
    return _changed(select_blog_facts(shared_ids), blogs)


@cache
def _unchanged_siblings(shared_ids: bool) -> Prepared:
    # The sum keeps SQLite from walking through every unchanged blog by its index.
    return Prepared(select_households(shared_ids).where(blogs.c.change + 0 <= bindparam("since")))


@cache
def _posts() -> Prepared:
    home = func.coalesce(posts.c.blog, NO_KEY)
    return _changed(select(posts.c.key, home, *undecoded(posts, "private", "time", "tags")), posts)


@cache
def _on_blogs() -> Prepared:
    return Prepared(select(posts.c.key).where(among_parameter(posts.c.blog, "blogs")))
