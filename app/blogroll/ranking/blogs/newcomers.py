"""Which candidates have only just begun, and fit the asker about as well as the best ones do."""

import numpy as np
from numba import njit

from blogroll.arrays import Floats, Keys
from blogroll.models.arrays import Offsets
from blogroll.models.vote_kernels import holds
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.scoring import COLUMNS
from blogroll.ranking.blogs.table import BlogTable

RELEVANCE = 0.8  # a newcomer's fit to the asker, as a share of that of the best blogs
BEST = 10
_FITS = np.array([COLUMNS[name] for name in ("direction", "terms_mean", "profile_terms", "wishes")])


def fitting_newcomers(blogs: BlogTable, rows: Floats, order: Keys, model: BlogModel) -> Keys:
    """Return their positions among `blogs`, whose signals are `rows` and whose best are first in `order`."""
    young, trained = model.young, len(model.blogs.table)
    return _fitting(
        blogs.keys, young, trained, blogs.terms.indptr, blogs.embedding, rows, order[:BEST], _FITS
    )


@njit(cache=True, nogil=True)
def _fitting(
    keys: Keys,
    young: Keys,
    trained: int,
    term_starts: Offsets,
    embedding: Floats,
    rows: Floats,
    best: Keys,
    fits: Offsets,
) -> Keys:
    bars = np.zeros(len(fits))
    for j, fit in enumerate(fits):
        for i in best:
            bars[j] += RELEVANCE * rows[i, fit] / len(best)
    positions, found = np.empty_like(keys), 0
    for i, key in enumerate(keys):
        if (key >= trained or holds(young, key)) and (
            term_starts[i + 1] > term_starts[i] or embedding[i].any()
        ):
            for j, fit in enumerate(fits):
                if rows[i, fit] > max(bars[j], 0):
                    positions[found] = i
                    found += 1
                    break
    return positions[:found]
