"""Describing blogs that have no followers, the same way in training and on arrival."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, Mask
from blogroll.features.space import Features
from blogroll.features.terms import Hashes, Kind
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.walks import Sparse, Votes
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.projection import with_constant
from blogroll.ranking.blogs.table import BlogTable, Shelf

PROXIES = 60
PROXY_BUDGET = 12_000
PROXY_REGULARIZATION = 1.0
_LEAST_WORDS = 12  # with fewer, two blogs may match without being copies


def describe_arrivals(
    keys: Keys, features: Features, admirers: csr_array | None, model: BlogModel, vocabulary: Vocabulary
) -> BlogTable:
    """Project blogs through their features. One that was trained with followers keeps its MC factors."""
    terms, Y = Sparse.of(features.terms), model.blog_embedder.embed(features, admirers)
    V, appeal = model.blog_map.apply(terms, Y)
    followed = model.graph.followers.lengths(keys) > 0
    V[followed] = model.blogs.table.V[keys[followed]]
    proxies = find_proxies(terms, ~followed, model.blogs, model.graph.followers)
    YH = with_constant(Y) @ model.H
    return BlogTable(keys, V, YH, Y, terms, proxies, appeal, fingerprints(features.terms, vocabulary))


def find_proxies(terms: Sparse, wanted: Mask, shelf: Shelf, followers: Sparse) -> Sparse:
    """Return, for each wanted row, weights on followed blogs whose terms add up to its own."""
    starts = np.zeros(len(terms) + 1, np.int64)
    found = [Votes.each(np.empty(0, np.int32))]
    for row in np.flatnonzero(wanted & (np.diff(terms.indptr) > 0)).tolist():
        own = terms.row(row)
        alike = shelf.matching(own, PROXY_BUDGET)
        near = alike.times(followers.lengths(alike.keys) > 0).top(PROXIES).keys
        found.append(
            shelf.table.terms.regress(Votes(near, shelf.table.terms.dot(own, near)), PROXY_REGULARIZATION)
        )
        starts[row + 1] = len(near)
    keys, weights = zip(*found, strict=True)
    return Sparse(starts.cumsum(), np.concatenate(keys), np.concatenate(weights))


def fingerprints(terms: csr_array, vocabulary: Vocabulary) -> Hashes:
    """Return each row's SimHash (Charikar 2002): near-copies differ in few bits."""
    rows = Sparse.of(terms)
    return _simhash(rows.indptr, rows.indices, rows.data, vocabulary.hashes, int(Kind.WORD))


@njit(cache=True, nogil=True)
def _simhash(indptr: NDArray[np.int64], indices: Keys, weights: Floats, hashes: Hashes, word: int) -> Hashes:
    prints, sums = np.zeros(len(indptr) - 1, np.uint64), np.empty(64, np.float32)
    for row in range(len(prints)):
        sums[:] = 0
        words = 0
        for entry in range(indptr[row], indptr[row + 1]):
            term = hashes[indices[entry]]
            if term & np.uint64(3) == word:
                words += 1
                bits = (term ^ term >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
                bits ^= bits >> np.uint64(32)
                for bit in range(64):
                    sums[bit] += weights[entry] if bits >> np.uint64(bit) & np.uint64(1) else -weights[entry]
        if words >= _LEAST_WORDS:
            for bit in range(64):
                prints[row] |= np.uint64(sums[bit] > 0) << np.uint64(bit)
    return prints
