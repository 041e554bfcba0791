"""Search for the largest inner products, on FAISS.

The norms of factors are heavy-tailed, so nearly every answer lies among the longest vectors. Those form the
head, cut into many small cells. The tail is read only when a mask or a long list needs more.
Cells are read in order of q·centre + OPTIMISM × ‖q‖ × radius, since a wide cell may hold a better vector than
its centre suggests.
"""

from dataclasses import dataclass, replace
from math import ceil, sqrt

import faiss
import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.models.arrays import Floats, Keys, Mask, Offsets
from blogroll.models.simd import dot
from blogroll.models.vote_kernels import largest

LIST_LENGTH = 100  # that effort is calibrated for
HEAD_SHARE = 0.998  # of the true answers that the head should hold
PROBED_SHARE = 0.989  # of those, the share that the cells read should hold
MOST_SCANNED = 32_768  # vectors a tier, in an ordinary search; twice as many under a mask
OPTIMISM = 0.2
EXACT_SIZE = 2_048  # up to here, cells save nothing
HEAD_CELLS, TAIL_CELLS = 2_048, 256
FEWEST_QUERIES, MOST_QUERIES = 16, 1_024
CLUSTERED = 65_536  # vectors, at most
CHUNK = 32_768


@dataclass(frozen=True)
class Tier:
    cells: faiss.Index  # inverted lists, whose ids are keys; `nprobe` is what an ordinary search reads
    centres: Floats
    radii: Floats
    norm: float  # of its longest vector

    @classmethod
    def build(cls, vectors: Floats, keys: Keys, most_cells: int) -> tuple["Tier", Keys]:
        """Return the tier of `keys`, which come longest first, and the cell of each."""
        count = 1 if len(keys) <= EXACT_SIZE else min(most_cells, round(5 * sqrt(len(keys))))
        centres = np.zeros((1, vectors.shape[1]), np.float32)
        if count > 1:
            clustering = faiss.Kmeans(vectors.shape[1], count, niter=5, min_points_per_centroid=1)
            clustering.train(vectors[keys[:: ceil(len(keys) / CLUSTERED)]])
            centres = clustering.centroids
        # A search waits mostly for memory, so half precision nearly halves its time.
        kind = f"IVF{count},SQfp16" if count > 1 else "IVF1,Flat"
        cells = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
        cells.quantizer.add(centres)
        cells.by_residual, cells.is_trained, cells.nprobe = False, True, ceil(count / 64)
        homes, squares = np.empty(len(keys), np.int64), np.empty(len(keys))
        for start in range(0, len(keys), CHUNK):
            part = slice(start, start + CHUNK)
            rows, ids = vectors[keys[part]], keys[part].astype(np.int64)
            squares[part, None], homes[part, None] = faiss.knn(rows, centres, 1)
            cells.add_core(len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(ids), faiss.swig_ptr(homes[part]))
        sizes = np.bincount(homes, minlength=count)
        radii = np.sqrt(np.bincount(homes, squares, count) / sizes.clip(1), dtype=np.float32)
        tier = cls(cells, centres, radii, float(np.linalg.norm(vectors[keys[:1]])))
        return tier, homes.astype(np.int32)

    def order(self, query: Floats, count: int) -> Offsets:
        """Return the `count` most promising cells, best first."""
        return _most_promising(self.centres, self.radii, query, min(count, len(self.radii)))

    def search(self, query: Floats, count: int, effort: float, selector: object) -> tuple[Keys, Floats]:
        """Read `effort` times the ordinary cells; all of them, if those hold too few allowed vectors."""
        chosen = self.order(query, ceil(self.cells.nprobe * effort))
        keys, scores = self._scan(query, count, chosen, selector, ceil(MOST_SCANNED * min(effort, 2)))
        if len(keys) < count:
            return self._scan(query, count, np.arange(len(self.radii)), selector, self.cells.ntotal)
        return keys, scores

    def _scan(
        self, query: Floats, count: int, chosen: Offsets, selector: object, most: int
    ) -> tuple[Keys, Floats]:
        """FAISS's numpy wrapper takes no options here, and they are slow to pass, hence the bare call."""
        options = []
        if selector is not None or len(chosen) != self.cells.nprobe:
            options.append(faiss.SearchParametersIVF(sel=selector, nprobe=len(chosen), max_codes=most))
        scores, ids = np.empty(max(count, 1), np.float32), np.empty(max(count, 1), np.int64)
        # Cells ignore the query's distances to their centres, so the radii stand in for those.
        x, *arrays = map(faiss.swig_ptr, (query, chosen, self.radii, scores, ids))
        self.cells.search_preassigned_c(1, x, len(ids), *arrays, False, *options)
        if ids[count - 1] < 0:  # FAISS pads a short answer with −1
            count = int(np.count_nonzero(ids[:count] >= 0))
        return ids[:count].astype(np.int32), scores[:count]


