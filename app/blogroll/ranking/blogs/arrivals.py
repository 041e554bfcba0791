"""Describing blogs that have no followers, the same way in training and on arrival."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, Mask
from blogroll.features.space import Features
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.arrays import Offsets, Rows, variable
from blogroll.models.row_regression import regress
from blogroll.models.sheet import sheet_for
from blogroll.models.vote_kernels import largest, row_of, stack
from blogroll.models.walk_kernels import ROW_LIMIT, dot, spread
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.projection import imc_factors
from blogroll.ranking.blogs.table import BlogTable, Shelf
from blogroll.ranking.blogs.twins import fingerprints

PROXIES = variable(60)
PROXY_BUDGET = variable(12_000)
PROXY_REGULARIZATION = 1.0


def describe_arrivals(
    keys: Keys, features: Features, admirers: csr_array | None, model: BlogModel, vocabulary: Vocabulary
) -> BlogTable:
    """Project blogs through their features. One that was trained with followers keeps its MC factors."""
    terms = features.terms
    Y = model.blog_embedder.embed(features, None if admirers is None else Sparse.of(admirers))
    mapped, appeal = model.blog_map.apply(terms, Y)
    V, followed = mapped.copy(), model.graph.followers.lengths(keys) > 0
    V[followed] = model.blogs.table.V[keys[followed]]
    proxies = find_proxies(terms, ~followed, model.blogs, model.graph.followers)
    YH = imc_factors(Y, model.H)
    return BlogTable(keys, V, mapped, YH, Y, terms, proxies, appeal, fingerprints(terms, vocabulary))


def find_proxies(terms: Sparse, wanted: Mask, shelf: Shelf, followers: Sparse) -> Sparse:
    """Return, for each wanted row, weights on the followed blogs of a shelf whose terms add up to its own."""
    rows, blogs = np.flatnonzero(wanted), len(shelf.table)
    matrices = terms.arrays, shelf.postings.arrays, shelf.table.terms.arrays
    starts, keys, weights = _proxies(rows, *matrices, followers.indptr, sheet_for(max(blogs, terms.columns)))
    lengths = np.zeros(len(terms) + 1, np.int64)
    lengths[rows + 1] = np.diff(starts)
    return Sparse(lengths.cumsum(), keys, weights, blogs)


@njit(cache=True, nogil=True)
def _proxies(
    rows: Offsets, terms: Rows, postings: Rows, trained: Rows, followers: Offsets, sheet: Floats
) -> Rows:
    found = []
    for row in rows:
        own = row_of(terms, row)
        alike, overlaps = spread(postings, own, PROXY_BUDGET, sheet)
        for i, blog in enumerate(alike):
            overlaps[i] *= followers[blog + 1] > followers[blog]
        near = largest((alike, overlaps), PROXIES, None, None)[0]
        found.append(
            regress(trained, (near, dot(trained, near, own, ROW_LIMIT, sheet)), PROXY_REGULARIZATION, sheet)
        )
    return stack(found)
