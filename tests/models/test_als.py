import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from blogroll.models.als import McConfig, fit_mc, fold_in, gram_diagonal, mc_loss
from tests.models import dense


@pytest.mark.parametrize("confidence", [1, 5, 40])
def test_reaches_the_loss_of_exact_alternation(confidence):
    A = dense.random_follows(70, 50, 0.15, 0)
    config = McConfig(5, confidence, 2, sweeps=60)
    start = dense.normal(1, 50, 5)
    ours = fit_mc(A, config, 0)
    assert mc_loss(A, *ours, config) < 1.01 * mc_loss(A, *dense.alternate(A, start, config), config)


def test_the_last_half_sweep_is_the_least_squares_answer():
    A = dense.random_follows(80, 60, 0.12, 0)
    U, V = fit_mc(A, McConfig(20, 10, 1, sweeps=20), 0)
    exact = dense.solve_rows(A.toarray().T, dense.weights(A, 10).T, U, 1)
    assert np.linalg.norm(V - exact) < 0.01 * np.linalg.norm(exact)


def test_without_weights_it_is_the_soft_thresholded_svd():
    A = dense.random_follows(30, 20, 0.3, 0)
    U, V = fit_mc(A, McConfig(3, 1, 0.5, sweeps=300), 0)
    left, values, right = np.linalg.svd(A.toarray())
    assert_allclose(U @ V.T, left[:, :3] * (values[:3] - 0.5) @ right[:3], atol=5e-3)


def test_the_loss_is_the_sum_over_all_cells():
    A, U, V = dense.random_follows(30, 20, 0.2, 0), dense.normal(1, 30, 19), dense.normal(2, 20, 19)
    expected = dense.weighted_error(A, U @ V.T, 7) + 3 * (np.sum(U**2) + np.sum(V**2))
    assert mc_loss(A, U, V, McConfig(19, 7, 3)) == pytest.approx(expected, rel=1e-5)


@settings(max_examples=60, deadline=None)
@given(
    users=st.integers(0, 25),
    blogs=st.integers(0, 25),
    density=st.sampled_from([0, 0.02, 0.3, 1]),
    rank=st.integers(1, 40),
    confidence=st.sampled_from([1, 3, 100]),
    regularization=st.sampled_from([0.01, 1, 1000]),
)
def test_any_shape_gives_finite_factors_that_beat_zero(
    users, blogs, density, rank, confidence, regularization
):
    A = dense.random_follows(users, blogs, density, 0)
    config = McConfig(rank, confidence, regularization)
    U, V = fit_mc(A, config, 0)
    assert (U.shape, V.shape, U.dtype, V.dtype) == ((users, rank), (blogs, rank), np.float32, np.float32)
    assert mc_loss(A, U, V, config) <= confidence * A.nnz * 1.01
    assert not U[A.sum(axis=1) == 0].any()
    assert not V[A.sum(axis=0) == 0].any()
    assert_allclose(V.T @ V, np.diag(gram_diagonal(V)), atol=1e-4 * (1 + gram_diagonal(V).max()))


def test_a_single_follow():
    U, V = fit_mc(csr_array(([1.0], ([1], [2])), (3, 4)), McConfig(8, 10, 1), 0)
    expected = np.zeros((3, 4))
    expected[1, 2] = 1 - 1 / 10  # minimises c(1 − s)² + 2λs
    assert_allclose(U @ V.T, expected, atol=1e-3)


def test_threads_do_not_change_the_result(monkeypatch):
    A = dense.random_follows(3000, 400, 0.04, 0)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(fit_mc(A, McConfig(8, sweeps=2), 0)[0])
    assert_array_equal(*results)


@pytest.mark.parametrize("follows", [0, 1, 7, 60])
def test_fold_in_solves_the_normal_equations(follows):
    _, V = fit_mc(dense.random_follows(150, 90, 0.1, 0), McConfig(21, 10, 1), 0)
    followed = np.arange(follows, dtype=np.int32)
    system = V.T @ V + 19 * V[followed].T @ V[followed] + 2 * np.eye(21)
    exact = np.linalg.solve(system, 20 * V[followed].sum(axis=0))
    u = fold_in(V, gram_diagonal(V), followed, 20, 2)
    assert np.linalg.norm(u - exact) <= 2e-3 * np.linalg.norm(exact)


@pytest.mark.parametrize("blog", [-1, 4])
def test_fold_in_refuses_a_blog_without_factors(blog):
    V = dense.normal(0, 4, 2)
    with pytest.raises(IndexError):
        fold_in(V, gram_diagonal(V), np.array([blog], np.int32), 10, 1)


@pytest.mark.parametrize("bad", [{"rank": 0}, {"confidence": 0.5}, {"regularization": 0}, {"sweeps": 0}])
def test_settings_are_checked(bad):
    with pytest.raises(ValueError, match="out of range"):
        McConfig(**bad)
