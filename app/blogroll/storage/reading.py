"""Users, blogs and posts out of the database: all of them, or by key.

Training and serving both read through here, so they agree on who owns a blog and which may be suggested.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from math import nan
from operator import itemgetter
from sys import intern
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic_core import from_json
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    func,
    select,
    union_all,
)

from blogroll.arrays import NO_KEY, Floats, Mask
from blogroll.storage.entities import Blog, Post, Profile, Tagging
from blogroll.storage.prepared import Prepared
from blogroll.storage.schema import blogs, posts, site, taggings, users
from blogroll.storage.statements import among_parameter

Query = Select[*tuple[Any, ...]]

BLANK = Profile()

_KEYS_AT_ONCE = 2_000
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
    rows = _rows(connection, _users(), users, keys)
    return {key: _profile(*fields) for key, *fields in rows}


def read_blogs(connection: Connection, shared_ids: bool, *, keys: Iterable[int] | None = None) -> list[Blog]:
    """Return blogs in key order; a deleted one is blank and undiscoverable."""
    rows = _rows(connection, _blogs(shared_ids), blogs, keys)
    if keys is None:
        households = list(_rows(connection, _all_households(shared_ids), blogs, None))
    else:
        households = list(_households(shared_ids).rows(connection, keys=list({row[1] for row in rows})))
    primaries = {row[0] for row in compress(households, find_primaries(households).tolist())}
    return [_blog(row, row[0] in primaries) for row in rows]


def read_posts(connection: Connection, *, keys: Iterable[int] | None = None) -> list[Post]:
    """Return posts in key order; a deleted one is blank and private."""
    return [post_of(row) for row in _rows(connection, select_posts(), posts, keys)]


def read_taggings(connection: Connection) -> list[Tagging]:
    """Return all taggings, leaving out those of deleted users and posts."""
    return [
        Tagging(user=user, post=post, tags=strings_of(tags), time=time_of(time))
        for post, user, tags, time in _rows(connection, _taggings(), posts, None)
    ]


def post_of(row: Sequence[Any]) -> Post:
    """Make a post from a row of `select_posts`."""
    key, blog, time, text, tags, images, private, deleted = row
    if deleted:
        return Post(key=key, private=True)
    return Post(
        key=key,
        blog=NO_KEY if blog is None else blog,
        time=time_of(time),
        text=text or "",
        tags=strings_of(tags),
        pictures=strings_of(images),
        private=bool(private),
    )


def time_of(value: float | None) -> float:
    return nan if value is None else value


def owned_by(
    is_wanted: Callable[[ColumnElement[int]], ColumnElement[bool]], shared_ids: bool
) -> ColumnElement[bool]:
    """The condition that a blog belongs to a user whose key is wanted, in a form that indexes can answer."""
    if not shared_ids:
        return is_wanted(blogs.c.owner)
    # With an OR between the two, Postgres would read every blog. So would SQLite with a plain IS NULL.
    own, named, namesake = blogs.alias(), blogs.alias(), users.alias()
    explicit = select(own.c.key).where(is_wanted(own.c.owner))
    presumed = (
        select(named.c.key)
        .join_from(namesake, named, named.c.id == namesake.c.id)
        .where(is_wanted(namesake.c.key), func.coalesce(named.c.owner, NO_KEY) == NO_KEY)
    )
    return blogs.c.key.in_(union_all(explicit, presumed))


def _owner(shared_ids: bool) -> ColumnElement[int]:
    namesake = select(users.c.key).where(users.c.id == blogs.c.id).scalar_subquery()
    return func.coalesce(blogs.c.owner, *([namesake] if shared_ids else []), NO_KEY)


def find_primaries(households: ArrayLike) -> Mask:
    """Of rows (blog, owner, marked primary), pick each owner's only blog or the oldest that is marked."""
    keys, owners, marked = np.asarray(households, np.int32).reshape(-1, 3).T
    if len(keys) < 2:
        return owners != NO_KEY
    order = np.lexsort((keys, -marked, owners))
    edges = np.concatenate([[True], owners[order[1:]] != owners[order[:-1]], [True]])
    chosen = np.empty(len(keys), bool)
    chosen[order] = edges[:-1] & (edges[1:] | (marked[order] != 0))
    return chosen & (owners != NO_KEY)


def _blog(row: Sequence[Any], primary: bool) -> Blog:
    key, owner, _, suggestible, adult, last_post, language, tags, *rest = row
    explicit_owner, discoverable, title, about, attributes, vector = rest
    return Blog(
        key=key,
        profile=_profile("\n".join(filter(None, (title, about))), tags, attributes, language, vector),
        owner=owner,
        owner_is_explicit=explicit_owner is not None,
        primary=primary,
        adult=bool(adult),
        discoverable=bool(discoverable),
        suggestible=bool(suggestible),
        last_post=time_of(last_post),
    )


