"""Fitting a feature space to a site. Only training imports this."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from blogroll.features.projection import Projection
from blogroll.features.space import FeatureSpace, own_vectors
from blogroll.features.vocabulary import Vocabulary
from blogroll.storage.contents import public_posts
from blogroll.storage.entities import Content
from blogroll.storage.snapshot import Snapshot

_SAMPLE_ROWS = 20_000


def fit_space(snapshot: Snapshot, seed: int = 0) -> FeatureSpace:
    """Fit to what anyone may see: profiles, and the public posts of discoverable blogs."""
    rng = np.random.default_rng(seed)
    users = [Content(profile) for profile in snapshot.users]
    blogs = [Content(blog.profile) for blog in snapshot.blogs if blog.discoverable]
    posts = [Content(posts=(post,)) for post in public_posts(snapshot)]
    return FeatureSpace(
        Vocabulary.fit(users + blogs + posts), _fit_vectors({"user": users, "blog": blogs}, rng)
    )


def _sample(contents: Sequence[Content], rng: np.random.Generator) -> list[Content]:
    return [contents[row] for row in rng.permutation(len(contents))[:_SAMPLE_ROWS]]


def _fit_vectors(sides: dict[str, list[Content]], rng: np.random.Generator) -> dict[str, Projection]:
    """Users and blogs whose vectors are equally long are taken to share one space."""
    lengths = {}
    by_length: dict[int, list[Content]] = {}
    for side, contents in sides.items():
        sizes = [0 if content.profile.vector is None else len(content.profile.vector) for content in contents]
        for length, _ in Counter(filter(None, sizes)).most_common(1):
            lengths[side] = length
            by_length.setdefault(length, []).extend(
                content for content, size in zip(contents, sizes, strict=True) if size == length
            )
    fitted = {
        length: Projection.fit(own_vectors(_sample(contents, rng), length))
        for length, contents in by_length.items()
    }
    return {side: fitted[length] for side, length in lengths.items()}
