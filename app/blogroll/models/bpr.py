"""Bayesian personalised ranking of tags, for any model whose score is ⟨query, tag vector⟩.

A step ranks all tags of one tagging above a shared slate of negatives, so p × m pairs cost p + m inner
products. Uniformly drawn negatives are soon ranked right and teach nothing, so each user and each post
remembers its rivals, the negatives that lately scored highest, and meets them again.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.models.arrays import Floats, Keys, Offsets
from blogroll.models.simd import add_scaled, dot

RIVALS = 2  # remembered by each user and by each post
DRAWS = 4  # fresh negatives a step: half uniform, half by popularity
MOST_POSITIVES = 32  # of one tagging
SLATE = MOST_POSITIVES + 2 * RIVALS + DRAWS
LONGEST_MOVE = np.float32(2)
NEGLIGIBLE = 1e-2  # a tag pulled less than this is not worth a write to memory

Stream = NDArray[np.uint64]  # (1,) the state of a random number generator


class Taggings(NamedTuple):
    """Tagging s is the distinct tags `tags[starts[s]:starts[s + 1]]` that `users[s]` put on `posts[s]`."""

    users: Keys
    posts: Keys
    starts: Offsets
    tags: Keys


@njit(cache=True, nogil=True, inline="always")
def draw(stream: Stream, below: int) -> int:
    """Return a uniform integer in [0, below), from the high bits of Knuth's MMIX generator."""
    stream[0] = stream[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((stream[0] >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def shuffle(order: Offsets, stream: Stream) -> None:
    for last in range(len(order) - 1, 0, -1):
        other = draw(stream, last + 1)
        order[last], order[other] = order[other], order[last]


@njit(cache=True, nogil=True)
def first_rivals(rows: int, used: Keys, stream: Stream) -> Keys:
    rivals = np.empty((rows, RIVALS), np.int32)
    for row in range(rows):
        for k in range(RIVALS):
            rivals[row, k] = used[draw(stream, len(used))]
    return rivals


@njit(cache=True, nogil=True, inline="always")
def _add(slate: Keys, size: int, tag: int) -> int:
    fresh = True
    for k in range(size):
        fresh &= slate[k] != tag
    slate[size] = tag
    return size + fresh


@njit(cache=True, nogil=True, inline="always")
def fill_slate(
    slate: Keys, positives: Keys, user_rivals: Keys, post_rivals: Keys, used: Keys, tags: int, stream: Stream
) -> int:
    """Write the positives and then distinct negatives into `slate`, and return how many tags it holds.

    used: tags, each as often as it should be drawn. tags: how many there are.
    """
    size = len(positives)
    for k in range(size):
        slate[k] = positives[k]
    for k in range(RIVALS):
        size = _add(slate, size, user_rivals[k])
        size = _add(slate, size, post_rivals[k])
    for _ in range(DRAWS // 2):
        size = _add(slate, size, draw(stream, tags))
        size = _add(slate, size, used[draw(stream, len(used))])
    return size


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def weigh_slate(query: Floats, T: Floats, slate: Keys, positives: int, odds: Floats, pulls: Floats) -> int:
    """Write ∂/∂score of Σ ln σ(positive − negative) into `pulls`, and return the hardest negative.

    The pairs of a positive are scaled to pull it by at most 1, which keeps many hard negatives stable.
    """
    hardest = len(slate) - 1
    for k in range(len(slate)):
        odds[k] = dot(query, T[slate[k]])
    reference = odds[0]
    for k in range(len(slate)):
        odds[k] = np.exp(min(max(odds[k] - reference, np.float32(-30)), np.float32(30)))
        pulls[k] = 0
    for n in range(positives, len(slate)):
        hardest = n if odds[n] > odds[hardest] else hardest
    for p in range(positives):
        total = np.float32(0)
        for n in range(positives, len(slate)):
            total += odds[n] / (odds[n] + odds[p])
        scale = np.float32(1) / max(total, np.float32(1))
        pulls[p] = scale * total
        for n in range(positives, len(slate)):
            pulls[n] -= scale * odds[n] / (odds[n] + odds[p])
    return slate[hardest]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def damp(query: Floats, pulls: Floats, rate: np.float32) -> None:
    """Shorten a step that would move a score by more than LONGEST_MOVE. Long vectors would else diverge."""
    strongest = np.float32(0)
    for k in range(len(pulls)):
        strongest = max(strongest, abs(pulls[k]))
    move = rate * strongest * dot(query, query)
    if move > LONGEST_MOVE:
        for k in range(len(pulls)):
            pulls[k] *= LONGEST_MOVE / move


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def pull_query(T: Floats, slate: Keys, pulls: Floats, gradient: Floats) -> None:
    """Write the gradient with respect to the query."""
    gradient[:] = 0
    for k in range(len(slate)):
        if abs(pulls[k]) > NEGLIGIBLE:
            add_scaled(gradient, pulls[k], T[slate[k]])


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def pull_tags(
    query: Floats, T: Floats, slate: Keys, pulls: Floats, keep: np.float32, rate: np.float32
) -> None:
    """Move the slate's tag vectors along their gradients. keep: the share that weight decay leaves."""
    for k in range(len(slate)):
        if abs(pulls[k]) > NEGLIGIBLE:
            step(T[slate[k]], keep, rate * pulls[k], query)


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def step(vector: Floats, keep: np.float32, rate: np.float32, direction: Floats) -> None:
    for k in range(len(vector)):
        vector[k] = keep * vector[k] + rate * direction[k]
