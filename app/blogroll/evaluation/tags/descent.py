"""Stochastic gradient ascent for CD and Tucker, compiled. The BPR steps are those that PITF takes."""

import numpy as np
from numba import njit

from blogroll.arrays import Floats, Keys
from blogroll.models.bpr import (
    MOST_POSITIVES,
    RIVALS,
    SLATE,
    Stream,
    Taggings,
    draw,
    fill_slate,
    first_rivals,
    pull_query,
    pull_tags,
    shuffle,
    step,
    weigh_slate,
)
from blogroll.models.simd import add_scaled, dot


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def descend(
    taggings: Taggings,
    U: Floats,
    V: Floats,
    T: Floats,
    core: Floats,
    all_pairs: bool,
    rates: Floats,
    core_pace: float,
    regularization: np.float32,
    stream: Stream,
) -> None:
    """Run one epoch for each rate, in place. An empty core means CD; `all_pairs` means RTF's AUC, not BPR.

    core_pace: the core's share of the rate. It moves at every step, and any other factor only now and then.
    """
    users, posts, starts, tags = taggings
    rank = U.shape[1]
    user_rivals, post_rivals = first_rivals(len(U), tags, stream), first_rivals(len(V), tags, stream)
    slate, odds, pulls = np.empty(SLATE, np.int32), np.empty(SLATE, np.float32), np.empty(SLATE, np.float32)
    vectors, mixed = np.empty((4, rank), np.float32), np.empty((rank, rank), np.float32)
    query, gradient, to_user, to_post = vectors[0], vectors[1], vectors[2], vectors[3]
    order = np.arange(len(users))
    for rate in rates:
        keep = np.float32(1) - rate * regularization
        shuffle(order, stream)
        for s in order:
            u, i, count = users[s], posts[s], min(starts[s + 1] - starts[s], MOST_POSITIVES)
            positives = tags[starts[s] : starts[s] + count]
            forward(U[u], V[i], core, mixed, query)
            tag_rate = clipped(rate, dot(query, query))
            if all_pairs:
                pull_auc(query, T, positives, gradient, keep, tag_rate)
            else:
                filled = fill_slate(slate, positives, user_rivals[u], post_rivals[i], tags, len(T), stream)
                drawn = slate[:filled]
                hardest = weigh_slate(query, T, drawn, count, odds, pulls)
                user_rivals[u, draw(stream, RIVALS)] = post_rivals[i, draw(stream, RIVALS)] = hardest
                pull_query(T, drawn, pulls, gradient)
                pull_tags(query, T, drawn, pulls, keep, tag_rate)
            core_rate = clipped(core_pace * rate, dot(U[u], U[u]) * dot(V[i], V[i]) * dot(gradient, gradient))
            backward(U[u], V[i], core, mixed, gradient, to_user, to_post, core_rate)
            step(U[u], keep, clipped(rate, dot(to_user, to_user)), to_user)
            step(V[i], keep, clipped(rate, dot(to_post, to_post)), to_post)


@njit(cache=True, nogil=True, fastmath=True)
def clipped(rate: float, squared_length: np.float32) -> np.float32:
    """Bound the length of a step. In a product of factors, one long step lengthens the next without limit."""
    return np.float32(rate / max(1, np.sqrt(squared_length)))


@njit(cache=True, nogil=True, fastmath=True)
def forward(u: Floats, v: Floats, core: Floats, mixed: Floats, query: Floats) -> None:
    """Write the query, and in `mixed` the core contracted with u."""
    if not core.size:
        for k in range(len(u)):
            query[k] = u[k] * v[k]
        return
    mixed[:] = 0
    query[:] = 0
    for a in range(len(u)):
        add_scaled(mixed.ravel(), u[a], core[a].ravel())
    for b in range(len(v)):
        add_scaled(query, v[b], mixed[b])


@njit(cache=True, nogil=True, fastmath=True)
def backward(
    u: Floats,
    v: Floats,
    core: Floats,
    mixed: Floats,
    gradient: Floats,
    to_u: Floats,
    to_v: Floats,
    rate: np.float32,
) -> None:
    """Pass the query's gradient on to u and v, and move the core along its own."""
    if not core.size:
        for k in range(len(u)):
            to_u[k], to_v[k] = gradient[k] * v[k], gradient[k] * u[k]
        return
    for b in range(len(v)):
        to_v[b] = dot(mixed[b], gradient)
        for c in range(len(gradient)):
            mixed[b, c] = v[b] * gradient[c]
    for a in range(len(u)):
        to_u[a] = dot(core[a].ravel(), mixed.ravel())
        add_scaled(core[a].ravel(), rate * u[a], mixed.ravel())


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def pull_auc(
    query: Floats, T: Floats, positives: Keys, gradient: Floats, keep: np.float32, rate: np.float32
) -> None:
    """Ascend the mean σ(positive − negative) of all pairs: move T, and write the query's gradient."""
    odds, pulls = np.empty(len(T), np.float32), np.zeros(len(T), np.float32)
    reference = dot(query, T[positives[0]])
    for t in range(len(T)):
        odds[t] = np.exp(min(max(dot(query, T[t]) - reference, np.float32(-20)), np.float32(20)))
    own = odds[positives]
    odds[positives] = 0  # a pair of two positives then has no slope
    for p in range(len(positives)):
        total = np.float32(0)
        for t in range(len(T)):
            slope = own[p] * odds[t] / (own[p] + odds[t]) ** 2
            pulls[t] -= slope
            total += slope
        pulls[positives[p]] = total
    share = np.float32(1 / max(1, len(positives) * (len(T) - len(positives))))
    gradient[:] = 0
    for t in range(len(T)):
        add_scaled(gradient, share * pulls[t], T[t])
        step(T[t], np.float32(1) if odds[t] else keep, rate * share * pulls[t], query)
