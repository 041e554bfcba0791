"""The blogs that one request may be answered with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blogroll.arrays import Keys, Mask
from blogroll.models.vote_kernels import allowed


@dataclass(frozen=True)
class Pool:
    """The blogs that pass a set of filters. Many requests share one, so it is never altered."""

    mask: Mask  # by blog key
    size: int

    @classmethod
    def of(cls, mask: Mask) -> "Pool":
        return cls(mask, int(np.count_nonzero(mask)))

    @cached_property
    def keys(self) -> Keys:
        """Ascending. Listing a large pool takes longer than a request, and few requests need it."""
        return np.flatnonzero(self.mask).astype(np.int32)


@dataclass(frozen=True, slots=True)
class Eligible:
    """A pool, less the blogs that are closed to one asker."""

    pool: Pool
    excluded: Keys  # sorted and distinct

    def allows(self, keys: Keys) -> Mask:
        return allowed(keys, self.pool.mask, self.excluded)

    def count(self) -> int:
        return self.pool.size - int(np.count_nonzero(self.pool.mask[self.excluded]))

    def keep(self, keys: Keys) -> Keys:
        return keys[self.allows(keys)]

    def mask(self) -> Mask:
        mask = self.pool.mask.copy()
        mask[self.excluded] = False
        return mask
