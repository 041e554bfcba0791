"""Who put which tag on what, in the form that the published tag methods take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.models.bpr import Taggings
from blogroll.storage.uses import Use

# From users and posts to a row of scores over all tags for each pair. NO_KEY is one that was never seen.
Scores = Callable[[Keys, Keys], Floats]


@dataclass(frozen=True)
class Tensor:
    taggings: Taggings
    users: dict[int, int]  # numbers by voice
    posts: dict[int, int]  # by key
    tags: dict[str, int]
    seed: int

    @classmethod
    def of(cls, uses: Sequence[Use], seed: int) -> "Tensor":
        users: dict[int, int] = {}
        posts: dict[int, int] = {}
        tags: dict[str, int] = {}
        taggings = Taggings(
            np.array([users.setdefault(use.voice, len(users)) for use in uses], np.int32),
            np.array([posts.setdefault(use.post, len(posts)) for use in uses], np.int32),
            np.cumsum([0, *(len(use.tags) for use in uses)], dtype=np.int64),
            np.array([tags.setdefault(tag, len(tags)) for use in uses for tag in use.tags], np.int32),
        )
        return cls(taggings, users, posts, tags, seed)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.users), len(self.posts), len(self.tags)

    def triples(self) -> tuple[Keys, Keys, Keys]:
        users, posts, starts, tags = self.taggings
        return users.repeat(np.diff(starts)), posts.repeat(np.diff(starts)), tags