@dataclass(frozen=True)
class TieredIndex:
    head: Tier
    tail: Tier
    recall: float  # of the exact best LIST_LENGTH, on queries that calibration did not see

    @classmethod
    def build(cls, vectors: Floats, queries: Floats | None = None) -> "TieredIndex":
        """Index vectors by row number. Effort is calibrated on typical `queries`, or else on the vectors."""
        vectors = np.ascontiguousarray(vectors, np.float32)
        keys = np.argsort(-np.einsum("ij,ij->i", vectors, vectors), kind="stable").astype(np.int32)
        if len(keys) <= EXACT_SIZE:
            return cls(Tier.build(vectors, keys, 1)[0], Tier.build(vectors, keys[:0], 1)[0], 1.0)

        queries = _sample(vectors, queries)
        best, truth = _exact(queries, vectors, keys)
        known = len(queries) * 3 // 4
        # Scores of zero are ties among blank vectors, any of which will do.
        asker, place = np.nonzero(best[:known])
        ranks = truth[asker, place]
        size = max(EXACT_SIZE, _covering(ranks, HEAD_SHARE))
        head, homes = Tier.build(vectors, keys[:size], HEAD_CELLS)
        tail, _ = Tier.build(vectors, keys[size:], TAIL_CELLS)

        turns = np.argsort([head.order(query, head.cells.nlist) for query in queries[:known]], axis=1)
        needed = _covering(turns[asker[ranks < size], homes[ranks[ranks < size]]], PROBED_SHARE)
        head.cells.nprobe = min(needed, ceil(head.cells.nlist * MOST_SCANNED / size))
        index = cls(head, tail, 0.0)
        found = np.array([vectors[index.search(query, LIST_LENGTH)[0]] @ query for query in queries[known:]])
        return replace(
            index, recall=float(np.mean(found >= best[known:, -1:] - 1e-5 * abs(best[known:, :1])))
        )

    def search(self, query: Floats, count: int, mask: Mask | None = None) -> tuple[Keys, Floats]:
        """Return the keys that `mask` allows and their scores, best first: `count`, if there are so many."""
        if query.shape != self.head.centres.shape[1:]:
            raise ValueError(f"a query of shape {query.shape} does not fit the index")
        query = np.ascontiguousarray(query, np.float32)
        effort = sqrt(max(1, count / LIST_LENGTH))
        # Most masks allow nearly everything, and then a few spare answers cost less than a selector.
        keys, scores = self.head.search(
            query, count if mask is None else count + count // 4 + 4, effort, None
        )
        if mask is not None:
            allowed = mask[keys]
            keys, scores = keys[allowed][:count], scores[allowed][:count]
        if len(keys) == count:
            return keys, scores

        selector = None
        if mask is not None:
            effort /= max(allowed.mean() if len(allowed) else 1, 1 / 16)
            selector = faiss.IDSelectorBitmap(np.packbits(mask, bitorder="little"))
            keys, scores = self.head.search(query, count, effort, selector)
        if len(keys) == count and scores[-1] >= sqrt(query @ query) * self.tail.norm:
            return keys, scores
        more, more_scores = self.tail.search(query, count, effort, selector)
        keys, scores = np.concatenate([keys, more]), np.concatenate([scores, more_scores])
        best = np.argsort(-scores, kind="stable")[:count]
        return keys[best], scores[best]


@njit(cache=True, nogil=True, fastmath=True)
def _most_promising(centres: Floats, radii: Floats, query: Floats, count: int) -> Offsets:
    promise, least = np.empty(len(radii), np.float32), 0.0
    reach = np.float32(OPTIMISM * sqrt(dot(query, query)))
    for cell in range(len(radii)):
        promise[cell] = dot(centres[cell], query) + reach * radii[cell]
        least = min(least, promise[cell])
    for cell in range(len(radii)):
        promise[cell] += np.float32(1e-30 - 2 * least)  # `largest` passes over what is not positive
    return largest((np.arange(len(radii), dtype=np.int32), promise), count, None, None)[0].astype(np.int64)


def _sample(vectors: Floats, queries: Floats | None) -> Floats:
    """Draw from the queries, or from the vectors if too few queries say anything."""
    if queries is None or np.count_nonzero(queries.any(axis=1)) < FEWEST_QUERIES:
        queries = vectors
    shuffled = np.random.default_rng(0).permutation(len(queries))
    blank = np.count_nonzero(queries, axis=1)[shuffled] == 0
    count = np.clip(np.count_nonzero(~blank), FEWEST_QUERIES, MOST_QUERIES)
    return queries[shuffled[np.argsort(blank, kind="stable")[:count]]].astype(np.float32)


def _exact(queries: Floats, vectors: Floats, keys: Keys) -> tuple[Floats, Keys]:
    """Return each query's best scores, descending, and their positions in `keys`."""
    best = np.full((len(queries), LIST_LENGTH), -np.inf, np.float32)
    positions = np.zeros(best.shape, np.int32)
    for start in range(0, len(keys), CHUNK):
        for row, scores in enumerate(queries @ vectors[keys[start : start + CHUNK]].T):
            better = np.flatnonzero(scores > best[row, -1])
            if len(better) > LIST_LENGTH:
                better = better[np.argpartition(-scores[better], LIST_LENGTH)[:LIST_LENGTH]]
            merged = np.concatenate([best[row], scores[better]])
            order = np.argsort(-merged)[:LIST_LENGTH]
            best[row], positions[row] = merged[order], np.concatenate([positions[row], start + better])[order]
    return best, positions


def _covering(positions: NDArray[np.integer], share: float) -> int:
    """Return how many leading positions hold that share of those given."""
    return 1 + int(np.quantile(positions, share)) if len(positions) else 1
