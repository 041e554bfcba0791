"""Reading the whole site in one transaction."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table, case, select

from blogroll.arrays import NO_KEY, Mask
from blogroll.storage import schema
from blogroll.storage.database import Database
from blogroll.storage.entities import Blog, Post
from blogroll.storage.reading import (
    BLANK,
    Query,
    every_row,
    read_blogs,
    read_posts,
    read_profiles,
    read_site,
    read_taggings,
)
from blogroll.storage.snapshot import Activity, Edges, Snapshot


def read_snapshot(database: Database, shared_ids: bool) -> Snapshot:
    """Edges of a deleted record are purged some time after it is marked, so they are filtered here."""
    with database.read() as connection:
        site = read_site(connection)
        live_users = _live(connection, schema.users, site.users)
        live_blogs = _live(connection, schema.blogs, site.blogs)
        profiles = read_profiles(connection)
        blogs = {blog.key: blog for blog in read_blogs(connection, shared_ids)}
        live_posts = {post.key: post for post in read_posts(connection) if live_blogs[post.blog]}
        posts = [live_posts.get(key) or Post(key=key, private=True) for key in range(site.posts)]
        taggings = [tagging for tagging in read_taggings(connection) if tagging.tags]
        follows, avoided = _read_edges(connection, site.users)
        activity = _read_activity(connection, site.users, posts)

    return Snapshot(
        database=site.identity,
        change=site.change,
        users=[profiles.get(key, BLANK) for key in range(site.users)],
        blogs=[
            blogs.get(key) or Blog(key=key, discoverable=False, suggestible=False)
            for key in range(site.blogs)
        ],
        posts=posts,
        follows=follows.where(live_users[follows.user] & live_blogs[follows.blog]),
        avoided=avoided.where(live_users[avoided.user] & live_blogs[avoided.blog]),
        activity=activity.where(live_users[activity.user] & live_blogs[activity.blog]),
        taggings=taggings,
    )


def _live(connection: Connection, table: Table, count: int) -> Mask:
    """Return a mask by key, with one more entry at the end so that NO_KEY passes."""
    live = np.ones(count + 1, np.bool_)
    live[connection.scalars(select(table.c.key).where(table.c.deleted)).all()] = False
    return live


def _read_edges(connection: Connection, users: int) -> tuple[Edges, Edges]:
    follows, blocks = schema.follows.c, schema.blocks.c
    edges = select(*follows["user", "blog", "time"])
    blocked = select(*blocks["user", "blog", "time"]).where(blocks.active)
    avoided = [_numbers(connection, query, users) for query in (edges.where(~follows.active), blocked)]
    return _edges(_numbers(connection, edges.where(follows.active), users)), _edges(np.concatenate(avoided))


def _edges(rows: NDArray[np.float64]) -> Edges:
    return Edges(rows[:, 0].astype(np.int32), rows[:, 1].astype(np.int32), rows[:, 2].copy())


def _read_activity(connection: Connection, users: int, posts: list[Post]) -> Activity:
    """Leaves out likes and reblogs of private posts, which must feed no shared count."""
    table = schema.activity.c
    reblog = case((table.kind == "reblog", 1), else_=0)
    query = select(*table["user", "blog", "time", "post", "count"], reblog).where(table.active)
    rows = _numbers(connection, query, users)
    edges, post = _edges(rows), rows[:, 3].astype(np.int32)
    blog_of = np.array([*(post.blog for post in posts), NO_KEY], np.int32)
    public = np.array([*(not post.private for post in posts), True])
    blog = np.where(blog_of[post] == NO_KEY, edges.blog, blog_of[post])
    activity = Activity(edges.user, blog, edges.time, post, rows[:, 5] == 1, rows[:, 4].astype(np.int32))
    return activity.where(public[post])


def _numbers(connection: Connection, query: Query, users: int) -> NDArray[np.float64]:
    """Return the rows of a query whose first column is a user, as a matrix with NaN for NULL."""
    values = chain.from_iterable(every_row(connection, query, users))
    return np.fromiter(values, np.float64).reshape(-1, len(query.selected_columns))
