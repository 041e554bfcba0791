"""Pairwise interaction tensor factorisation, trained by BPR (Rendle and Schmidt-Thieme, WSDM 2010).

Tag t scores ⟨u, tᵁ⟩ + ⟨i, tᴵ⟩ for user u and post i, which is the inner product of [u, i] with [tᵁ, tᴵ].
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numba import njit

from blogroll.models.arrays import Floats, Keys, Offsets
from blogroll.models.bpr import (
    MOST_POSITIVES,
    RIVALS,
    SLATE,
    Stream,
    Taggings,
    damp,
    draw,
    fill_slate,
    first_rivals,
    pull_query,
    pull_tags,
    shuffle,
    step,
    weigh_slate,
)

SAMPLED_TAGS = 8192


@dataclass(frozen=True)
class PitfConfig:
    rank: int = 64
    epochs: int = 16
    rate: float = 0.1  # at the start; it falls linearly
    regularization: float = 0.04
    deviation: float = 0.05

    def __post_init__(self) -> None:
        if min(self.rank, self.epochs, self.rate, self.deviation) <= 0 or self.regularization < 0:
            raise ValueError(f"out of range: {self}")


@dataclass(frozen=True)
class Pitf:
    users: Floats  # (users, rank)
    posts: Floats  # (posts, rank)
    tags: Floats  # (tags, 2 rank): [tᵁ, tᴵ]
    used: Keys  # a sample of the tags as they were used, to draw negatives from
    config: PitfConfig

    def fold_in(self, side: Literal["user", "post"], starts: Offsets, tags: Keys, others: Floats) -> Floats:
        """Return the factors of one new user or post from its taggings, with all else held fixed.

        others: (taggings, rank) the factors of each tagging's post, or of its user.
        """
        own = np.zeros((1, self.config.rank), np.float32)
        same, each = np.zeros(len(others), np.int32), np.arange(len(others), dtype=np.int32)
        taggings = (
            Taggings(same, each, starts, tags) if side == "user" else Taggings(each, same, starts, tags)
        )
        U, V = (own, others) if side == "user" else (others, own)
        _fit(
            taggings,
            Pitf(U, V, self.tags, self.used, self.config),
            (side == "user", side == "post", False),
            0,
        )
        return own[0]


def fit_pitf(taggings: Taggings, shape: tuple[int, int, int], config: PitfConfig, seed: int) -> Pitf:
    """Fit the factors of (users, posts, tags) = `shape`."""
    rng = np.random.default_rng(seed)
    U, V, T = (
        np.float32(config.deviation) * rng.standard_normal((rows, ranks * config.rank), np.float32)
        for rows, ranks in zip(shape, (1, 1, 2), strict=True)
    )
    model = Pitf(U, V, T, rng.permutation(taggings.tags)[:SAMPLED_TAGS].copy(), config)
    _fit(taggings, model, (True, True, True), seed)
    return model


def _fit(taggings: Taggings, model: Pitf, moves: tuple[bool, bool, bool], seed: int) -> None:
    if len(model.used):
        config = model.config
        rates = np.arange(config.epochs, 0, -1, dtype=np.float32) * np.float32(config.rate / config.epochs)
        factors, stream = (model.users, model.posts, model.tags), np.array([seed], np.uint64)
        _descend(taggings, factors, moves, model.used, rates, np.float32(config.regularization), stream)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _descend(
    taggings: Taggings,
    factors: tuple[Floats, Floats, Floats],
    moves: tuple[bool, bool, bool],
    used: Keys,
    rates: Floats,
    regularization: np.float32,
    stream: Stream,
) -> None:
    """Run one epoch for each rate, changing in place those factors that `moves` marks."""
    users, posts, starts, tags = taggings
    U, V, T = factors
    rank = U.shape[1]
    user_rivals, post_rivals = first_rivals(len(U), used, stream), first_rivals(len(V), used, stream)
    slate, odds, pulls = np.empty(SLATE, np.int32), np.empty(SLATE, np.float32), np.empty(SLATE, np.float32)
    query, gradient = np.empty(2 * rank, np.float32), np.empty(2 * rank, np.float32)
    order = np.arange(len(users))
    for rate in rates:
        keep = np.float32(1) - rate * regularization
        shuffle(order, stream)
        for s in order:
            u, i, count = users[s], posts[s], min(starts[s + 1] - starts[s], MOST_POSITIVES)
            if not count:
                continue
            positives = tags[starts[s] : starts[s] + count]
            drawn = slate[
                : fill_slate(slate, positives, user_rivals[u], post_rivals[i], used, len(T), stream)
            ]
            for k in range(rank):
                query[k], query[rank + k] = U[u, k], V[i, k]
            hardest = weigh_slate(query, T, drawn, count, odds, pulls)
            user_rivals[u, draw(stream, RIVALS)] = post_rivals[i, draw(stream, RIVALS)] = hardest
            damp(query, pulls[: len(drawn)], rate)
            pull_query(T, drawn, pulls, gradient)
            if moves[0]:
                step(U[u], keep, rate, gradient[:rank])
            if moves[1]:
                step(V[i], keep, rate, gradient[rank:])
            if moves[2]:
                pull_tags(query, T, drawn, pulls, keep, rate)
