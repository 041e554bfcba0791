"""Users, blogs and posts out of the database: all of them, by key, or changed since a change number.

Training and serving both read through here, so they agree on who owns a blog and which may be suggested.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import nan
from sys import intern
from typing import Any

import numpy as np
from sqlalchemy import BindParameter, ColumnElement, Connection, Select, Table, bindparam, func, select

from blogroll.arrays import NO_KEY, Floats
from blogroll.storage.entities import Blog, Post, Profile, Tagging
from blogroll.storage.prepared import Prepared
from blogroll.storage.schema import blogs, posts, site, taggings, users

Query = Select[*tuple[Any, ...]]

BLANK = Profile()
POST_COLUMNS = posts.c["key", "blog", "time", "text", "tags", "images", "private", "deleted"]
STREAMED = {"yield_per": 50_000}

_KEYS_A_QUERY = 5_000
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, slots=True)
class Site:
    identity: str
    change: int
    users: int  # keys handed out so far
    blogs: int
    posts: int
    blogs_need_records: bool


def read_site(connection: Connection) -> Site:
    ((identity, change, user_count, blog_count, post_count, need_records),) = _site().rows(connection)
    return Site(identity, change, user_count, blog_count, post_count, bool(need_records))


def read_profiles(connection: Connection, keys: Iterable[int] | None = None) -> dict[int, Profile]:
    """Return the profiles of users who are not deleted."""
    rows = _rows(connection, _users(), users, keys, None)
    return {key: _profile(*fields) for key, *fields in rows}


def read_blogs(
    connection: Connection, shared_ids: bool, *, keys: Iterable[int] | None = None, since: int | None = None
) -> list[Blog]:
    """Return blogs in key order; a deleted one is blank and undiscoverable."""
    rows = list(_rows(connection, _blogs(shared_ids), blogs, keys, since))
    if keys is None and since is None:
        owned: Iterable[Sequence[Any]] = (row[:3] for row in rows if not row[3])
    else:
        owners = {row[1] for row in rows} - {NO_KEY}
        owned = _in_batches(connection, _owned(shared_ids), owners)
    primaries = _primaries(owned)
    need_records = bool(rows) and read_site(connection).blogs_need_records

    found = []
    for (
        key,
        owner,
        _,
        deleted,
        explicit,
        recorded,
        adult,
        discoverable,
        last_post,
        title,
        about,
        *rest,
    ) in rows:
        if deleted:
            found.append(Blog(key=key, discoverable=False, suggestible=False))
            continue
        blog = Blog(
            key=key,
            profile=_profile("\n".join(filter(None, (title, about))), *rest),
            owner=owner,
            owner_is_explicit=explicit is not None,
            primary=key in primaries,
            adult=adult,
            discoverable=discoverable,
            suggestible=discoverable and (recorded or not need_records),
            last_post=time_of(last_post),
        )
        found.append(blog)
    return found


def read_posts(
    connection: Connection, *, keys: Iterable[int] | None = None, since: int | None = None
) -> list[Post]:
    """Return posts in key order; a deleted one is blank and private."""
    return [post_of(row) for row in _rows(connection, _posts(), posts, keys, since)]


def read_taggings(connection: Connection, *, since: int | None = None) -> list[Tagging]:
    """Return all taggings of the posts that changed, leaving out those of deleted users and posts."""
    return [
        Tagging(user=user, post=post, tags=_strings(tags), time=time_of(time))
        for user, post, tags, time in _rows(connection, _taggings(), posts, None, since)
    ]


def post_of(row: Sequence[Any]) -> Post:
    """Make a post from the values of POST_COLUMNS."""
    key, blog, time, text, tags, images, private, deleted = row
    if deleted:
        return Post(key=key, private=True)
    return Post(
        key=key,
        blog=NO_KEY if blog is None else blog,
        time=time_of(time),
        text=text or "",
        tags=_strings(tags),
        pictures=tuple(images or ()),
        private=private,
    )


def time_of(value: float | None) -> float:
    return nan if value is None else value


def owned_by(
    owners: Sequence[BindParameter[int]] | BindParameter[Any], shared_ids: bool
) -> ColumnElement[bool]:
    """The condition that a blog belongs to one of `owners`, in a form that indexes can answer."""
    explicit = blogs.c.owner.in_(owners)
    if not shared_ids:
        return explicit
    names = select(users.c.id).where(users.c.key.in_(owners)).correlate(None)
    # A plain IS NULL would tempt SQLite to walk through every blog that has no owner.
    return explicit | (blogs.c.id.in_(names) & (func.coalesce(blogs.c.owner, NO_KEY) == NO_KEY))


def _owner(shared_ids: bool) -> ColumnElement[int]:
    namesake = select(users.c.key).where(users.c.id == blogs.c.id).scalar_subquery()
    return func.coalesce(blogs.c.owner, *([namesake] if shared_ids else []), NO_KEY)


def _primaries(owned: Iterable[Sequence[Any]]) -> set[int]:
    """From (blog, owner, marked primary), return each owner's only blog or the oldest that is marked."""
    counts: dict[int, int] = defaultdict(int)
    best: dict[int, tuple[bool, int]] = {}
    for key, owner, marked in owned:
        if owner != NO_KEY:
            counts[owner] += 1
            best[owner] = min(best.get(owner, (True, key)), (not marked, key))
    return {key for owner, (unmarked, key) in best.items() if not unmarked or counts[owner] == 1}


