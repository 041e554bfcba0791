"""Exact search for the largest inner products, over the few vectors that arrive after training."""

import numpy as np

from blogroll.models.arrays import Floats, Keys, Mask
from blogroll.models.vote_kernels import largest


class GrowingIndex:
    """`add` must not run beside a search."""

    def __init__(self, width: int) -> None:
        self._vectors = np.empty((0, width), np.float32)  # with room to spare after the last
        self.keys: Keys = np.empty(0, np.int32)

    def add(self, keys: Keys, vectors: Floats) -> None:
        """Add distinct keys, replacing any earlier vectors of theirs."""
        stale = np.flatnonzero(np.isin(self.keys, keys))
        self.keys = np.concatenate([self.keys, keys[len(stale) :]], dtype=np.int32)
        self.keys[stale] = keys[: len(stale)]
        if len(self.keys) > len(self._vectors):
            self._vectors = np.pad(self._vectors, ((0, len(self.keys)), (0, 0)))
        self._vectors[stale] = vectors[: len(stale)]
        self._vectors[len(self.keys) - len(keys) + len(stale) : len(self.keys)] = vectors[len(stale) :]

    def search(self, query: Floats, count: int, mask: Mask, excluded: Keys) -> Keys:
        """Return the keys with the best positive scores that are in `mask`, and not in sorted `excluded`."""
        return largest((self.keys, self._vectors[: len(self.keys)] @ query), count, mask, excluded)[0]
