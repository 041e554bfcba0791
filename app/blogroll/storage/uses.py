"""A use: the tags that one author put on one post, whether as its writer or as a tagger."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from math import inf, isnan
from typing import NamedTuple

from blogroll.arrays import NO_KEY
from blogroll.spelling import fold_tag, tidy_tag
from blogroll.storage.entities import Blog, Post, Tagging


def user_author(user: int) -> int:
    """Authors are users and blogs, numbered together."""
    return 2 * user


def blog_author(blog: int) -> int:
    return 2 * blog + 1


class Standing(NamedTuple):
    """What the uses on a blog's posts take from the blog."""

    voice: int  # whose habits they are: a side blog's are its own, a primary blog's are its owner's
    person: int  # who stands behind them, so that two blogs of one owner are not two authors
    public: bool
    adult: bool

    @classmethod
    def of(cls, blog: Blog) -> "Standing":
        return cls.of_facts(blog.key, blog.owner, blog.primary, blog.suggestible, blog.adult)

    @classmethod
    def of_facts(cls, blog: int, owner: int, primary: bool, suggestible: bool, adult: bool) -> "Standing":
        person = blog_author(blog) if owner == NO_KEY else user_author(owner)
        return cls(person if primary else blog_author(blog), person, suggestible, adult)


class Use(NamedTuple):
    post: int
    time: float  # −∞ if unknown
    tags: tuple[str, ...]  # folded and distinct
    spellings: tuple[str, ...]
    voice: int
    person: int
    public: bool
    adult: bool
    by_writer: bool  # these are the post's own tags


_NO_BLOG = Standing(NO_KEY, NO_KEY, public=True, adult=False)


def uses_of(
    posts: Mapping[int, Post], taggings: Iterable[Tagging], standings: Mapping[int, Standing]
) -> Iterator[Use]:
    """Yield the posts' own tags, then the taggings of those posts. `standings` covers their blogs."""
    for post in posts.values():
        if post.tags and post.blog != NO_KEY:
            blog = standings[post.blog]
            yield from _use(post, post.time, post.tags, blog.voice, blog.person, blog, by_writer=True)
    for tagging in taggings:
        post, author = posts[tagging.post], user_author(tagging.user)
        blog = _NO_BLOG if post.blog == NO_KEY else standings[post.blog]
        yield from _use(post, tagging.time, tagging.tags, author, author, blog, by_writer=False)


def newest_first(uses: Iterable[Use]) -> list[Use]:
    return sorted(uses, key=lambda use: (use.time, use.post), reverse=True)


def _use(
    post: Post,
    time: float,
    written: Sequence[str],
    voice: int,
    person: int,
    blog: Standing,
    *,
    by_writer: bool,
) -> tuple[Use, ...]:
    spelled = dict(map(_forms, written))
    spelled.pop("", None)
    if not spelled:
        return ()
    time, public = -inf if isnan(time) else time, blog.public and not post.private
    tags, spellings = tuple(spelled), tuple(spelled.values())
    return (Use(post.key, time, tags, spellings, voice, person, public, blog.adult, by_writer),)


@lru_cache(maxsize=2**16)
def _forms(tag: str) -> tuple[str, str]:
    return fold_tag(tag), tidy_tag(tag)
