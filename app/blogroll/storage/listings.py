"""What serving needs to know about the blogs on a list."""

from collections.abc import Collection, Iterable
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select, union_all

from blogroll.arrays import Keys
from blogroll.storage.reading import Query
from blogroll.storage.schema import activity, blogs, exposures, follows, posts, users

_ADMIRERS_READ = 200


def find_blogs(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    """Return the keys of those ids that name a blog."""
    return {id: key for id, key in connection.execute(_by_id(), {"ids": list(ids)}).all()} if ids else {}


def read_headings(connection: Connection, keys: Iterable[int]) -> dict[int, tuple[str, str | None]]:
    """Return the id and title of each blog that is not deleted."""
    return {
        key: (id, title) for key, id, title in connection.execute(_headings(), {"keys": list(keys)}).all()
    }


def read_unexposed(connection: Connection, keys: Iterable[int]) -> set[int]:
    """Return those of the blogs that nobody is known to have been shown."""
    return set(connection.scalars(_unexposed(), {"keys": list(keys)}).all())


def read_shown(connection: Connection, user: int, since: float) -> Keys:
    shown = select(exposures.c.blog).where(exposures.c.user == user, exposures.c.time >= since)
    return np.array(connection.scalars(shown).all(), np.int32)


def read_last_blog_change(connection: Connection) -> int:
    return connection.scalar(_last_change()) or 0


def count_followers(connection: Connection) -> tuple[Keys, int]:
    """Return the followed blogs, most followed first, and the number of follows."""
    counted = select(follows.c.blog, func.count()).where(follows.c.active).group_by(follows.c.blog)
    rows = connection.execute(counted).all()
    keys, counts = (np.array([row[column] for row in rows], np.int32) for column in (0, 1))
    return keys[np.lexsort((keys, -counts))], int(counts.sum())


def read_admirers(connection: Connection, keys: Keys, user_count: int) -> csr_array:
    """Return a sample of the likes and reblogs of each blog, shape (len(keys), user_count)."""
    found = [
        (row, user, count)
        for row, key in enumerate(keys.tolist())
        for user, count in connection.execute(_admirers(), {"blog": key})
    ]
    rows, admirers, counts = np.array(found, np.int32).reshape(-1, 3).T
    return csr_array((counts.astype(np.float32), (rows, admirers)), shape=(len(keys), user_count))


def _one_of_keys() -> ColumnElement[bool]:
    return blogs.c.key.in_(bindparam("keys", expanding=True))


@cache
def _by_id() -> Query:
    return select(blogs.c.id, blogs.c.key).where(blogs.c.id.in_(bindparam("ids", expanding=True)))


@cache
def _headings() -> Query:
    return select(blogs.c.key, blogs.c.id, blogs.c.title).where(_one_of_keys(), ~blogs.c.deleted)


@cache
def _unexposed() -> Query:
    return select(blogs.c.key).where(_one_of_keys(), ~exists().where(exposures.c.blog == blogs.c.key))


@cache
def _last_change() -> Query:
    return select(func.max(blogs.c.change))


@cache
def _admirers() -> Query:
    admired = select(activity.c.user, activity.c.count).join(users, users.c.key == activity.c.user)
    admired = admired.where(activity.c.active, ~users.c.deleted)
    directly = admired.where(activity.c.blog == bindparam("blog"))
    by_post = admired.join(posts, posts.c.key == activity.c.post).where(posts.c.blog == bindparam("blog"))
    return select(union_all(directly, by_post.where(~posts.c.private)).subquery()).limit(_ADMIRERS_READ)
