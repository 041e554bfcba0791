"""Fitting the embedding and the map from features to factors, for the users or for the blogs."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys
from blogroll.features.activity import ActivitySpace
from blogroll.features.space import Features
from blogroll.models.ridge import Block, fit_ridge
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.projection import ACTIVITY, TERMS, Embedder, FactorMap
from blogroll.training.blogs.site import Site, thinned

EMBEDDING_WIDTH = 96
RIDGE_STEPS = 8
MOST_MAPPED = 150_000  # rows that a map learns from
_AXES_SAMPLE = 20_000
_EMBEDDED_TERMS = 0.2  # terms enter the map whole, so their dense form adds only smoothing


@dataclass(frozen=True)
class SideRecipe:
    weights: dict[str, float] = field(default_factory=dict)  # by feature source
    regularization: float = 2.0


@dataclass(frozen=True)
class Side:
    """The users or the blogs of a site, as the maps see them."""

    features: Features
    counts: csr_array  # likes and reblogs, by row
    activity: ActivitySpace | None
    term_axes: Floats
    degrees: Keys

    @classmethod
    def both(cls, site: Site, A: csr_array, seed: int) -> tuple["Side", "Side"]:
        counts = site.activity()
        spaces = ActivitySpace.fit(counts, seed) if counts.nnz else (None, None)
        followers = np.bincount(A.indices, minlength=A.shape[1]).astype(np.int32)
        return (
            cls(site.users, counts, spaces[0], site.term_axes, np.diff(A.indptr)),
            cls(site.blogs, counts.T.tocsr(), spaces[1], site.term_axes, followers),
        )

    def take(self, rows: Keys) -> "Side":
        return Side(
            self.features.take(rows), self.counts[rows], self.activity, self.term_axes, self.degrees[rows]
        )

    def sources(self) -> list[str]:
        present = {source: bool(rows.any()) for source, rows in self.features.dense.items()}
        present = {TERMS: len(self.features.terms.indices) > 0, **present, ACTIVITY: self.counts.nnz > 0}
        return [source for source, found in present.items() if found]

    def fit_embedder(self, weights: dict[str, float]) -> Embedder:
        """Join the weighted sources, keeping their principal components if they are too wide together."""
        sample = thinned(np.arange(len(self.degrees)), _AXES_SAMPLE)
        features, every = self.features.take(sample), slice(0, len(sample))
        blocks = {**features.dense, TERMS: features.terms.times(self.term_axes, every)}
        if self.activity:
            blocks[ACTIVITY] = self.activity.encode(Sparse.of(self.counts[sample]), every)
        weights = {source: weight for source, weight in weights.items() if weight and source in blocks}
        if not weights:
            return Embedder(0, {}, None)
        joined = np.hstack([blocks[source] * weight for source, weight in weights.items()], dtype=np.float64)
        basis = np.linalg.eigh(joined.T @ joined)[1][:, : -EMBEDDING_WIDTH - 1 : -1].astype(np.float32)
        parts = np.split(basis, np.cumsum([blocks[source].shape[1] for source in weights])[:-1])
        axes = {
            source: part * np.float32(weights[source]) for source, part in zip(weights, parts, strict=True)
        }
        if TERMS in axes:
            axes[TERMS] = self.term_axes @ axes[TERMS]
        return Embedder(basis.shape[1], axes, self.activity if ACTIVITY in axes else None)

    def embed(self, embedder: Embedder) -> Floats:
        return embedder.embed(self.features, Sparse.of(self.counts))

    def fit_map(self, embedding: Floats, factors: Floats, recipe: SideRecipe) -> FactorMap:
        """Regress the factors of those with follows or followers on their features."""
        known = thinned(np.flatnonzero(self.degrees), MOST_MAPPED)
        targets = np.column_stack([factors[known], np.log1p(self.degrees[known], dtype=np.float32)])
        intercept = targets.sum(axis=0) / np.float32(max(len(known), 1))
        term_weight = np.float32(recipe.weights.get(TERMS, 0))
        dense_weights = {**recipe.weights, TERMS: _EMBEDDED_TERMS * float(term_weight)}
        dense_weight = np.float32(np.linalg.norm(list(dense_weights.values())))
        blocks: list[Block] = [embedding[known] * dense_weight]
        if term_weight:
            blocks.append(self.features.terms.take(known).to_scipy() * term_weight)
        M = fit_ridge(blocks, targets - intercept, recipe.regularization, steps=RIDGE_STEPS)
        width = embedding.shape[1]
        return FactorMap(M[width:] * term_weight, M[:width] * dense_weight, intercept)
