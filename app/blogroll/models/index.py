"""Search for the largest inner products, on FAISS."""

from dataclasses import dataclass

import faiss
import numpy as np

from blogroll.models.arrays import Floats, Keys, Mask

FIRST_TIER = 2048
MOST_SCANNED = 65_536


@dataclass(frozen=True)
class TieredIndex:
    """Vectors in tiers of falling norm. A search ends at the first tier that cannot improve on it."""

    tiers: list[faiss.Index]
    keys: Keys  # by falling norm
    norms: Floats  # the largest of each tier
    recall: float

    @classmethod
    def build(cls, vectors: Floats, queries: Floats | None = None) -> "TieredIndex":
        norms = np.linalg.norm(vectors, axis=1)
        keys = np.argsort(-norms, kind="stable").astype(np.int32)
        tiers, bounds, start = [], [], 0
        while start < len(keys):
            stop = max(FIRST_TIER, 2 * start)
            tiers.append(faiss.IndexFlatIP(vectors.shape[1]))
            tiers[-1].add(vectors[keys[start:stop]])
            bounds.append(norms[keys[start]])
            start = stop
        return cls(tiers, keys, np.array(bounds, np.float32), 1.0)

    def search(self, query: Floats, count: int, mask: Mask | None = None) -> tuple[Keys, Floats]:
        keys, scores, start = self.keys[:0], self.norms[:0], 0
        length = np.linalg.norm(query)
        for tier, norm in zip(self.tiers, self.norms, strict=True):
            if len(keys) == count and (not count or scores[-1] >= length * norm):
                break
            found, found_scores = _search(tier, self.keys[start : start + tier.ntotal], query, count, mask)
            keys, scores = np.concatenate([keys, found]), np.concatenate([scores, found_scores])
            best = np.argsort(-scores, kind="stable")[:count]
            keys, scores, start = keys[best], scores[best], start + tier.ntotal
        return keys, scores


class GrowingIndex:
    """Exact search over the few vectors that arrive after training. `add` must not run beside a search."""

    def __init__(self, width: int) -> None:
        self._index = faiss.IndexFlatIP(width)
        self.keys: Keys = np.empty(0, np.int32)

    def add(self, keys: Keys, vectors: Floats) -> None:
        stale = np.isin(self.keys, keys)
        self._index.remove_ids(np.flatnonzero(stale))
        self._index.add(vectors)
        self.keys = np.concatenate([self.keys[~stale], keys], dtype=np.int32)

    def search(self, query: Floats, count: int, mask: Mask | None = None) -> tuple[Keys, Floats]:
        return _search(self._index, self.keys, query, count, mask)


def _search(
    index: faiss.Index, keys: Keys, query: Floats, count: int, mask: Mask | None
) -> tuple[Keys, Floats]:
    if not count:
        return keys[:0], np.empty(0, np.float32)
    parameters = None
    if mask is not None:
        bits = np.packbits(mask[keys], bitorder="little")
        parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
    scores, rows = index.search(query[None], count, params=parameters)
    found = rows[0] >= 0
    return keys[rows[0, found]], scores[0, found]
