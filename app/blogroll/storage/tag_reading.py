"""What tag suggestions read from the database: who is asking, their past uses, and the uses on posts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, Text, bindparam, select

from blogroll.arrays import NO_KEY, Keys
from blogroll.storage.entities import Post, Tagging
from blogroll.storage.prepared import Prepared
from blogroll.storage.reading import owned_by, strings_of, time_of, undecoded
from blogroll.storage.schema import banned_tags, blogs, dismissed_tags, follows, posts, taggings, users
from blogroll.storage.statements import among_parameter, joined, parameter

Tagged = tuple[dict[int, Post], list[Tagging]]  # posts without their content, and taggings of them

_POST = undecoded(posts, "key", "blog", "time", "private", "tags")
_TAGGING = undecoded(taggings, "user", "post", "time", "tags")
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
    (row,) = _keys().rows(connection, user=user, blog=blog, post=post)
    return [NO_KEY if key is None else key for key in row]


def read_tagger(connection: Connection, user: int, shared_ids: bool, most_follows: int) -> Tagger:
    (row,) = _tagger(shared_ids, most_follows).rows(connection, user=user)
    interests, dismissed, followed, owned, has_taggings = row
    return Tagger(
        strings_of(interests),
        frozenset(_lines(dismissed)),
        sorted(map(int, _lines(followed))),
        list(map(int, _lines(owned))),
        bool(has_taggings),
    )


def read_written(connection: Connection, blog: int, most: int) -> Tagged:
    """Return a blog's latest tagged posts."""
    return _posts(_written(most).rows(connection, blog=blog)), []


def read_tagged(connection: Connection, user: int, most: int) -> Tagged:
    """Return a user's latest taggings, and their posts without the posts' own tags."""
    rows = _tagged(most).rows(connection, user=user)
    return _posts((post, blog, None, private, None) for _, post, _, _, blog, private in rows), _taggings(rows)


def read_uses_on(connection: Connection, post_keys: Keys) -> Tagged:
    of_posts, of_taggings = (query.rows(connection, keys=post_keys.tolist()) for query in _on_posts())
    return _posts(of_posts), _taggings(of_taggings)


def read_banned_tags(connection: Connection) -> frozenset[str]:
    return frozenset(_lines(_banned().rows(connection)[0][0]))


def _posts(rows: Iterable[tuple[Any, ...]]) -> dict[int, Post]:
    return {
        key: Post(
            key=key,
            blog=NO_KEY if blog is None else blog,
            time=time_of(time),
            tags=strings_of(tags),
            private=bool(private),
        )
        for key, blog, time, private, tags in rows
    }


def _taggings(rows: Iterable[tuple[Any, ...]]) -> list[Tagging]:
    return [Tagging(user=row[0], post=row[1], time=time_of(row[2]), tags=strings_of(row[3])) for row in rows]


def _lines(text: str | None) -> list[str]:
    """A folded tag holds no line break, so one can part them."""
    return text.split("\n") if text else []


@cache
def _on_posts() -> tuple[Prepared, Prepared]:
    """A deleted post has lost its own tags, but the taggings of deleted posts and users may linger."""
    named = among_parameter(posts.c.key, "keys")
    live = select(posts.c.key).where(named, ~posts.c.deleted)
    by_live_users = select(*_TAGGING).join(users, (users.c.key == taggings.c.user) & ~users.c.deleted)
    return Prepared(select(*_POST).where(named)), Prepared(by_live_users.where(taggings.c.post.in_(live)))


@cache
def _banned() -> Prepared:
    return Prepared(select(joined(select(banned_tags.c.tag), separator="\n")))


@cache
def _keys() -> Prepared:
    named = {"user": users, "blog": blogs, "post": posts}
    keys = (select(table.c.key).where(table.c.id == parameter(name, Text())) for name, table in named.items())
    return Prepared(select(*(key.scalar_subquery() for key in keys)))


@cache
def _tagger(shared_ids: bool, most_follows: int) -> Prepared:
    user: Any = bindparam("user")
    followed = select(follows.c.blog).where(follows.c.user == user, follows.c.active)
    owned = select(blogs.c.key).where(owned_by(lambda key: key == user, shared_ids), ~blogs.c.deleted)
    lists = (
        select(dismissed_tags.c.tag).where(dismissed_tags.c.user == user),
        followed.order_by(follows.c.blog).limit(most_follows),
        owned.order_by(blogs.c.primary.desc(), blogs.c.key).limit(_OWN_BLOGS),
    )
    interests = select(*undecoded(users, "interests")).where(users.c.key == user).scalar_subquery()
    has_taggings = select(taggings.c.post).where(taggings.c.user == user).exists()
    return Prepared(select(interests, *(joined(each, separator="\n") for each in lists), has_taggings))


@cache
def _written(most: int) -> Prepared:
    query = select(*_POST).where(posts.c.blog == bindparam("blog"), posts.c.tags.is_not(None))
    return Prepared(query.order_by(posts.c.time.desc().nulls_last(), posts.c.key.desc()).limit(most))


@cache
def _tagged(most: int) -> Prepared:
    query = select(*_TAGGING, posts.c.blog, posts.c.private).join(posts, posts.c.key == taggings.c.post)
    query = query.where(taggings.c.user == bindparam("user"), ~posts.c.deleted)
    return Prepared(query.order_by(taggings.c.time.desc().nulls_last(), taggings.c.post.desc()).limit(most))
