"""From the features of a user or a blog to a place among the factors."""

from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats
from blogroll.features.activity import ActivitySpace
from blogroll.features.projection import unit_rows
from blogroll.features.space import Features
from blogroll.models.threads import fill_rows
from blogroll.models.walks import Sparse

TERMS, ACTIVITY = "terms", "activity"


@dataclass(frozen=True)
class Embedder:
    """Joins one side's feature sources, each by its weight, into one short row of unit length or zero."""

    width: int
    axes: dict[str, Floats]  # by source, (its columns, width); a source with no weight is left out
    activity: ActivitySpace | None

    def embed(self, features: Features, counts: Sparse | None) -> Floats:
        """counts: likes and reblogs, a row for each row of `features`."""

        def join(rows: slice) -> Floats:
            joined = np.zeros((rows.stop - rows.start, self.width), np.float32)
            for source, axes in self.axes.items():
                if source == TERMS:
                    joined += features.terms.times(axes, rows)
                elif source in features.dense:
                    joined += features.dense[source][rows].astype(np.float32, copy=False) @ axes
                elif source == ACTIVITY and self.activity and counts is not None:
                    joined += self.activity.encode(counts, rows) @ axes
            return unit_rows(joined)

        return fill_rows(len(features.terms), self.width, join)


@dataclass(frozen=True)
class FactorMap:
    """A ridge regression from features to MC factors, and to the log of follows or followers."""

    from_terms: Floats  # (vocabulary, rank + 1); no rows if terms have no weight
    from_embedding: Floats
    intercept: Floats

    def apply(self, terms: Sparse, embedding: Floats) -> tuple[Floats, Floats]:
        degrees = np.empty(len(embedding), np.float32)

        def factors(rows: slice) -> Floats:
            mapped = embedding[rows] @ self.from_embedding + self.intercept
            if len(self.from_terms):
                mapped += terms.times(self.from_terms, rows)
            degrees[rows] = mapped[:, -1]
            return np.ascontiguousarray(mapped[:, :-1])

        return fill_rows(len(embedding), len(self.intercept) - 1, factors), degrees


def with_constant(embedding: Floats) -> Floats:
    """Return the x or y of xᵀWHᵀy. The constant lets one side's features count where the other has none."""
    rows = np.ones((len(embedding), embedding.shape[1] + 1), np.float32)
    rows[:, :-1] = embedding
    return rows


def imc_factors(embedding: Floats, weights: Floats) -> Floats:
    """Return with_constant(embedding) @ weights, without the copy. weights: W or H."""
    factors = embedding @ weights[:-1]
    factors += weights[-1]
    return factors