def _profile(
    text: str | None,
    tags: list[str] | None,
    attributes: list[str] | None,
    language: str | None,
    vector: bytes | None,
) -> Profile:
    if not (text or tags or attributes or language or vector):
        return BLANK
    return Profile(
        text=text or "",
        tags=_strings(tags),
        attributes=_strings(attributes),
        language=intern(language or ""),
        vector=_vector(vector) if vector else None,
    )


def _strings(values: list[str] | None) -> tuple[str, ...]:
    """A site repeats the same few tags millions of times, so they share their memory."""
    return tuple(map(intern, values)) if values else ()


def _vector(data: bytes) -> Floats:
    return np.frombuffer(data, "<f8").clip(-_LARGEST, _LARGEST).astype(np.float32)


def _rows(
    connection: Connection, query: Query, table: Table, keys: Iterable[int] | None, since: int | None
) -> Iterable[Sequence[Any]]:
    if keys is not None:
        return _in_batches(connection, _by_key(query, table), keys)
    if since is not None:
        return sorted(connection.execute(_changed(query, table), {"since": since}), key=lambda row: row[0])
    return connection.execute(query.order_by(table.c.key), execution_options=STREAMED)


def _in_batches(connection: Connection, query: Query, keys: Iterable[int]) -> Iterator[Sequence[Any]]:
    wanted = sorted(set(map(int, keys)))
    for start in range(0, len(wanted), _KEYS_A_QUERY):
        yield from connection.execute(query, {"keys": wanted[start : start + _KEYS_A_QUERY]}).all()


# Building a statement costs more than running it, so each is built once.


@cache
def _by_key(query: Query, table: Table) -> Query:
    return query.where(table.c.key.in_(bindparam("keys", expanding=True))).order_by(table.c.key)


@cache
def _changed(query: Query, table: Table) -> Query:
    """Unordered, or SQLite would read the whole table in key order in place of the index of changes."""
    return query.where(table.c.change > bindparam("since"))


@cache
def _site() -> Prepared:
    return Prepared(select(*site.c["identity", "change", "users", "blogs", "posts", "blogs_need_records"]))


@cache
def _users() -> Query:
    return select(*users.c["key", "bio", "interests", "attributes", "language", "vector"]).where(
        ~users.c.deleted
    )


@cache
def _blogs(shared_ids: bool) -> Query:
    last_post = select(func.max(posts.c.time)).where(
        posts.c.blog == blogs.c.key, ~posts.c.private, ~posts.c.deleted
    )
    return select(
        blogs.c.key,
        _owner(shared_ids),
        *blogs.c["primary", "deleted", "owner", "recorded", "adult", "discoverable"],
        last_post.scalar_subquery(),
        *blogs.c["title", "description", "tags", "attributes", "language", "vector"],
    )


@cache
def _owned(shared_ids: bool) -> Query:
    owners: BindParameter[Any] = bindparam("keys", expanding=True)
    return select(blogs.c.key, _owner(shared_ids), blogs.c.primary).where(
        owned_by(owners, shared_ids), ~blogs.c.deleted
    )


@cache
def _posts() -> Query:
    return select(*POST_COLUMNS)


@cache
def _taggings() -> Query:
    return (
        select(*taggings.c["user", "post", "tags", "time"])
        .join(posts, posts.c.key == taggings.c.post)
        .join(users, users.c.key == taggings.c.user)
        .where(~posts.c.deleted, ~users.c.deleted)
    )
