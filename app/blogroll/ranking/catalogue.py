"""What decides whether a blog may be suggested, as arrays that a worker maps from the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from blogroll.arrays import NO_KEY, Keys, Mask, Times
from blogroll.ranking.labels import Labels
from blogroll.spelling import fold_language, fold_tag
from blogroll.storage.changes import BlogFacts, PostFacts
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
    def of(cls, blogs: Sequence[Blog], posts: Sequence[Post] = ()) -> "Catalogue":
        return cls.of_facts(BlogFacts.of(blogs), PostFacts.of(posts))

    @classmethod
    def of_facts(cls, blogs: BlogFacts, posts: PostFacts) -> "Catalogue":
        public_tags = [
            () if private else tags for tags, private in zip(posts.tags, posts.private.tolist(), strict=True)
        ]
        return cls(
            owner=blogs.owner,
            primary=blogs.primary,
            suggestible=blogs.suggestible,
            adult=blogs.adult,
            last_post=blogs.last_post,
            languages=Labels.of([(each,) if each else () for each in blogs.languages], fold_language),
            tags=Labels.of(blogs.tags, fold_tag),
            post_blog=np.where(posts.private, NO_KEY, posts.blog),
            post_time=np.where(posts.private, np.nan, posts.time),
            post_tags=Labels.of(public_tags, fold_tag),
        )
