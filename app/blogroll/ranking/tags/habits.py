"""An author's past uses as arrays, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.models.walks import Sparse, Votes
from blogroll.storage.uses import Use

_LONG_AGO = -1e12  # stands for no time at all
_HOUR = 3600


@dataclass(frozen=True, slots=True)
class Habits:
    tags: Sparse  # by use
    posts: Keys
    ages: Floats  # in hours before the latest use, so that an author who comes back finds their habits intact
    places: Floats  # how many uses are later; equal times share the place midway through them
    shares: Votes  # of the uses that have each tag, with later ones counting for more

    @classmethod
    def of(cls, uses: Sequence[Use], numbers: Keys) -> Self:
        """numbers: those of the uses' tags, one use after another."""
        starts = np.fromiter(accumulate((len(use.tags) for use in uses), initial=0), np.int64)
        tags = Sparse.of_ones(starts, numbers)
        times = np.maximum([use.time for use in uses], _LONG_AGO)
        ages = (times[:1] - times) / _HOUR
        first, last = ages.searchsorted(ages, "left"), ages.searchsorted(ages, "right") - 1
        places = (first + last).astype(np.float32) / 2
        weights = 1 / (1 + places)
        shares = tags.spread(
            Votes(np.arange(len(uses), dtype=np.int32), weights / weights.sum()), len(numbers)
        )
        return cls(
            tags, np.array([use.post for use in uses], np.int32), ages.astype(np.float32), places, shares
        )

    def __len__(self) -> int:
        return len(self.posts)

    def uses_of(self, tags: Keys) -> Floats:
        """Return shape (uses, tags): 1 where a use has a tag."""
        return self.tags.block(np.arange(len(self), dtype=np.int32), tags)
