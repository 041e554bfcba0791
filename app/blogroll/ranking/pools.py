"""The half of eligibility that is the same for every asker, kept current as blogs and posts change."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blogroll.arrays import NO_KEY, Keys, Mask, no_keys
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.eligible import Pool
from blogroll.ranking.labels import Labels
from blogroll.storage.changes import BlogFacts, PostFacts
from blogroll.storage.uses import Standing

DORMANT_AFTER = 365 * 24 * 3600
# The site's present is found again once this share of its posts has changed.
_PRESENT_DRIFT = 1e-4
_POOLS_KEPT = 16
_RECENT_LABELS = 20_000


@dataclass(frozen=True, slots=True)
class Filters:
    """A blog passes with any one of the languages and any one of the tags, both folded."""

    adult: bool = False
    languages: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Pools:
    every: Pool
    live: Pool
    dormant: Pool


class _Column:
    """An array by key that grows. It keeps room to spare, so that few new keys cost a copy."""

    def __init__(self, stored: NDArray[Any], blank: float) -> None:
        self.values = self._room = stored
        self._blank = blank

    def put(self, keys: Keys, values: ArrayLike) -> None:
        size = max(len(self.values), int(keys.max(initial=-1)) + 1)
        if size > len(self._room):
            self._room = np.pad(
                self._room, (0, size + size // 8 - len(self._room)), constant_values=self._blank
            )
        self.values = self._room[:size]
        self.values[keys] = values


class _LiveLabels:
    """The model's labels, which workers share, under this worker's own record of later changes."""

    def __init__(self, stored: Labels) -> None:
        self._stored = stored
        self._outdated = _Column(np.zeros(0, bool), blank=False)
        self._recent = Labels.of([])

    def update(self, keys: Keys, labels: Labels) -> None:
        """`labels` numbers its rows by their place in `keys`."""
        if not len(keys):
            return
        self._outdated.put(keys, True)
        self._recent = self._recent.replacing(keys, Labels(labels.digests, keys[labels.rows]))
        # Every update copies the recent labels, so they must stay few.
        if len(self._recent.rows) > _RECENT_LABELS:
            self._stored = self._stored.replacing(
                np.flatnonzero(self._outdated.values).astype(np.int32), self._recent
            )
            self._outdated, self._recent = _Column(np.zeros(0, bool), blank=False), Labels.of([])

    def rows_with(self, labels: frozenset[str]) -> Keys:
        stored = np.concatenate([no_keys(), *map(self._stored.rows_with, labels)])
        outdated = stored < len(self._outdated.values)
        outdated[outdated] = self._outdated.values[stored[outdated]]
        return np.concatenate([stored[~outdated], *map(self._recent.rows_with, labels)])


class LiveCatalogue:
    """Takes over a catalogue's arrays. Reading is thread-safe, but must not run beside `update`."""

    def __init__(self, stored: Catalogue) -> None:
        self._owner = _Column(stored.owner, blank=NO_KEY)
        self._primary = _Column(stored.primary, blank=False)
        self._suggestible = _Column(stored.suggestible, blank=False)
        self._adult = _Column(stored.adult, blank=False)
        self._last_post = _Column(stored.last_post, blank=np.nan)
        self._post_blog = _Column(stored.post_blog, blank=NO_KEY)
        self._post_time = _Column(stored.post_time, blank=np.nan)
        self._languages = _LiveLabels(stored.languages)
        self._tags = _LiveLabels(stored.tags)
        self._post_tags = _LiveLabels(stored.post_tags)
        self.pools = lru_cache(_POOLS_KEPT)(self._find_pools)
        self._find_present()

    @property
    def owner(self) -> Keys:
        return self._owner.values

    @property
    def primary(self) -> Mask:
        return self._primary.values

    @property
    def suggestible(self) -> Mask:
        return self._suggestible.values

    def standing(self, blog: int) -> Standing:
        return Standing.of_facts(blog, *(column[blog].item() for column in self._standings()))

    def recast_by(self, blogs: BlogFacts) -> Keys:
        """Return the known blogs whose standing an update would alter."""
        known = blogs.keys < len(self.suggestible)
        keys = blogs.keys[known]
        pairs = zip(
            self._standings(), (blogs.owner, blogs.primary, blogs.suggestible, blogs.adult), strict=True
        )
        return keys[np.any([was[keys] != now[known] for was, now in pairs], axis=0)]

    def are_adult(self, blogs: Keys) -> Mask:
        adult = blogs != NO_KEY
        adult[adult] = self._adult.values[blogs[adult]]
        return adult

    def update(self, blogs: BlogFacts, posts: PostFacts) -> None:
        changed, keys = Catalogue.of_facts(blogs, posts), blogs.keys
        self._owner.put(keys, changed.owner)
        self._primary.put(keys, changed.primary)
        self._suggestible.put(keys, changed.suggestible)
        self._adult.put(keys, changed.adult)
        self._last_post.put(keys, changed.last_post)
        self._dormant.put(keys, changed.last_post < self._dormant_before)
        self._languages.update(keys, changed.languages)
        self._tags.update(keys, changed.tags)
        self._post_blog.put(posts.keys, changed.post_blog)
        self._post_time.put(posts.keys, changed.post_time)
        self._post_tags.update(posts.keys, changed.post_tags)
        self._posts_changed += len(posts.keys)
        if self._posts_changed > _PRESENT_DRIFT * len(self._post_time.values):
            self._find_present()
        self.pools.cache_clear()

    def _standings(self) -> tuple[Keys, Mask, Mask, Mask]:
        return self.owner, self.primary, self.suggestible, self._adult.values

    def _find_present(self) -> None:
        """A percentile, so that a few posts with wrong dates do not make every other blog dormant."""
        times = self._post_time.values[~np.isnan(self._post_time.values)]
        present = min(float(np.percentile(times, 99.9)), time.time()) if len(times) else -np.inf
        self._dormant_before, self._posts_changed = present - DORMANT_AFTER, 0
        self._dormant = _Column(self._last_post.values < self._dormant_before, blank=False)

    def _find_pools(self, filters: Filters) -> Pools:
        # One pass over a million booleans takes some 30 µs, so pools are simply made again after a change.
        passes = self.suggestible.copy() if filters.adult else self.suggestible & ~self._adult.values
        if filters.languages:
            passes &= self._mask(self._languages.rows_with(filters.languages))
        if filters.tags:
            posted = self._post_blog.values[self._post_tags.rows_with(filters.tags)]
            passes &= self._mask(
                np.concatenate([self._tags.rows_with(filters.tags), posted[posted != NO_KEY]])
            )
        dormant = passes & self._dormant.values
        return Pools(Pool.of(passes), Pool.of(passes ^ dormant), Pool.of(dormant))

    def _mask(self, keys: Keys) -> Mask:
        mask = np.zeros(len(self.suggestible), bool)
        mask[keys] = True
        return mask
