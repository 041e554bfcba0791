"""One vocabulary for users, blogs and drafts, and TF-IDF over it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.terms import Hashes, hash_terms, once_each, terms_of
from blogroll.models.arrays import Offsets
from blogroll.models.walk_kernels import ROW_LIMIT
from blogroll.models.walks import Sparse
from blogroll.storage.entities import Content, Profile

MOST_TERMS = 2**18
# A row keeps its heaviest terms, so that memory follows the number of rows. Kernels would read no more.
ROW_TERMS = int(ROW_LIMIT)
_BUCKET_SHIFT = 46  # leaves the 18 leading bits of a hash


@dataclass(frozen=True)
class Vocabulary:
    """Terms by column. Only hashes are kept, so it holds nobody's text."""

    hashes: Hashes  # ascending
    idf: Floats

    @classmethod
    def fit(cls, documents: Iterable[Content], size: int = MOST_TERMS) -> Self:
        """Keep the terms found in the most documents. Even one is enough: a newcomer may match it."""
        total = 0
        tallies = []
        for starts, hashes in hash_terms(map(terms_of, documents)):
            total += int(np.count_nonzero(np.diff(starts)))
            tallies.append(np.unique(once_each(starts, hashes), return_counts=True))
            # Adding up whenever the new tallies outweigh the old keeps both time and memory in proportion.
            if sum(len(terms) for terms, _ in tallies) > 3 * len(tallies[0][0]):
                tallies = [_add_up(tallies)]
        hashes, frequency = _add_up(tallies)
        kept = np.sort(np.argsort(-frequency, kind="stable")[:size])
        return cls(hashes[kept], (1 + np.log((1 + total) / (1 + frequency[kept]))).astype(np.float32))

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: Hashes) -> Keys:
        """Return each hash's column, or NO_KEY."""
        return _find(self.hashes, self._buckets, hashes)

    def of_tags(self, tags: Sequence[str]) -> Sparse:
        """Return a row for each tag or interest, with the columns that it fills: its own, and its words'."""
        return self.weigh(Content(Profile(tags=(tag,))) for tag in tags)

    def weigh(self, contents: Iterable[Content]) -> Sparse:
        """Return (1 + log tf) × idf, with sorted columns and rows of unit length or zero."""
        batches = [self._weigh_batch(*batch) for batch in hash_terms(map(terms_of, contents))]
        return batches[0] if len(batches) == 1 else Sparse.stack(batches)

    def _weigh_batch(self, starts: Offsets, hashes: Hashes) -> Sparse:
        cells = _cells(starts, self.find(hashes))
        cells.sort()
        starts, columns, weights = _weights(cells, len(starts) - 1, self.idf)
        if len(weights) > ROW_TERMS and np.diff(starts).max() > ROW_TERMS:
            kept = _heaviest(weights, starts)
            starts, columns, weights = np.flatnonzero(kept).searchsorted(starts), columns[kept], weights[kept]
        _normalise(starts, weights)
        return Sparse(starts, columns, weights, len(self))

    @cached_property
    def _buckets(self) -> Keys:
        """Where the hashes with each value of the leading bits start."""
        sizes = np.bincount(
            (self.hashes >> _BUCKET_SHIFT).astype(np.int64), minlength=2 ** (64 - _BUCKET_SHIFT)
        )
        return np.concatenate([[0], sizes.cumsum()], dtype=np.int32)


def _add_up(tallies: list[tuple[Hashes, Offsets]]) -> tuple[Hashes, Offsets]:
    hashes, counts = (np.concatenate(column) for column in zip(*tallies, strict=True))
    order = hashes.argsort(kind="stable")  # which merges the sorted runs
    hashes = hashes[order]
    firsts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)])
    return hashes[firsts], np.add.reduceat(counts[order], firsts)


@njit(cache=True, nogil=True)
def _find(known: Hashes, buckets: Keys, hashes: Hashes) -> Keys:
    columns = np.full(len(hashes), NO_KEY, np.int32)
    for i, value in enumerate(hashes):
        bucket = np.int64(value >> np.uint64(_BUCKET_SHIFT))
        low, high = buckets[bucket], buckets[bucket + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if known[middle] <= value else (low, middle)
        if low < high and known[low] == value:
            columns[i] = low
    return columns


@njit(cache=True, nogil=True)
def _cells(starts: Offsets, columns: Keys) -> Offsets:
    """Return row and column of each known term as one number."""
    cells, found = np.empty(len(columns), np.int64), 0
    for row in range(len(starts) - 1):
        for column in columns[starts[row] : starts[row + 1]]:
            cells[found] = row << 32 | column
            found += column != NO_KEY
    return cells[:found]


@njit(cache=True, nogil=True)
def _weights(cells: Offsets, rows: int, idf: Floats) -> tuple[Offsets, Keys, Floats]:
    """Return a CSR matrix of TF-IDF, given sorted cells."""
    starts = np.zeros(rows + 1, np.int64)
    columns, weights = np.empty(len(cells), np.int32), np.empty(len(cells), np.float32)
    found = first = 0
    for row in range(rows):
        while first < len(cells) and cells[first] >> 32 == row:
            stop, column = first + 1, np.int32(cells[first])
            while stop < len(cells) and cells[stop] == cells[first]:
                stop += 1
            columns[found], weights[found] = column, idf[column]
            if stop - first > 1:
                weights[found] *= 1 + np.log(stop - first)
            found, first = found + 1, stop
        starts[row + 1] = found
    return starts, columns[:found], weights[:found]


@njit(cache=True, nogil=True)
def _normalise(starts: Offsets, weights: Floats) -> None:
    for row in range(len(starts) - 1):
        square = 0.0
        for entry in range(starts[row], starts[row + 1]):
            square += weights[entry] ** 2
        for entry in range(starts[row], starts[row + 1]):
            weights[entry] /= np.sqrt(square)


def _heaviest(weights: Floats, starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    kept = np.ones(len(weights), np.bool_)
    for row in np.flatnonzero(np.diff(starts) > ROW_TERMS):
        lightest = np.argpartition(weights[starts[row] : starts[row + 1]], -ROW_TERMS)[:-ROW_TERMS]
        kept[starts[row] + lightest] = False
    return kept
