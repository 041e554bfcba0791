"""What tag suggestions read from the database: who is asking, their past uses, and what has changed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, bindparam, func, select

from blogroll.arrays import NO_KEY
from blogroll.storage.entities import Post, Tagging
from blogroll.storage.reading import Query, owned_by, time_of
from blogroll.storage.schema import banned_tags, blogs, dismissed_tags, follows, posts, taggings, users
from blogroll.storage.statements import among

Tagged = tuple[dict[int, Post], list[Tagging]]  # posts without their content, and taggings of them

_POST = posts.c["key", "blog", "time", "tags", "private"]
_TAGGING = taggings.c["user", "post", "tags", "time"]
_BY_LIVE_USERS = taggings.join(users, (users.c.key == taggings.c.user) & ~users.c.deleted)
_OWN_BLOGS = 10


@dataclass(frozen=True, slots=True)
class Tagger:
    interests: tuple[str, ...]
    dismissed: frozenset[str]  # folded
    follows: list[int]
    blogs: list[int]  # their own, the one marked primary first
    has_taggings: bool


def find_keys(connection: Connection, user: str | None, blog: str | None, post: str | None) -> list[int]:
    """Return the three keys, NO_KEY for what is absent or unknown."""
    row = connection.execute(_keys(), {"user": user, "blog": blog, "post": post}).one()
    return [NO_KEY if key is None else key for key in row]


def read_tagger(connection: Connection, user: int, shared_ids: bool, most_follows: int) -> Tagger:
    row = connection.execute(_tagger(shared_ids, most_follows), {"user": user}).one()
    interests, dismissed, followed, owned, has_taggings = row
    return Tagger(
        tuple(interests or ()),
        frozenset(dismissed.split("\n") if dismissed else ()),
        sorted(map(int, followed.split())) if followed else [],
        list(map(int, owned.split())) if owned else [],
        bool(has_taggings),
    )


def read_written(connection: Connection, blog: int, most: int) -> Tagged:
    """Return a blog's latest tagged posts."""
    return _posts(connection.execute(_written(most), {"blog": blog})), []


def read_tagged(connection: Connection, user: int, most: int) -> Tagged:
    """Return a user's latest taggings, and their posts without the posts' own tags."""
    tagged, found = {}, []
    for post, blog, private, tags, time in connection.execute(_tagged(most), {"user": user}):
        tagged[post] = Post(key=post, blog=NO_KEY if blog is None else blog, private=private)
        found.append(Tagging(user=user, post=post, tags=tags, time=time_of(time)))
    return tagged, found


def read_changed(connection: Connection, since: int) -> Tagged:
    return _with_taggings(connection, *_changed(), {"since": since})


def read_shelves(connection: Connection, blog_keys: Collection[int]) -> Tagged:
    """Return all posts of some blogs."""
    return _with_taggings(connection, *_where(among(posts.c.blog, blog_keys)), {})


def read_banned_tags(connection: Connection) -> frozenset[str]:
    return frozenset((connection.scalar(_banned()) or "").splitlines())


def _with_taggings(
    connection: Connection, of_posts: Query, of_taggings: Query, values: dict[str, int]
) -> Tagged:
    found = _posts(connection.execute(of_posts, values))
    rows = connection.execute(of_taggings, values) if found else ()
    return found, [
        Tagging(user=user, post=post, tags=tags, time=time_of(time)) for user, post, tags, time in rows
    ]


def _posts(rows: Iterable[Any]) -> dict[int, Post]:
    return {
        key: Post(
            key=key,
            blog=NO_KEY if blog is None else blog,
            time=time_of(time),
            tags=tags or (),
            private=private,
        )
        for key, blog, time, tags, private in rows
    }


def _where(condition: ColumnElement[bool]) -> tuple[Query, Query]:
    """A deleted post has lost its own tags, but its taggings may linger."""
    source = posts.join(_BY_LIVE_USERS, taggings.c.post == posts.c.key)
    return select(*_POST).where(condition), select(*_TAGGING).select_from(source).where(
        condition, ~posts.c.deleted
    )


def _joined(query: Query, separator: str) -> ColumnElement[str]:
    values = query.subquery()
    return select(func.aggregate_strings(values.c[0].cast(Text), separator)).scalar_subquery()


@cache
def _changed() -> tuple[Query, Query]:
    return _where(posts.c.change > bindparam("since"))


@cache
def _banned() -> Query:
    return select(_joined(select(banned_tags.c.tag), "\n"))


@cache
def _keys() -> Query:
    named = {"user": users, "blog": blogs, "post": posts}
    return select(
        *(
            select(table.c.key).where(table.c.id == bindparam(name)).scalar_subquery()
            for name, table in named.items()
        )
    )


@cache
def _tagger(shared_ids: bool, most_follows: int) -> Query:
    user: Any = bindparam("user")
    followed = select(follows.c.blog).where(follows.c.user == user, follows.c.active)
    owned = select(blogs.c.key).where(owned_by(lambda key: key == user, shared_ids), ~blogs.c.deleted)
    return select(
        select(users.c.interests).where(users.c.key == user).scalar_subquery(),
        _joined(select(dismissed_tags.c.tag).where(dismissed_tags.c.user == user), "\n"),
        _joined(followed.order_by(follows.c.blog).limit(most_follows), " "),
        _joined(owned.order_by(blogs.c.primary.desc(), blogs.c.key).limit(_OWN_BLOGS), " "),
        select(taggings.c.post).where(taggings.c.user == user).exists(),
    )


@cache
def _written(most: int) -> Query:
    query = select(*_POST).where(posts.c.blog == bindparam("blog"), posts.c.tags.is_not(None))
    return query.order_by(posts.c.time.desc().nulls_last(), posts.c.key.desc()).limit(most)


@cache
def _tagged(most: int) -> Query:
    query = select(taggings.c.post, posts.c.blog, posts.c.private, taggings.c.tags, taggings.c.time)
    query = query.join(posts, posts.c.key == taggings.c.post).where(
        taggings.c.user == bindparam("user"), ~posts.c.deleted
    )
    return query.order_by(taggings.c.time.desc().nulls_last(), taggings.c.post.desc()).limit(most)