def _profile(
    text: str | None,
    tags: str | None,
    attributes: str | None,
    language: str | None,
    vector: bytes | None,
) -> Profile:
    if not (text or tags or attributes or language or vector):
        return BLANK
    return Profile(
        text=text or "",
        tags=strings_of(tags),
        attributes=strings_of(attributes),
        language=intern(language or ""),
        vector=_vector(vector) if vector else None,
    )


def strings_of(values: str | None) -> tuple[str, ...]:
    """Decode a JSON list. A site repeats a few tags millions of times, so they share their memory."""
    return tuple(map(intern, from_json(values))) if values else ()


def _vector(data: bytes) -> Floats:
    return np.frombuffer(data, "<f8").clip(-_LARGEST, _LARGEST).astype(np.float32)


def _rows(
    connection: Connection, query: Query, table: Table, keys: Iterable[int] | None
) -> Iterable[Sequence[Any]]:
    """A few rows are sorted here, or SQLite would read the whole table in order and ignore its indexes."""
    if keys is None:
        return every_row(
            connection, query.order_by(table.c.key), connection.scalar(select(site.c[table.name])) or 0
        )
    return sorted(_by_key(query, table).rows(connection, keys=list(map(int, keys))), key=itemgetter(0))


def every_row(connection: Connection, query: Query, count: int) -> Iterator[tuple[Any, ...]]:
    """Return the rows of a query whose first column is a key below `count`, a run of keys at a time."""
    key = query.selected_columns[0]
    run = Prepared(query.where(key >= bindparam("start"), key < bindparam("stop")))
    starts = range(0, count, _KEYS_AT_ONCE)
    return chain.from_iterable(
        run.rows(connection, start=start, stop=start + _KEYS_AT_ONCE) for start in starts
    )


def undecoded(table: Table, *names: str) -> list[ColumnElement[Any]]:
    """Return columns with JSON as text, so that every driver gives the same."""
    return [cast(column, Text) if isinstance(column.type, JSON) else column for column in table.c[names]]


# Building a statement costs more than running it, so each is built once.


@cache
def select_posts() -> Query:
    return select(*undecoded(posts, "key", "blog", "time", "text", "tags", "images", "private", "deleted"))


@cache
def _by_key(query: Query, table: Table) -> Prepared:
    return Prepared(query.where(among_parameter(table.c.key, "keys")))


@cache
def _site() -> Prepared:
    return Prepared(select(*site.c["identity", "change", "users", "blogs", "posts", "blogs_need_records"]))


@cache
def _users() -> Query:
    columns = undecoded(users, "key", "bio", "interests", "attributes", "language", "vector")
    return select(*columns).where(~users.c.deleted)


def is_suggestible() -> ColumnElement[bool]:
    return blogs.c.discoverable & (blogs.c.recorded | ~select(site.c.blogs_need_records).scalar_subquery())


def select_blog_facts(shared_ids: bool) -> Query:
    """Deleting leaves a row blank and undiscoverable, so it needs no case of its own."""
    public = (posts.c.blog == blogs.c.key, ~posts.c.private, ~posts.c.deleted)
    return select(
        blogs.c.key,
        _owner(shared_ids),
        blogs.c.primary,
        is_suggestible(),
        blogs.c.adult,
        select(func.max(posts.c.time)).where(*public).scalar_subquery(),
        *undecoded(blogs, "language", "tags"),
    )


def select_households(shared_ids: bool) -> Query:
    """The rows that `find_primaries` needs, for the users in the parameter `keys`."""
    owned = owned_by(lambda user: among_parameter(user, "keys"), shared_ids)
    return _all_households(shared_ids).where(owned)


def _all_households(shared_ids: bool) -> Query:
    return select(blogs.c.key, _owner(shared_ids), blogs.c.primary)


@cache
def _blogs(shared_ids: bool) -> Query:
    rest = undecoded(blogs, "owner", "discoverable", "title", "description", "attributes", "vector")
    return select_blog_facts(shared_ids).add_columns(*rest)


@cache
def _households(shared_ids: bool) -> Prepared:
    return Prepared(select_households(shared_ids))


@cache
def _taggings() -> Query:
    return (
        select(*undecoded(taggings, "post", "user", "tags", "time"))
        .join_from(taggings, posts, posts.c.key == taggings.c.post)
        .join(users, users.c.key == taggings.c.user)
        .where(~posts.c.deleted, ~users.c.deleted)
    )
