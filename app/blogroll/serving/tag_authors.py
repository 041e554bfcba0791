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

UseReader = Callable[[Tagged], list[Use]]

_NOBODY = Tagger((), frozenset(), [], [], has_taggings=False)


@dataclass(frozen=True, slots=True)
class Names:
    """The ids in a request."""

    user: str | None = None
    blog: str | None = None
    post: str | None = None
    trusted: bool = True  # from the site's own server, not from a browser


@dataclass(frozen=True, slots=True)
class _Party:
    """Who is asking: a user, or the site on behalf of a blog."""

    user: int
    speaks_for: int

    def owns(self, blog: Blog | None) -> bool:
        return blog is not None and blog.owner == self.user != NO_KEY

    def is_insider(self, blog: Blog | None) -> bool:
        """Whether they may see what a blog hides. A shared id is not enough for that."""
        if blog is None:
            return False
        return blog.key == self.speaks_for or (self.owns(blog) and blog.owner_is_explicit)


def identify(
    connection: Connection, names: Names, shared_ids: bool, uses_in: UseReader
) -> tuple[Author, Post | None]:
    """Return the author, and the named post if they may see it."""
    if names.user is None and names.blog is None and names.post is None:
        return Author(), None
    user, blog_key, post_key = find_keys(connection, names.user, names.blog, names.post)
    party = _Party(user, blog_key if names.trusted and names.user is None else NO_KEY)
    post = read_posts(connection, keys=[post_key])[0] if post_key != NO_KEY else None
    named = {blog_key, post.blog if post else NO_KEY} - {NO_KEY}
    found = {blog.key: blog for blog in read_blogs(connection, shared_ids, keys=named)} if named else {}
    blog, home = found.get(blog_key), found.get(post.blog) if post else None

    # What is hidden is dropped first, since refusing it would tell a browser that it exists.
    if blog and not (names.trusted or blog.suggestible or party.owns(blog)):
        blog = None
    if post and (post.private or (home and not home.suggestible)) and not party.is_insider(home):
        post = None
    for field, given, holder in () if names.trusted else (("blog", blog, blog), ("post", post, home)):
        if given and not party.owns(holder):
            raise ForbiddenError(f"This token's user does not own that {field}.", field=field)
    if blog is None and party.owns(home):
        blog = home
    return _author(connection, party, blog, shared_ids, uses_in), post


def _author(
    connection: Connection, party: _Party, blog: Blog | None, shared_ids: bool, uses_in: UseReader
) -> Author:
    if blog and blog.key == party.speaks_for:
        writer, is_certain = blog.owner, blog.owner_is_explicit
    else:
        writer, is_certain = party.user, True
    tagger = _NOBODY if writer == NO_KEY else read_tagger(connection, writer, shared_ids, FOLLOWS)
    # A guest on somebody else's blog learns from its habits, but gets only tags that anyone could.
    is_guest = blog is not None and blog.owner not in (NO_KEY, writer)
    is_side_blog = blog is not None and blog.owner == writer and not blog.primary

    own: list[Use] = []
    borrowed: list[Use] = []
    declared = list(tagger.interests) if is_certain and not is_side_blog else []
    if tagger.has_taggings and not is_side_blog:
        own += [use for use in uses_in(read_tagged(connection, writer, HISTORY)) if use.public or is_certain]
    for shelf in [blog] if blog else read_blogs(connection, shared_ids, keys=tagger.blogs):
        written, is_insider = uses_in(read_written(connection, shelf.key, HISTORY)), party.is_insider(shelf)
        (borrowed if is_guest else own).extend(use for use in written if use.public or is_insider)
        if not is_guest and (shelf.suggestible or is_insider):
            declared += shelf.profile.tags

    voice = person = NO_KEY if writer == NO_KEY else user_author(writer)
    if blog and not is_guest:
        voice, person = Standing.of(blog)[:2]
    own = newest_first(own)
    author = Author.of(voice, person, own, declared, np.array(tagger.follows, np.int32))
    history = newest_first(own + borrowed)[:HISTORY]
    return replace(author, history=history, dismissed=tagger.dismissed, fresh=_fresh(own))


def _fresh(uses: Sequence[Use]) -> list[str]:
    since = time.time() - FRESH_SECONDS
    return list(dict.fromkeys(tag for use in uses if use.time > since for tag in use.tags))[:FRESH_TAGS]
