"""The feature space that a model was trained in, and the one way into it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from blogroll.arrays import Floats, Keys
from blogroll.features.media import Media, Source
from blogroll.features.projection import Projection, unit_rows
from blogroll.features.topics import Topics
from blogroll.features.vocabulary import Vocabulary
from blogroll.models.cluster import Cluster
from blogroll.models.walks import Sparse
from blogroll.storage.entities import Content

Side = Literal["user", "blog", "draft"]
Row = TypeVar("Row")

_CHUNK_ROWS = 2_048
_ENTRIES_A_CONTENT = 100  # roughly, to size shards by


@dataclass(frozen=True)
class FeatureSpace:
    vocabulary: Vocabulary
    vectors: dict[str, Projection] = field(default_factory=dict)  # of the site's own vectors, by side
    topics: tuple[Topics, Projection] | None = None
    networks: list[tuple[Source, Projection]] = field(default_factory=list)

    def networks_for(self, side: Side) -> list[tuple[Source, Projection]]:
        """Beside a picture's embedding, its class probabilities make a draft's tags slower and worse."""
        if side == "draft" and any(source.block == "pictures" for source, _ in self.networks):
            return [network for network in self.networks if network[0].block != "picture_classes"]
        return self.networks

    def is_shared(self, block: str) -> bool:
        """Whether a user's and a blog's rows in a dense block can be compared with each other."""
        lengths = [len(projection.mean) for projection in self.vectors.values()]
        return block != "vector" or (len(lengths) == 2 and lengths[0] == lengths[1])


@dataclass(frozen=True)
class Features:
    """One row a content. In every block a row has unit length, or is zero where its source is absent."""

    terms: Sparse
    dense: dict[str, Floats]  # the same blocks for every call with one space and side

    def take(self, rows: Keys) -> "Features":
        dense = {source: block[rows].astype(np.float32) for source, block in self.dense.items()}
        return Features(self.terms.take(rows), dense)


class Encoder:
    """Encodes for training and for records that arrive later. Thread-safe."""

    def __init__(self, space: FeatureSpace, media: Media | None = None) -> None:
        """Load the space's pretrained networks, if it has any, so that no request has to."""
        if space.networks and media is None:
            raise ValueError("a feature space with pretrained networks needs media")
        self.space, self._media = space, media
        for source, _ in space.networks:
            source.network()

    def encode(
        self, contents: Sequence[Content], side: Side, uploads: Mapping[str, bytes] | None = None
    ) -> Features:
        """`uploads` holds the bytes of pictures that are not in the database, by digest."""
        features = _encode_shard(self.space, contents, side, np.float32)
        return self._add_networks(features, contents, side, uploads or {}, np.float32)

    def from_memory(self) -> "Encoder":
        """Return an encoder that runs no network: what is not encoded yet counts as absent."""
        return Encoder(self.space, self._media and self._media.from_memory())

    def encode_on(self, cluster: Cluster, contents: Sequence[Content], side: Side) -> Features:
        """The same for a whole site: in shards, and with dense blocks in half precision to save memory.

        The networks' rows are still looked up here, where their cache is.
        """
        space = cluster.share(self.space)
        shards = cluster.cut(np.arange(len(contents) + 1) * _ENTRIES_A_CONTENT)
        parts = cluster.map(_encode_shard, ((space, contents[rows], side, np.float16) for rows in shards))
        return self._add_networks(_stack(parts), contents, side, {}, np.float16)

    def _add_networks(
        self,
        features: Features,
        contents: Sequence[Content],
        side: Side,
        uploads: Mapping[str, bytes],
        precision: DTypeLike,
    ) -> Features:
        for source, projection in self.space.networks_for(side):
            assert self._media
            means = partial(self._media.means, source, width=len(projection.mean), uploads=uploads)
            features.dense[source.block] = _project(projection, contents, means, precision)
        return features


def _encode_shard(
    space: FeatureSpace, contents: Sequence[Content], side: Side, precision: DTypeLike
) -> Features:
    """Fill the blocks that need nothing but the space."""
    terms = space.vocabulary.weigh(contents)
    dense = {}
    if own := space.vectors.get(side):
        dense["vector"] = _project(own, contents, partial(own_vectors, length=len(own.mean)), precision)
    if space.topics:
        topics, centring = space.topics
        dense["topics"] = _project(centring, range(len(terms)), partial(topics.histograms, terms), precision)
    return Features(terms, dense)


def _stack(parts: list[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    dense = {block: np.concatenate([part.dense[block] for part in parts]) for block in parts[0].dense}
    return Features(Sparse.stack([part.terms for part in parts]), dense)


def _project(
    projection: Projection, rows: Sequence[Row], raw: Callable[[Sequence[Row]], Floats], precision: DTypeLike
) -> Floats:
    """Work in chunks, because raw rows may be many times longer than projected ones."""
    projected = np.empty((len(rows), projection.columns), precision)
    for start in range(0, len(rows), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        projected[chunk] = projection.apply(raw(rows[chunk]))
    return projected


def own_vectors(contents: Sequence[Content], length: int) -> Floats:
    """Return the site's vectors at unit length, with zeros for a missing one or one of another length."""
    rows = np.zeros((len(contents), length), np.float32)
    for row, content in enumerate(contents):
        vector = content.profile.vector
        if vector is not None and len(vector) == length:
            rows[row] = vector
    return unit_rows(rows)
