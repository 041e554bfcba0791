"""The half of eligibility that is the same for every asker, kept current as blogs and posts change."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


class _LiveLabels:
    """The model's labels, which workers share, under this worker's own record of later changes."""

    def __init__(self, stored: Labels) -> None:
        self._stored = stored
        self._outdated = np.zeros(0, bool)
        self._recent = Labels.of([])

    def update(self, keys: Keys, labels: Labels) -> None:
        """`labels` numbers its rows by their place in `keys`."""
        if not len(keys):
            return
        self._outdated = _put(self._outdated, keys, True, blank=False)
        self._recent = self._recent.replacing(keys, Labels(labels.digests, keys[labels.rows]))
        # Every update copies the recent labels, so they must stay few.
        if len(self._recent.rows) > _RECENT_LABELS:
            self._stored = self._stored.replacing(
                np.flatnonzero(self._outdated).astype(np.int32), self._recent
            )
            self._outdated, self._recent = np.zeros(0, bool), Labels.of([])

    def rows_with(self, labels: frozenset[str]) -> Keys:
        stored = np.concatenate([no_keys(), *map(self._stored.rows_with, labels)])
        outdated = stored < len(self._outdated)
        outdated[outdated] = self._outdated[stored[outdated]]
        return np.concatenate([stored[~outdated], *map(self._recent.rows_with, labels)])


def _put(array: NDArray[Any], keys: Keys, values: Any, *, blank: float) -> NDArray[Any]:
    """Set `array[keys]`, in place unless the array has to grow."""
    missing = int(keys.max(initial=-1)) + 1 - len(array)
    if missing > 0:
        array = np.concatenate([array, np.full(missing, blank, array.dtype)])
    array[keys] = values
    return array


class LiveCatalogue:
    """Takes over a catalogue's arrays. Reading is thread-safe, but must not run beside `update`."""

    def __init__(self, stored: Catalogue) -> None:
        self.owner = stored.owner
        self.primary = stored.primary
        self.suggestible = stored.suggestible
        self._adult = stored.adult
        self._last_post = stored.last_post
        self._post_blog = stored.post_blog
        self._post_time = stored.post_time
        self._languages = _LiveLabels(stored.languages)
        self._tags = _LiveLabels(stored.tags)
        self._post_tags = _LiveLabels(stored.post_tags)
        self._recent_pools = lru_cache(_POOLS_KEPT)(self._find_pools)
        self._find_present()
        self._reset_pools()

    def pools(self, filters: Filters) -> Pools:
        if filters.languages or filters.tags:
            return self._recent_pools(filters)
        if filters.adult not in self._plain_pools:
            self._plain_pools[filters.adult] = self._find_pools(filters)
        return self._plain_pools[filters.adult]

    def standing(self, blog: int) -> Standing:
        facts = self.owner[blog], self.primary[blog], self.suggestible[blog], self._adult[blog]
        return Standing.of_facts(blog, *(fact.item() for fact in facts))

    def recast_by(self, blogs: BlogFacts) -> Keys:
        """Return the known blogs whose standing an update would alter."""
        known = blogs.keys < len(self.suggestible)
        keys = blogs.keys[known]
        old = (self.owner, self.primary, self.suggestible, self._adult)
        new = (blogs.owner, blogs.primary, blogs.suggestible, blogs.adult)
        return keys[np.any([was[keys] != now[known] for was, now in zip(old, new, strict=True)], axis=0)]

    def are_adult(self, blogs: Keys) -> Mask:
        adult = blogs != NO_KEY
        adult[adult] = self._adult[blogs[adult]]
        return adult

    def update(self, blogs: BlogFacts, posts: PostFacts) -> None:
        changed, keys = Catalogue.of_facts(blogs, posts), blogs.keys
        self.owner = _put(self.owner, keys, changed.owner, blank=NO_KEY)
        self.primary = _put(self.primary, keys, changed.primary, blank=False)
        self._last_post = _put(self._last_post, keys, changed.last_post, blank=np.nan)
        self._languages.update(keys, changed.languages)
        self._tags.update(keys, changed.tags)
        self._update_posts(posts.keys, changed)

        # Most changes are a new post on a live blog, which leaves the costly unfiltered pools as they are.
        as_before = (
            len(self.owner) == len(self.suggestible)
            and np.array_equal(self.suggestible[keys], changed.suggestible)
            and np.array_equal(self._adult[keys], changed.adult)
            and np.array_equal(self._dormant, self._last_post < self._present - DORMANT_AFTER)
        )
        self.suggestible = _put(self.suggestible, keys, changed.suggestible, blank=False)
        self._adult = _put(self._adult, keys, changed.adult, blank=False)
        self._recent_pools.cache_clear()
        if not as_before:
            self._reset_pools()

    def _update_posts(self, keys: Keys, changed: Catalogue) -> None:
        self._post_blog = _put(self._post_blog, keys, changed.post_blog, blank=NO_KEY)
        self._post_time = _put(self._post_time, keys, changed.post_time, blank=np.nan)
        self._post_tags.update(keys, changed.post_tags)
        self._posts_changed += len(keys)
        if self._posts_changed > _PRESENT_DRIFT * len(self._post_time):
            self._find_present()

    def _find_present(self) -> None:
        """A percentile, so that a few posts with wrong dates do not make every other blog dormant."""
        times = self._post_time[~np.isnan(self._post_time)]
        self._present = min(float(np.percentile(times, 99.9)), time.time()) if len(times) else -np.inf
        self._posts_changed = 0

    def _reset_pools(self) -> None:
        self._dormant: Mask = self._last_post < self._present - DORMANT_AFTER
        self._plain_pools: dict[bool, Pools] = {}

    def _find_pools(self, filters: Filters) -> Pools:
        passes = self.suggestible & (filters.adult | ~self._adult)
        if filters.languages:
            passes &= self._mask(self._languages.rows_with(filters.languages))
        if filters.tags:
            posted = self._post_blog[self._post_tags.rows_with(filters.tags)]
            passes &= self._mask(
                np.concatenate([self._tags.rows_with(filters.tags), posted[posted != NO_KEY]])
            )
        return Pools(Pool.of(passes), Pool.of(passes & ~self._dormant), Pool.of(passes & self._dormant))

    def _mask(self, keys: Keys) -> Mask:
        mask = np.zeros(len(self.suggestible), bool)
        mask[keys] = True
        return mask
