"""The features of users or of blogs, in the dense form that the published methods take."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.features import activity
from blogroll.features.space import Features
from blogroll.models.svd import truncated_svd
from blogroll.training.blogs.site import Site

MOST_COMPONENTS = 200  # of each sparse source
COMPONENTS_BUDGET = 60_000_000  # numbers a source, over users and blogs


@dataclass(frozen=True)
class Sources:
    rows: Floats  # all sources, side by side
    columns: dict[str, slice]

    @classmethod
    def both(cls, site: Site, seed: int) -> tuple["Sources", "Sources"]:
        """A large site gets fewer components, down to as many as the served model has."""
        rank = int(np.clip(COMPONENTS_BUDGET // sum(site.shape), activity.COMPONENTS, MOST_COMPONENTS))
        weights = activity.log_weighted(site.activity())
        return cls._of(site.users, weights, rank, seed), cls._of(site.blogs, weights.T.tocsr(), rank, seed)

    @classmethod
    def none(cls, rows: int) -> "Sources":
        return cls(np.zeros((rows, 0), np.float32), {})

    @classmethod
    def _of(cls, features: Features, weights: csr_array, rank: int, seed: int) -> "Sources":
        sparse = {"activity": weights, "terms": features.terms.to_scipy()}
        blocks = {source: _components(matrix, rank, seed) for source, matrix in sparse.items() if matrix.nnz}
        blocks |= {source: rows for source, rows in features.dense.items() if rows.any()}
        if not blocks:
            return cls.none(len(features.terms))
        starts = np.cumsum([0, *(block.shape[1] for block in blocks.values())]).tolist()
        columns = dict(zip(blocks, map(slice, starts, starts[1:]), strict=True))
        return cls(np.hstack(list(blocks.values()), dtype=np.float32), columns)

    def only(self, source: str) -> "Sources":
        if source not in self.columns:
            return self.none(len(self.rows))
        return Sources(self.rows[:, self.columns[source]], {source: slice(None)})


def _components(matrix: csr_array, rank: int, seed: int) -> Floats:
    """Return principal components whose rows, like those of the dense sources, have about unit length."""
    U, s, _ = truncated_svd(matrix, min(rank, *matrix.shape), seed, iterations=2)
    U *= s / np.linalg.norm(s) * np.float32(np.sqrt(np.count_nonzero(np.diff(matrix.indptr))))
    return U
