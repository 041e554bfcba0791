"""What serving needs to know about the blogs on a list."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from sqlalchemy import Connection, bindparam, exists, func, select, union_all

from blogroll.arrays import NO_KEY, Keys
from blogroll.storage.prepared import Prepared
from blogroll.storage.schema import activity, blogs, exposures, follows, posts, users
from blogroll.storage.statements import among_parameter

_ADMIRERS_READ = 200


def find_blogs(connection: Connection, ids: Iterable[str]) -> Keys:
    """Return the keys of those ids that name a blog, ascending."""
    return np.array(sorted(key for (key,) in _by_id().rows(connection, ids=list(ids))), np.int32)


def read_headings(connection: Connection, keys: Iterable[int]) -> dict[int, tuple[str, str | None]]:
    """Return the id and title of each blog that is not deleted."""
    return {key: (id, title) for key, id, title in _headings().rows(connection, keys=list(keys))}


def read_unexposed(connection: Connection, keys: Iterable[int]) -> set[int]:
    """Return those of the blogs that nobody is known to have been shown."""
    return {key for (key,) in _unexposed().rows(connection, keys=list(keys))}


def read_shown(connection: Connection, user: int, since: float) -> Keys:
    return np.array([key for (key,) in _shown().rows(connection, user=user, since=since)], np.int32)


def read_last_blog_change(connection: Connection) -> int:
    return _last_change().rows(connection)[0][0] or 0


def count_followers(connection: Connection) -> tuple[Keys, int]:
    """Return the followed blogs, most followed first, and the number of follows."""
    keys, counts = np.array(_follower_counts().rows(connection), np.int32).reshape(-1, 2).T
    return keys[np.lexsort((keys, -counts))], int(counts.sum())


def read_admirers(connection: Connection, keys: Keys, user_count: int) -> csr_array:
    """Return a sample of the likes and reblogs of each blog, shape (len(keys), user_count)."""
    found = [
        (row, user, count)
        for row, key in enumerate(keys.tolist())
        for user, count in _admirers().rows(connection, blog=key)
    ]
    rows, admirers, counts = np.array(found, np.int32).reshape(-1, 3).T
    return csr_array((counts.astype(np.float32), (rows, admirers)), shape=(len(keys), user_count))


@cache
def _by_id() -> Prepared:
    return Prepared(select(blogs.c.key).where(among_parameter(blogs.c.id, "ids")))


@cache
def _headings() -> Prepared:
    named = among_parameter(blogs.c.key, "keys")
    return Prepared(select(blogs.c.key, blogs.c.id, blogs.c.title).where(named, ~blogs.c.deleted))


@cache
def _unexposed() -> Prepared:
    exposed = exists().where(exposures.c.blog == blogs.c.key)
    return Prepared(select(blogs.c.key).where(among_parameter(blogs.c.key, "keys"), ~exposed))


@cache
def _shown() -> Prepared:
    lately = exposures.c.time >= bindparam("since")
    return Prepared(
        select(exposures.c.blog).where(
            exposures.c.user == bindparam("user"), exposures.c.blog != NO_KEY, lately
        )
    )


@cache
def _last_change() -> Prepared:
    return Prepared(select(func.max(blogs.c.change)))


@cache
def _follower_counts() -> Prepared:
    return Prepared(select(follows.c.blog, func.count()).where(follows.c.active).group_by(follows.c.blog))


@cache
def _admirers() -> Prepared:
    admired = select(activity.c.user, activity.c.count).join(users, users.c.key == activity.c.user)
    admired = admired.where(activity.c.active, ~users.c.deleted)
    directly = admired.where(activity.c.blog == bindparam("blog"))
    by_post = admired.join(posts, posts.c.key == activity.c.post).where(posts.c.blog == bindparam("blog"))
    both = union_all(directly, by_post.where(~posts.c.private)).subquery()
    return Prepared(select(both).limit(_ADMIRERS_READ))
