"""One vocabulary for users, blogs and drafts, and TF-IDF over it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.terms import Hashes, hash_terms, terms_of
from blogroll.storage.entities import Content, Profile

MOST_TERMS = 2**18
ROW_TERMS = 400  # a row keeps its heaviest terms, so that memory follows the number of rows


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
        for count, rows, hashes in hash_terms(map(set, terms_of(document)) for document in documents):
            total += int(np.count_nonzero(np.bincount(rows, minlength=count)))
            tallies.append(np.unique(hashes, return_counts=True))
        hashes, term = np.unique(np.concatenate([hashes for hashes, _ in tallies]), return_inverse=True)
        frequency = np.bincount(term, np.concatenate([counts for _, counts in tallies]))
        kept = np.sort(np.argsort(-frequency, kind="stable")[:size])
        return cls(hashes[kept], (1 + np.log((1 + total) / (1 + frequency[kept]))).astype(np.float32))

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: Hashes) -> Keys:
        """Return each hash's column, or NO_KEY."""
        if not len(self):
            return np.full(len(hashes), NO_KEY, np.int32)
        columns = self.hashes.searchsorted(hashes).astype(np.int32)
        columns[self.hashes.take(columns, mode="clip") != hashes] = NO_KEY
        return columns

    def columns_of(self, tag: str) -> Keys:
        """Return the known columns that a tag or an interest fills: its own, and those of its words."""
        _, _, hashes = next(hash_terms([terms_of(Content(Profile(tags=(tag,))))]))
        columns = self.find(hashes)
        return np.unique(columns[columns != NO_KEY])

    def weigh(self, contents: Iterable[Content]) -> csr_array:
        """Return (1 + log tf) × idf, with sorted columns and rows of unit length or zero."""
        batches = [self._weigh_batch(*batch) for batch in hash_terms(map(terms_of, contents))]
        return batches[0] if len(batches) == 1 else vstack(batches, format="csr")

    def _weigh_batch(self, count: int, rows: NDArray[np.int64], hashes: Hashes) -> csr_array:
        columns = self.find(hashes)
        cells, frequency = np.unique((rows << 32 | columns)[columns != NO_KEY], return_counts=True)
        rows, columns = cells >> 32, cells.astype(np.int32)
        weights = (1 + np.log(frequency, dtype=np.float32)) * self.idf[columns]
        if len(weights) > ROW_TERMS:
            kept = _heaviest(weights, rows.searchsorted(np.arange(count + 1)))
            rows, columns, weights = rows[kept], columns[kept], weights[kept]
        weights /= np.sqrt(np.bincount(rows, weights * weights))[rows]
        starts = rows.searchsorted(np.arange(count + 1)).astype(np.int32)
        return csr_array((weights, columns, starts), shape=(count, len(self)))


def _heaviest(weights: Floats, starts: NDArray[np.intp]) -> NDArray[np.bool_]:
    kept = np.ones(len(weights), np.bool_)
    for row in np.flatnonzero(np.diff(starts) > ROW_TERMS):
        lightest = np.argpartition(weights[starts[row] : starts[row + 1]], -ROW_TERMS)[:-ROW_TERMS]
        kept[starts[row] + lightest] = False
    return kept
