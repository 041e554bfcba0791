"""From the features of a user or a blog to a place among the factors."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.features.activity import ActivitySpace
from blogroll.features.projection import unit_rows
from blogroll.features.space import Features
from blogroll.models.products import sparse_dot
from blogroll.models.walks import Sparse

TERMS, ACTIVITY = "terms", "activity"


@dataclass(frozen=True)
class Embedder:
    """Joins one side's feature sources, each by its weight, into one short row of unit length or zero."""

    width: int
    axes: dict[str, Floats]  # by source, (its columns, width); a source with no weight is left out
    activity: ActivitySpace | None

    def embed(self, features: Features, counts: csr_array | None) -> Floats:
        """counts: likes and reblogs, a row for each row of `features`."""
        rows = np.zeros((features.terms.shape[0], self.width), np.float32)
        for source, axes in self.axes.items():
            if source == TERMS:
                rows += sparse_dot(features.terms, axes)
            elif source in features.dense:
                rows += features.dense[source] @ axes
            elif source == ACTIVITY and self.activity and counts is not None:
                rows += self.activity.encode(counts) @ axes
        return unit_rows(rows)


@dataclass(frozen=True)
class FactorMap:
    """A ridge regression from features to MC factors, and to the log of follows or followers."""

    from_terms: Floats  # (vocabulary, rank + 1); no rows if terms have no weight
    from_embedding: Floats
    intercept: Floats

    def apply(self, terms: Sparse, embedding: Floats) -> tuple[Floats, Floats]:
        mapped = embedding @ self.from_embedding + self.intercept
        if len(self.from_terms):
            mapped += terms.times(self.from_terms)
        return np.ascontiguousarray(mapped[:, :-1]), mapped[:, -1].copy()


def with_constant(embedding: Floats) -> Floats:
    """Return the x or y of xᵀWHᵀy. The constant lets one side's features count where the other has none."""
    rows = np.ones((len(embedding), embedding.shape[1] + 1), np.float32)
    rows[:, :-1] = embedding
    return rows
