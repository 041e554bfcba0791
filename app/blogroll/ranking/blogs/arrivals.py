"""Describing blogs that have no followers, the same way in training and on arrival."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Keys, Mask
from blogroll.features.space import Features
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.walks import NO_VOTES, Sparse, Votes
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.projection import imc_factors
from blogroll.ranking.blogs.table import BlogTable, Shelf
from blogroll.ranking.blogs.twins import fingerprints

PROXIES = 60
PROXY_BUDGET = 12_000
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
    """Return, for each wanted row, weights on followed blogs whose terms add up to its own."""
    starts = np.zeros(len(terms) + 1, np.int64)
    found = [NO_VOTES]
    for row in np.flatnonzero(wanted & (np.diff(terms.indptr) > 0)).tolist():
        own = terms.row(row)
        alike = shelf.matching(own, PROXY_BUDGET)
        near = alike.times(followers.lengths(alike.keys) > 0).top(PROXIES).keys
        found.append(
            shelf.table.terms.regress(Votes(near, shelf.table.terms.dot(own, near)), PROXY_REGULARIZATION)
        )
        starts[row + 1] = len(near)
    keys, weights = zip(*found, strict=True)
    return Sparse(starts.cumsum(), np.concatenate(keys), np.concatenate(weights), len(shelf.table))
