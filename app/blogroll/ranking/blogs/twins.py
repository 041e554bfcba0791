"""Blogs that are near-copies of each other, such as mirrors and spam."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.arrays import Floats, Keys
from blogroll.features.terms import Hashes, Kind
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.table import BlogTable

TWIN_COSINE = 0.93
_SUSPECT_BITS = 14  # fingerprints of twins nearly always differ in fewer
_LEAST_WORDS = 8  # with fewer, two blogs may match without being copies


def without_twins(order: Keys, blogs: BlogTable, count: int) -> Keys:
    """Return the first `count` rows of `order`, once each near-copy of a better one has moved to the end."""
    if not len(_suspects(order[:count], blogs.fingerprint)):
        return order[:count]
    suspects, twin = _suspects(order, blogs.fingerprint), np.zeros(len(order), bool)
    terms = blogs.terms.take(order[suspects])
    twin[suspects] = np.tril(terms.products(terms) >= TWIN_COSINE, -1).any(axis=1)
    return order[np.argsort(twin, kind="stable")][:count]


def _suspects(order: Keys, by_row: Hashes) -> NDArray[np.intp]:
    """Return the places in `order` whose fingerprints are close to another's."""
    prints = by_row[order]
    close = np.bitwise_count(prints[:, None] ^ prints) <= _SUSPECT_BITS
    return ((close.sum(axis=1) > 1) & (prints != 0)).nonzero()[0]


def fingerprints(terms: Sparse, vocabulary: Vocabulary) -> Hashes:
    """Return each row's SimHash (Charikar 2002): near-copies differ in few bits."""
    return _simhash(*terms.arrays, vocabulary.hashes, int(Kind.WORD))


@njit(cache=True, nogil=True)
def _simhash(indptr: NDArray[np.int64], indices: Keys, weights: Floats, hashes: Hashes, word: int) -> Hashes:
    prints, sums = np.zeros(len(indptr) - 1, np.uint64), np.empty(64, np.float32)
    for row in range(len(prints)):
        sums[:] = 0
        words = 0
        for entry in range(indptr[row], indptr[row + 1]):
            term = hashes[indices[entry]]
            if term & np.uint64(3) == word:
                words, weight = words + 1, weights[entry]
                bits = (term ^ term >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
                bits ^= bits >> np.uint64(32)
                for bit in range(64):
                    sums[bit] += weight if np.uint32(bits >> np.uint64(bit)) & np.uint32(1) else -weight
        if words >= _LEAST_WORDS:
            for bit in range(64):
                prints[row] |= np.uint64(sums[bit] > 0) << np.uint64(bit)
    return prints
