"""What decides whether a blog may be suggested, as arrays that a worker maps from the model."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from blogroll.arrays import NO_KEY, Keys, Mask, Times
from blogroll.ranking.labels import Labels
from blogroll.spelling import fold_language, fold_tag
from blogroll.storage.entities import Blog, Post


@dataclass(frozen=True)
class Catalogue:
    """Row i describes the i-th blog or post given, so for a whole site a row number is a key."""

    owner: Keys
    primary: Mask
    suggestible: Mask
    adult: Mask
    last_post: Times
    languages: Labels
    tags: Labels
    post_blog: Keys  # NO_KEY unless the post is public
    post_time: Times  # NaN unless the post is public
    post_tags: Labels

    @classmethod
    def of(cls, blogs: Iterable[Blog], posts: Iterable[Post] = ()) -> "Catalogue":
        blogs, posts = list(blogs), list(posts)
        tag, language = cache(fold_tag), cache(fold_language)
        return cls(
            owner=np.array([blog.owner for blog in blogs], np.int32),
            primary=np.array([blog.primary for blog in blogs], bool),
            suggestible=np.array([blog.suggestible for blog in blogs], bool),
            adult=np.array([blog.adult for blog in blogs], bool),
            last_post=np.array([blog.last_post for blog in blogs], np.float64),
            languages=Labels.of((language(blog.profile.language), row) for row, blog in enumerate(blogs)),
            tags=Labels.of((tag(name), row) for row, blog in enumerate(blogs) for name in blog.profile.tags),
            post_blog=np.array([NO_KEY if post.private else post.blog for post in posts], np.int32),
            post_time=np.array([np.nan if post.private else post.time for post in posts], np.float64),
            post_tags=Labels.of(
                (tag(name), row) for row, post in enumerate(posts) if not post.private for name in post.tags
            ),
        )
