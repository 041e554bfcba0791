"""Working out whose tags a request is for, and how much of the named blog and post is theirs to see."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from blogroll.arrays import NO_KEY
from blogroll.errors import ForbiddenError
from blogroll.ranking.tags.question import FOLLOWS, HISTORY, Author
from blogroll.storage.entities import Blog, Post
from blogroll.storage.reading import read_blogs, read_posts
from blogroll.storage.tag_reading import Tagged, Tagger, find_keys, read_tagged, read_tagger, read_written
from blogroll.storage.uses import Standing, Use, newest_first, user_author

FRESH_SECONDS = 600
FRESH_TAGS = 6

_NOBODY = Tagger((), frozenset(), [], [], has_taggings=False)


@dataclass(frozen=True, slots=True)
class Names:
    """The ids in a request."""

    user: str | None = None
    blog: str | None = None
    post: str | None = None
    trusted: bool = True  # from the site's own server, not from a browser


def identify(
    connection: Connection, names: Names, shared_ids: bool, uses_in: Callable[[Tagged], list[Use]]
) -> tuple[Author, Post | None]:
    """Return the author, and the named post if they may see it."""
    if names.user is None and names.blog is None and names.post is None:
        return Author(), None
    user, blog_key, post_key = find_keys(connection, names.user, names.blog, names.post)
    post = read_posts(connection, keys=[post_key])[0] if post_key != NO_KEY else None
    named = {blog_key, post.blog if post else NO_KEY} - {NO_KEY}
    found = {blog.key: blog for blog in read_blogs(connection, shared_ids, keys=named)} if named else {}
    blog, home = found.get(blog_key), found.get(post.blog) if post else None

    # The site may speak for a blog. Anyone else sees what is hidden only as its explicit owner.
    speaks_for = blog_key if names.trusted and names.user is None else NO_KEY

    def owns(blog: Blog | None) -> bool:
        return blog is not None and blog.owner == user != NO_KEY

    def is_insider(blog: Blog | None) -> bool:
        return blog is not None and (blog.key == speaks_for or (owns(blog) and blog.owner_is_explicit))

    if not names.trusted:
        for field, given, holder in (("blog", blog, blog), ("post", post, home)):
            if given and not owns(holder):
                raise ForbiddenError(f"This token's user does not own that {field}.", field=field)
    if post and (post.private or (home and not home.suggestible)) and not is_insider(home):
        post = None
    if blog is None and owns(home):
        blog = home

    user_is_known_to_write = names.user is not None or (blog is not None and blog.owner_is_explicit)
    writer = blog.owner if blog and blog.key == speaks_for else user
    tagger = _NOBODY if writer == NO_KEY else read_tagger(connection, writer, shared_ids, FOLLOWS)
    shelves = (
        [blog] if blog else read_blogs(connection, shared_ids, keys=tagger.blogs) if tagger.blogs else []
    )
    # A guest on somebody else's blog learns from its habits, but gets only tags that anyone could.
    is_guest = blog is not None and blog.owner not in (NO_KEY, writer)
    is_side_blog = blog is not None and blog.owner == writer and not blog.primary

    own: list[Use] = []
    declared: list[str] = []
    borrowed: list[Use] = []
    if not is_side_blog:
        declared += tagger.interests if user_is_known_to_write else ()
        if tagger.has_taggings:
            taggings = uses_in(read_tagged(connection, writer, HISTORY))
            own += [use for use in taggings if use.public or user_is_known_to_write]
    for shelf in shelves:
        written = uses_in(read_written(connection, shelf.key, HISTORY))
        (borrowed if is_guest else own).extend(use for use in written if use.public or is_insider(shelf))
        if not is_guest and (shelf.suggestible or is_insider(shelf)):
            declared += shelf.profile.tags

    voice = person = NO_KEY if writer == NO_KEY else user_author(writer)
    if blog and not is_guest:
        voice, person = Standing.of(blog)[:2]
    own = newest_first(own)
    author = Author.of(voice, person, own, declared, np.array(tagger.follows, np.int32))
    history = newest_first(own + borrowed)[:HISTORY]
    return replace(author, history=history, dismissed=tagger.dismissed, fresh=_fresh(own)), post


def _fresh(uses: Sequence[Use]) -> list[str]:
    since = time.time() - FRESH_SECONDS
    return list(dict.fromkeys(tag for use in uses if use.time > since for tag in use.tags))[:FRESH_TAGS]
