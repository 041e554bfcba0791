"""PITF and its BPR step, against a plain numpy twin, finite differences and a planted model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_expit

from blogroll.models import bpr
from blogroll.models.bpr import Taggings
from blogroll.models.pitf import Pitf, PitfConfig, fit_pitf


def taggings_of(rows):
    users, posts, tags = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, tags)])
    return Taggings(np.int32(users), np.int32(posts), starts, np.concatenate(tags).astype(np.int32))


def planted(seed=0, users=60, posts=60, count=1500):
    """Each user has one of tags 0-5 and each post one of tags 6-11, and a tagging is the two together."""
    pairs = np.random.default_rng(seed).permutation(users * posts)
    rows = [(u, i, [u % 6, 6 + i % 6]) for u, i in zip(*np.divmod(pairs, posts), strict=True)]
    return rows[:count], rows[count : count + 200]


def best_two(model, user, post):
    return set(np.argsort(-model.tags @ np.concatenate([user, post]))[:2])


def plain_pulls(scores, positives):
    errors = expit(scores[None, positives:] - scores[:positives, None])
    errors /= np.maximum(errors.sum(axis=1, keepdims=True), 1)
    return np.concatenate([errors.sum(axis=1), -errors.sum(axis=0)])


def plain_fit(taggings, start, config, seed):
    """The same descent in numpy. It shares only the sampler, so that both meet the same negatives."""
    U, V, T = (np.array(factors, np.float64) for factors in (start.users, start.posts, start.tags))
    stream, slate = np.array([seed], np.uint64), np.empty(bpr.SLATE, np.int32)
    user_rivals, post_rivals = (bpr.first_rivals(len(rows), start.used, stream) for rows in (U, V))
    order = np.arange(len(taggings.users))
    for epoch in range(config.epochs):
        rate = config.rate * (1 - epoch / config.epochs)
        keep = 1 - rate * config.regularization
        bpr.shuffle(order, stream)
        for s in order:
            u, i, right = (
                taggings.users[s],
                taggings.posts[s],
                taggings.tags[slice(*taggings.starts[s : s + 2])],
            )
            tags = slate[
                : bpr.fill_slate(slate, right, user_rivals[u], post_rivals[i], start.used, len(T), stream)
            ]
            query = np.concatenate([U[u], V[i]])
            scores = T[tags] @ query
            hardest = tags[len(right) + scores[len(right) :].argmax()]
            user_rivals[u, bpr.draw(stream, bpr.RIVALS)] = post_rivals[i, bpr.draw(stream, bpr.RIVALS)] = (
                hardest
            )
            pulls = plain_pulls(scores, len(right))
            pulls /= max(1, rate * np.abs(pulls).max() * (query @ query) / bpr.LONGEST_MOVE)
            tags, pulls = tags[np.abs(pulls) > bpr.NEGLIGIBLE], pulls[np.abs(pulls) > bpr.NEGLIGIBLE]
            U[u], V[i] = np.split(keep * query + rate * pulls @ T[tags], 2)
            T[tags] = keep * T[tags] + rate * np.outer(pulls, query)
    return U, V, T


def test_the_kernel_agrees_with_its_plain_twin():
    taggings, shape = taggings_of(planted(users=12, posts=12, count=60)[0]), (12, 12, 15)
    config = PitfConfig(rank=8, epochs=3, rate=0.3, deviation=0.7)
    start = fit_pitf(taggings, shape, PitfConfig(rank=8, epochs=1, rate=1e-30, deviation=0.7), seed=3)
    fitted = fit_pitf(taggings, shape, config, seed=3)
    expected = plain_fit(taggings, start, config, seed=3)
    assert np.abs(fitted.tags - start.tags).max() > 0.3
    for found, wanted in zip((fitted.users, fitted.posts, fitted.tags), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_a_step_follows_the_gradient_of_the_bpr_criterion():
    rng = np.random.default_rng(0)
    query, T = np.ones(6, np.float32), 0.1 * rng.standard_normal((7, 6), np.float32)
    T[[4, 1]] += 0.25  # the positives lead, so that no pull is capped
    slate, odds, pulls = np.int32([4, 1, 0, 6, 3]), np.empty(5, np.float32), np.empty(5, np.float32)

    def criterion(point):
        scores = point[6:].reshape(7, 6)[slate] @ point[:6]
        return log_expit(scores[:2, None] - scores[None, 2:]).sum()

    point = np.concatenate([query, T.ravel()], dtype=np.float64)
    numeric = [
        (criterion(point + step) - criterion(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))
    ]

    gradient, moved = np.empty(6, np.float32), T.copy()
    bpr.weigh_slate(query, T, slate, 2, odds, pulls)
    bpr.pull_query(T, slate, pulls, gradient)
    bpr.pull_tags(query, moved, slate, pulls, np.float32(1), np.float32(1))
    np.testing.assert_allclose(np.concatenate([gradient, (moved - T).ravel()]), numeric, atol=1e-5)


@given(st.sets(st.integers(0, 39), min_size=1, max_size=bpr.MOST_POSITIVES), st.integers(0, 2**63))
def test_a_slate_holds_no_tag_twice(positives, seed):
    slate, positives, rivals = np.empty(bpr.SLATE, np.int32), np.int32(sorted(positives)), np.int32([3, 3])
    size = bpr.fill_slate(slate, positives, rivals, rivals, np.int32([3, 5]), 40, np.array([seed], np.uint64))
    assert list(slate[: len(positives)]) == list(positives)
    assert len(set(slate[:size])) == size
    assert set(slate[:size]) <= set(range(40))


@pytest.fixture(scope="module")
def fitted() -> Pitf:
    return fit_pitf(taggings_of(planted()[0]), (60, 60, 30), PitfConfig(rank=16), seed=0)


def test_a_planted_model_is_recovered_on_unseen_pairs(fitted):
    assert all(best_two(fitted, fitted.users[u], fitted.posts[i]) == set(tags) for u, i, tags in planted()[1])


def test_a_new_user_and_a_new_post_are_folded_in_without_moving_anything_else(fitted):
    before, starts = fitted.tags.copy(), np.array([0, 2, 4, 6])
    user = fitted.fold_in("user", starts, np.int32([4, 6, 4, 7, 4, 8]), fitted.posts[:3])
    post = fitted.fold_in("post", starts, np.int32([0, 11, 1, 11, 2, 11]), fitted.users[:3])
    assert best_two(fitted, user, post) == {4, 11}
    assert np.array_equal(fitted.tags, before)


def test_the_seed_decides_the_factors(fitted):
    again, other = (fit_pitf(taggings_of(planted()[0]), (60, 60, 30), fitted.config, seed) for seed in (0, 1))
    assert np.array_equal(again.tags, fitted.tags)
    assert not np.array_equal(other.tags, fitted.tags)


def test_long_taggings_at_a_high_rate_do_not_diverge():
    rng = np.random.default_rng(0)
    rows = [(rng.integers(3), rng.integers(40), rng.permutation(80)[:40]) for _ in range(300)]
    model = fit_pitf(
        taggings_of(rows), (3, 40, 80), PitfConfig(rank=16, rate=0.5, regularization=0.001), seed=0
    )
    assert np.abs(model.tags).max() < 100


@pytest.mark.parametrize("tags", [[], [0], [0, 1]])
def test_taggings_that_leave_nothing_to_rank_give_finite_factors(tags):
    model = fit_pitf(taggings_of([(0, 0, tags)]), (1, 1, 2), PitfConfig(rank=4), seed=0)
    assert all(np.isfinite(factors).all() for factors in (model.users, model.posts, model.tags))


def test_a_config_refuses_values_out_of_range():
    with pytest.raises(ValueError, match="out of range"):
        PitfConfig(rank=0)
