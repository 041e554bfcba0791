import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from blogroll.models.als import McConfig, fit_mc
from blogroll.models.imc import ImcConfig, fit_imc
from blogroll.models.index import TieredIndex
from tests.models import dense

A = dense.random_follows(40, 30, 0.2, 0)
X, Y = dense.normal(1, 40, 6), dense.normal(2, 30, 5)
U, V = 0.3 * dense.normal(3, 40, 2), 0.3 * dense.normal(4, 30, 2)


def dense_loss(W, H, config):
    error = dense.weighted_error(A, U @ V.T + X @ W @ H.T @ Y.T, config.confidence)
    return error + config.regularization * (np.sum(W**2) + np.sum(H**2))


def test_the_fit_ends_where_the_dense_loss_has_no_slope():
    config = ImcConfig(3, 6, 0.7, alternations=40, steps=10)
    W, H = fit_imc(A, X, Y, config, (U, V))
    assert dense_loss(W, H, config) < dense_loss(0 * W, 0 * H, config) - 10
    for side in (0, 1):
        for cell in np.ndindex((W, H)[side].shape):
            slope = 0
            for sign in (1, -1):
                moved = [W.astype(np.float64), H.astype(np.float64)]
                moved[side][cell] += sign * 1e-4
                slope += sign * dense_loss(*moved, config) / 2e-4
            assert abs(slope) < 0.05


def test_without_weights_one_alternation_gives_the_closed_form():
    (left, _), (right, _) = np.linalg.qr(X), np.linalg.qr(Y)
    P, values, Qt = np.linalg.svd(left.T @ (A.toarray() - U @ V.T) @ right)
    W, H = fit_imc(A, X, Y, ImcConfig(2, 1, 1e-6, alternations=1), (U, V))
    assert_allclose(X @ W @ H.T @ Y.T, left @ P[:, :2] * values[:2] @ Qt[:2] @ right.T, atol=1e-3)


@pytest.mark.parametrize("rank", [5, 9])
def test_at_full_rank_it_is_weighted_least_squares(rank):
    roots = np.sqrt(dense.weights(A, 8)).ravel()
    Z = np.linalg.lstsq(np.kron(X, Y) * roots[:, None], (A.toarray() - U @ V.T).ravel() * roots)[0]
    W, H = fit_imc(A, X, Y, ImcConfig(rank, 8, 1e-5, alternations=3, steps=8), (U, V))
    assert_allclose(W @ H.T, Z.reshape(6, 5), atol=1e-3)


def test_a_planted_bimc_model_is_recovered():
    """Follows come from cliques that features cannot see, plus a taste that only features explain."""
    rng = np.random.default_rng(0)
    cliques = np.eye(2)[rng.integers(2, size=600)] @ np.eye(2)[rng.integers(2, size=500)].T
    X, Y = (np.eye(12, dtype=np.float32)[rng.integers(12, size=count)] for count in (600, 500))
    planted = 0.55 * cliques + 0.4 * X @ Y.T
    A = csr_array((rng.random(planted.shape) < planted).astype(np.float32))

    def error(prediction):
        return np.linalg.norm(prediction - planted) / np.linalg.norm(planted)

    U, V = fit_mc(A, McConfig(2, 1, 0.1), 0)
    W, H = fit_imc(A, X, Y, ImcConfig(12, 1, 0.1), (U, V))
    assert error(U @ V.T + X @ W @ H.T @ Y.T) < 0.11
    assert error(U @ V.T) > 0.22
    W, H = fit_imc(A, X, Y, ImcConfig(12, 1, 0.1))
    assert error(X @ W @ H.T @ Y.T) > 0.5


def test_the_index_returns_bimc_scores():
    W, H = fit_imc(A, X, Y, ImcConfig(3), (U, V))
    keys, scores = TieredIndex.build(np.hstack([V, Y @ H])).search(np.concatenate([U[7], X[7] @ W]), 10)
    expected = V @ U[7] + X[7] @ W @ H.T @ Y.T
    assert keys.tolist() == np.argsort(-expected)[:10].tolist()
    assert_allclose(scores, expected[keys], atol=1e-5)


@settings(max_examples=60, deadline=None)
@given(
    shape=st.tuples(st.integers(0, 12), st.integers(0, 12)),
    widths=st.tuples(st.integers(0, 20), st.integers(0, 20)),
    density=st.sampled_from([0, 0.1, 1]),
    size=st.sampled_from([0, 1, 100]),
)
def test_any_shape_gives_finite_factors_that_beat_zero(shape, widths, density, size):
    A = dense.random_follows(*shape, density, 0)
    X, Y = size * dense.normal(1, shape[0], widths[0]), dense.normal(2, shape[1], widths[1])
    config = ImcConfig(4, 10, 0.1)
    W, H = fit_imc(A, X, Y, config)
    assert (W.shape, H.shape) == ((widths[0], 4), (widths[1], 4))
    assert dense.weighted_error(A, X @ W @ H.T @ Y.T, config.confidence) <= 10 * A.nnz * 1.001
