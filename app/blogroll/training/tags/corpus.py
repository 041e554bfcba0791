"""What tag training reads from a snapshot: the public uses, and the content of a bounded number of posts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from blogroll.arrays import Keys
from blogroll.features.space import Encoder, Features
from blogroll.features.text import visible
from blogroll.ranking.tags.phrases import phrase_of, phrases_in
from blogroll.ranking.tags.question import SCANNED_CHARACTERS, Draft
from blogroll.storage.entities import Content, Post
from blogroll.storage.snapshot import Snapshot
from blogroll.storage.uses import Standing, Use, newest_first, uses_of

ENCODED_POSTS = 60_000
SCANNED_CHARACTERS_IN_ALL = 10_000_000


@dataclass(frozen=True)
class Corpus:
    snapshot: Snapshot
    uses: list[Use]  # in the order of their posts
    rows: dict[int, int]  # of `features`, by post: the posts with content that were tagged last
    features: Features
    phrases: dict[int, list[str]]  # by post, for the latest of those: the forms of tags in its text

    @classmethod
    def of(cls, snapshot: Snapshot, encoder: Encoder) -> "Corpus":
        standings = {blog.key: Standing.of(blog) for blog in snapshot.blogs}
        every = uses_of(dict(enumerate(snapshot.posts)), snapshot.taggings, standings)
        uses = sorted((use for use in every if use.public), key=attrgetter("post"))
        tagged = (snapshot.posts[key] for key in dict.fromkeys(use.post for use in newest_first(uses)))
        posts = [post for post in tagged if post.text or post.pictures][:ENCODED_POSTS]
        features = encoder.encode([Content(posts=(replace(post, tags=()),)) for post in posts], "draft")
        rows = {post.key: row for row, post in enumerate(posts)}
        return cls(snapshot, uses, rows, features, _scan(posts, uses))

    def draft(self, post: int) -> Draft:
        if post not in self.rows:
            return Draft()
        return Draft.of(self.snapshot.posts[post].text, self.features, self.rows[post])

    def blogs_of(self, posts: Keys) -> Keys:
        return np.array([self.snapshot.posts[post].blog for post in posts.tolist()], np.int32)


def _scan(posts: Sequence[Post], uses: Sequence[Use]) -> dict[int, list[str]]:
    forms = set(map(phrase_of, {tag for use in uses for tag in use.tags})) if posts else set()
    found, budget = {}, SCANNED_CHARACTERS_IN_ALL
    for post in posts:
        text = visible(post.text)[:SCANNED_CHARACTERS]
        found[post.key] = list(filter(forms.__contains__, phrases_in(text)))
        if (budget := budget - len(text)) < 0:
            break
    return found
