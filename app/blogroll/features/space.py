"""The feature space that a model was trained in, and the one way into it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats
from blogroll.features.projection import Projection
from blogroll.features.vocabulary import Vocabulary
from blogroll.storage.entities import Content

Side = Literal["user", "blog", "draft"]

_CHUNK_ROWS = 8_192


@dataclass(frozen=True)
class FeatureSpace:
    vocabulary: Vocabulary
    vectors: dict[str, Projection] = field(default_factory=dict)  # the site's own, by side

    def is_shared(self, block: str) -> bool:
        """Whether a user's and a blog's rows in a dense block can be compared with each other."""
        lengths = [len(projection.mean) for projection in self.vectors.values()]
        return block != "vector" or (len(lengths) == 2 and lengths[0] == lengths[1])


@dataclass(frozen=True)
class Features:
    """One row a content. In every block a row has unit length, or is zero where its source is absent."""

    terms: csr_array
    dense: dict[str, Floats]  # the same blocks for every call with one space and side


class Encoder:
    """Encodes for training and for records that arrive later. Thread-safe."""

    def __init__(self, space: FeatureSpace, media: None = None) -> None:
        self.space = space

    def encode(
        self, contents: Sequence[Content], side: Side, uploads: Mapping[str, bytes] | None = None
    ) -> Features:
        terms = self.space.vocabulary.weigh(contents)
        dense = {}
        if projection := self.space.vectors.get(side):
            dense["vector"] = np.empty((len(contents), projection.columns), np.float32)
            for start in range(0, len(contents), _CHUNK_ROWS):
                rows = slice(start, start + _CHUNK_ROWS)
                dense["vector"][rows] = projection.apply(own_vectors(contents[rows], len(projection.mean)))
        return Features(terms, dense)


def own_vectors(contents: Sequence[Content], length: int) -> Floats:
    """Return the site's vectors, with zeros for a missing one or one of another length."""
    rows = np.zeros((len(contents), length), np.float32)
    for row, content in enumerate(contents):
        vector = content.profile.vector
        if vector is not None and len(vector) == length:
            rows[row] = vector
    return rows
