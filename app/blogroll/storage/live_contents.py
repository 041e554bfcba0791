"""The content of a few users or blogs as it is now, equal to what a snapshot would give."""

from collections.abc import Iterable, Sequence
from functools import cache

from sqlalchemy import ColumnElement, Connection, bindparam, select

from blogroll.storage.contents import LATEST_POSTS, Endorsement, compose
from blogroll.storage.entities import Blog, Content, Post
from blogroll.storage.prepared import Prepared
from blogroll.storage.reading import BLANK, Query, owned_by, post_of, read_profiles, select_posts, time_of
from blogroll.storage.schema import activity, blogs, posts


def read_user_contents(connection: Connection, keys: Iterable[int], shared_ids: bool) -> list[Content]:
    wanted = [int(key) for key in keys]
    profiles = read_profiles(connection, wanted)
    return [
        compose(
            profiles[key],
            _written(connection, _by_user(shared_ids), key),
            _endorsed(connection, key, reblogs_only=False),
        )
        if key in profiles
        else Content(BLANK)
        for key in wanted
    ]


def read_blog_contents(connection: Connection, wanted: Sequence[Blog]) -> list[Content]:
    return [
        compose(
            blog.profile,
            _written(connection, _on_blog(), blog.key),
            _endorsed(connection, blog.owner, reblogs_only=True) if blog.primary else (),
        )
        for blog in wanted
    ]


def _written(connection: Connection, query: Prepared, key: int) -> list[Post]:
    return [post_of(row) for row in query.rows(connection, key=key)]


def _endorsed(connection: Connection, user: int, *, reblogs_only: bool) -> list[Endorsement]:
    rows = _endorsements(reblogs_only).rows(connection, key=user)
    return [(time_of(row[-1]), post_of(row[:-1])) for row in rows]


def _latest_public(time: ColumnElement[float]) -> Query:
    return (
        select_posts()
        .join_from(posts, blogs, blogs.c.key == posts.c.blog)
        .where(~posts.c.private, ~posts.c.deleted, blogs.c.discoverable, ~blogs.c.deleted)
        .order_by(time.desc().nulls_last(), posts.c.key.desc())
        .limit(LATEST_POSTS)
    )


@cache
def _on_blog() -> Prepared:
    return Prepared(_latest_public(posts.c.time).where(posts.c.blog == bindparam("key")))


@cache
def _by_user(shared_ids: bool) -> Prepared:
    owned = (
        select(blogs.c.key).where(owned_by(lambda user: user == bindparam("key"), shared_ids)).correlate(None)
    )
    return Prepared(_latest_public(posts.c.time).where(posts.c.blog.in_(owned)))


@cache
def _endorsements(reblogs_only: bool) -> Prepared:
    query = (
        _latest_public(activity.c.time)
        .add_columns(activity.c.time)
        .join(activity, activity.c.post == posts.c.key)
        .where(activity.c.user == bindparam("key"), activity.c.active)
    )
    return Prepared(query.where(activity.c.kind == "reblog") if reblogs_only else query)
