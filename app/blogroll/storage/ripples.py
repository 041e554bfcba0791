"""Which other rows a write alters the meaning of. They take its change number too.

Ownership here includes the presumed kind whatever the settings say: marking too much is harmless.
"""

from collections.abc import Collection

from sqlalchemy import literal, select, union_all

from blogroll.storage.schema import activity, blogs, posts, users
from blogroll.storage.statements import among
from blogroll.storage.writer import Writer

# Until a blog has had this many likes and reblogs, each new one says much about it.
YOUNG_ADMIRERS = 20

_NAMESAKES = users.join(blogs, users.c.id == blogs.c.id)


def households_changed(writer: Writer, user_keys: Collection[int]) -> None:
    """Users arrived, left, reblogged, or gained or lost a blog: any of their blogs may be affected."""
    if user_keys:
        owned = select(blogs.c.key).where(among(blogs.c.owner, user_keys))
        presumed = select(blogs.c.key).select_from(_NAMESAKES).where(among(users.c.key, user_keys))
        writer.touch(users, user_keys)
        writer.touch(blogs, writer.values(union_all(owned, presumed)))


def owners_of(writer: Writer, blog_keys: Collection[int]) -> set[int]:
    if not blog_keys:
        return set()
    named = among(blogs.c.key, blog_keys)
    presumed = select(users.c.key).select_from(_NAMESAKES).where(named)
    return writer.values(union_all(select(blogs.c.owner).where(named), presumed))


def posts_on(writer: Writer, blog_keys: Collection[int]) -> set[int]:
    return writer.values(select(posts.c.key).where(among(posts.c.blog, blog_keys))) if blog_keys else set()


def shelves_changed(writer: Writer, blog_keys: Collection[int]) -> None:
    """Blogs gained, lost or altered posts."""
    writer.touch(blogs, blog_keys)
    writer.touch(users, owners_of(writer, blog_keys))


def posts_changed(writer: Writer, post_keys: Collection[int]) -> None:
    """Posts are part of the content of their blogs, and of all who liked or reblogged them."""
    if not post_keys:
        return
    writer.touch(posts, post_keys)
    shelves_changed(writer, writer.values(select(posts.c.blog).where(among(posts.c.key, post_keys))))
    admirers = select(activity.c.user).where(among(activity.c.post, post_keys), activity.c.active)
    writer.touch(users, writer.values(admirers))
    households_changed(writer, writer.values(admirers.where(activity.c.kind == "reblog")))


def young_blogs_admired(writer: Writer, blog_keys: Collection[int], post_keys: Collection[int]) -> None:
    """Let workers place a new blog by its first admirers, without training."""
    shelves = writer.values(select(posts.c.blog).where(among(posts.c.key, post_keys))) if post_keys else set()
    direct = select(literal(1)).where(activity.c.blog == blogs.c.key)
    through_posts = select(literal(1)).where(activity.c.post == posts.c.key, posts.c.blog == blogs.c.key)
    many_direct, many_through_posts = (
        query.correlate(blogs).limit(1).offset(YOUNG_ADMIRERS).scalar_subquery()
        for query in (direct, through_posts)
    )
    writer.touch(blogs, {*blog_keys, *shelves}, many_direct.is_(None) & many_through_posts.is_(None))
