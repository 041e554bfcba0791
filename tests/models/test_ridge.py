import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from blogroll.models.products import edge_dots, sparse_dot
from blogroll.models.ridge import fit_ridge
from blogroll.models.svd import truncated_svd
from tests.models import dense


@pytest.mark.parametrize(("rows", "terms"), [(40, 300), (300, 40), (2100, 1600), (1600, 5000)])
def test_each_solver_reaches_the_least_squares_answer(rows, terms):
    blocks = [dense.random_follows(rows, terms, 8 / terms, 0), dense.normal(1, rows, 7)]
    targets = dense.normal(2, rows, 3)
    targets[:, 2] = 0
    X = np.hstack([blocks[0].toarray(), blocks[1]]).astype(np.float64)
    exact = np.linalg.solve(X.T @ X + 4 * np.eye(terms + 7), X.T @ targets)
    M = fit_ridge(blocks, targets, 4)
    assert M.dtype == np.float32
    assert np.linalg.norm(M - exact) < 0.03 * np.linalg.norm(exact)
    assert_allclose(fit_ridge(blocks[::-1], targets, 4), np.roll(M, 7, axis=0), atol=1e-5)


@pytest.mark.parametrize(("rows", "terms", "width"), [(0, 3, 2), (4, 0, 0), (4, 0, 2), (1, 5, 0), (9, 2, 4)])
def test_empty_and_repeated_columns_are_harmless(rows, terms, width):
    blocks = [dense.random_follows(rows, terms, 0.5, 0), np.ones((rows, width), np.float32)]
    M = fit_ridge(blocks, dense.normal(1, rows, 3), 1e-9)
    assert M.shape == (terms + width, 3)
    assert np.isfinite(M).all()


@settings(max_examples=40, deadline=None)
@given(rows=st.sampled_from([0, 1, 30, 2500]), columns=st.integers(0, 20), width=st.integers(0, 50))
def test_sparse_products_match_dense_ones(rows, columns, width):
    A = dense.random_follows(rows, columns, 0.3, 0)
    A.data = dense.normal(1, A.nnz)
    U, V = dense.normal(2, rows, width), dense.normal(3, columns, width)
    assert_allclose(sparse_dot(A, V), A @ V, atol=1e-4)
    assert_allclose(edge_dots(A, U, V), (U @ V.T)[A.nonzero()], atol=1e-4)


def test_sparse_products_refuse_what_they_would_misread():
    A = dense.random_follows(4, 4, 0.5, 0)
    with pytest.raises(ValueError, match="csc"):
        sparse_dot(A.T, dense.normal(0, 4, 2))
    with pytest.raises(ValueError, match="do not fit"):
        edge_dots(A, dense.normal(0, 4, 2), dense.normal(0, 3, 2))


@pytest.mark.parametrize(("rows", "columns"), [(200, 12), (3, 40), (0, 5)])
def test_truncated_svd_matches_numpy_and_pads_with_zeros(rows, columns):
    A = dense.random_follows(rows, columns, 0.3, 0)
    U, s, V = truncated_svd(A, 6, 0)
    left, values, right = np.linalg.svd(A.toarray(), full_matrices=False)
    assert (U.shape, s.shape, V.shape) == ((rows, 6), (6,), (columns, 6))
    assert_allclose(U * s @ V.T, left[:, :6] * values[:6] @ right[:6], atol=1e-3)
