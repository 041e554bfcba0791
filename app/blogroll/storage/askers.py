"""What ties a user to blogs, read afresh for every request."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Text,
    bindparam,
    exists,
    func,
    literal,
    select,
)

from blogroll import limits
from blogroll.arrays import NO_KEY, Keys, no_keys, union
from blogroll.storage.prepared import Prepared
from blogroll.storage.reading import Query, strings_of
from blogroll.storage.schema import activity, blocks, blogs, follows, posts, users
from blogroll.storage.statements import among_parameter, joined

_Value = ColumnElement[Any]


@dataclass(frozen=True, slots=True)
class Ties:
    """Keys are sorted and distinct. The defaults describe a visitor."""

    user: int = NO_KEY
    change: int = -1  # of the user's content
    interests: tuple[str, ...] = ()
    active: bool = False  # has liked or reblogged
    closed: Keys = field(default_factory=no_keys)  # blogs never to be suggested to them
    follows: Keys = field(default_factory=no_keys)
    dismissed: Keys = field(default_factory=no_keys)
    blog: int = NO_KEY  # their primary blog, if they have one; else any of theirs
    followers: Keys = field(default_factory=no_keys)  # of that blog


def read_ties(connection: Connection, user: str, shared_ids: bool, followers: int) -> Ties:
    """An unknown user still has ties if a blog bears their id."""
    (row,) = _ties(shared_ids, followers).rows(connection, id=user)
    key, change, interests, active, blog, followed, shut, dismissed, following = row
    follows_now = _keys(followed)
    return Ties(
        user=NO_KEY if key is None else key,
        change=-1 if change is None else change,
        interests=strings_of(interests),
        active=bool(active),
        closed=union(follows_now, _keys(shut)),
        follows=follows_now,
        dismissed=_keys(dismissed),
        blog=NO_KEY if blog is None else blog,
        followers=_keys(following),
    )


def read_activity(connection: Connection, user: int) -> list[tuple[Keys, Keys]]:
    """Return, for likes and then for reblogs, the blogs that a user gave them to, ascending, and counts."""
    rows = _activity().rows(connection, user=user)
    given = [
        [(blog, min(count, limits.COUNT)) for kind, blog, count in rows if kind == wanted]
        for wanted in ("like", "reblog")
    ]
    columns = [np.array(pairs, np.int32).reshape(-1, 2).T.copy() for pairs in given]
    return [(each[0], each[1]) for each in columns]


def users_open_to(
    connection: Connection, blog: int, shared_ids: bool, candidates: list[int]
) -> dict[int, str]:
    """Return the ids of the candidates whose ties allow the blog to be suggested to them."""
    return dict(_open_candidates(shared_ids).rows(connection, blog=blog, keys=candidates))


def latest_users_open_to(connection: Connection, blog: int, shared_ids: bool, count: int) -> dict[int, str]:
    return dict(_open_latest(shared_ids).rows(connection, blog=blog, count=count))


def _keys(joined: str | None) -> Keys:
    if joined is None:
        return no_keys()
    keys = np.fromstring(joined, np.int32, sep=",")
    keys.sort()
    return keys


def _owns(key: _Value, id: _Value, blog: FromClause, shared_ids: bool) -> ColumnElement[bool]:
    explicit = blog.c.owner == key
    # A plain IS NULL would tempt SQLite to walk through every blog that has no owner.
    presumed = (blog.c.id == id) & (func.coalesce(blog.c.owner, NO_KEY) == NO_KEY)
    return explicit | presumed if shared_ids else explicit


def _closed_by_others(key: _Value, id: _Value, shared_ids: bool) -> list[Query]:
    """The blogs that are closed to a user for any reason but a follow, present or past."""
    near, far, other = blogs.alias(), blogs.alias(), users.alias()
    is_block = blocks.c.active & (blocks.c.kind == "block")
    theirs = _owns(other.c.key, other.c.id, far, shared_ids)
    owner_of_near = other.c.key == near.c.owner
    if shared_ids:
        namesake = users.alias()
        presumed = select(namesake.c.key).where(namesake.c.id == near.c.id).correlate(near).scalar_subquery()
        owner_of_near = other.c.key == func.coalesce(near.c.owner, presumed)

    own = select(near.c.key).where(_owns(key, id, near, shared_ids))
    silenced = select(blocks.c.blog).where(blocks.c.user == key, blocks.c.active)
    of_blocked_owners = (
        select(far.c.key)
        .select_from(
            blocks.join(near, near.c.key == blocks.c.blog).join(other, owner_of_near).join(far, theirs)
        )
        .where(blocks.c.user == key, is_block)
    )
    of_blockers = (
        select(far.c.key)
        .select_from(
            near.join(blocks, blocks.c.blog == near.c.key)
            .join(other, other.c.key == blocks.c.user)
            .join(far, theirs)
        )
        .where(_owns(key, id, near, shared_ids), is_block)
    )
    return [own, silenced, of_blocked_owners, of_blockers]


@cache
def _ties(shared_ids: bool, followers: int) -> Prepared:
    id: _Value = bindparam("id", type_=Text)
    key, main = users.c.key, blogs.alias()
    own = select(blogs.c.key).where(_owns(key, id, blogs, shared_ids)).correlate(users)
    first = own.order_by(blogs.c.primary.desc(), blogs.c.key).limit(1).scalar_subquery()
    asker = (
        select(literal(1)).subquery().outerjoin(users, users.c.id == id).outerjoin(main, main.c.key == first)
    )
    followed = select(follows.c.blog).where(follows.c.user == key).correlate(users)
    following = select(follows.c.user).where(follows.c.blog == main.c.key, follows.c.active).correlate(main)
    dismissed = select(blocks.c.blog).where(blocks.c.user == key, blocks.c.active, blocks.c.kind == "dismiss")
    closed = (query.correlate(users) for query in _closed_by_others(key, id, shared_ids))
    query = select(
        key,
        users.c.change,
        users.c.interests.cast(Text),
        exists().where(activity.c.user == key),
        main.c.key,
        joined(followed.where(follows.c.active)),
        joined(followed.where(~follows.c.active), *closed),
        joined(dismissed.correlate(users)),
        joined(following.order_by(follows.c.user).limit(followers)),
    )
    return Prepared(query.select_from(asker))


@cache
def _open_candidates(shared_ids: bool) -> Prepared:
    return Prepared(_open_users(shared_ids).where(among_parameter(users.c.key, "keys")))


@cache
def _open_latest(shared_ids: bool) -> Prepared:
    return Prepared(_open_users(shared_ids).order_by(users.c.key.desc()).limit(bindparam("count")))


def _open_users(shared_ids: bool) -> Query:
    closing = [
        select(follows.c.blog).where(follows.c.user == users.c.key),
        *_closed_by_others(users.c.key, users.c.id, shared_ids),
    ]
    blog: _Value = bindparam("blog")
    unclosed = [
        ~query.where(query.selected_columns[0] == blog).correlate(users).exists() for query in closing
    ]
    return select(users.c.key, users.c.id).where(~users.c.deleted, *unclosed)


@cache
def _activity() -> Prepared:
    blog = func.coalesce(posts.c.blog, activity.c.blog)
    return Prepared(
        select(activity.c.kind, blog, func.sum(activity.c.count))
        .select_from(activity.outerjoin(posts, posts.c.key == activity.c.post))
        .where(activity.c.user == bindparam("user"), activity.c.active)
        .where(blog != NO_KEY)
        .group_by(activity.c.kind, blog)
        .order_by(blog)
    )
