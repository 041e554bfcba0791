from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from blogroll.evaluation.blogs import published
from blogroll.evaluation.blogs.noise import noisy_features
from blogroll.evaluation.blogs.published import REGULARIZATION, Matrices
from tests.models import dense

USERS, BLOGS = 150, 120
EVERYONE = np.arange(USERS, dtype=np.int32)


@pytest.fixture(scope="module")
def data():
    """Ten cliques, so that rank 10 is a clear cut, with features that see only half of them."""
    users, blogs = np.eye(10)[np.arange(USERS) % 10], np.eye(10)[np.arange(BLOGS) % 10]
    A = np.random.default_rng(0).random((USERS, BLOGS)) < 0.02 + 0.8 * users @ blogs.T
    X, Y = (
        np.hstack([side[:, :5], 0.3 * dense.normal(1, len(side), 3)], dtype=np.float32)
        for side in (users, blogs)
    )
    return Matrices(csr_array(A.astype(np.float32)), X, Y, np.zeros(USERS, bool), np.zeros(BLOGS, bool), 0)


def low_rank(matrix, rank, shrinkage):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :rank] * (values[:rank] - shrinkage).clip(0) @ right[:rank]


def explained_by_features(matrix, data):
    return data.X @ np.linalg.pinv(data.X) @ matrix @ (data.Y @ np.linalg.pinv(data.Y)).T


def test_global_counts_followers(data):
    assert_allclose(published.popularity(data)(EVERYONE[:2]), [data.A.toarray().sum(axis=0)] * 2)


def test_svd_and_mc_are_the_best_low_rank_fits(data):
    A = data.A.toarray()
    assert_allclose(published.svd(data)(EVERYONE), low_rank(A, 10, 0), atol=1e-3)
    assert_allclose(published.mc(data)(EVERYONE), low_rank(A, 10, REGULARIZATION), atol=5e-3)


def test_imc_and_bimc_are_projections_on_the_features(data):
    A = data.A.toarray()
    completed = low_rank(A, 10, REGULARIZATION)
    assert_allclose(published.imc(data)(EVERYONE), explained_by_features(A, data), atol=0.01)
    assert_allclose(
        published.bimc(data)(EVERYONE), completed + explained_by_features(A - completed, data), atol=0.01
    )


def test_converse_bimc_completes_the_residual_of_imc(data):
    A, induced = data.A.toarray(), published.imc(data)(EVERYONE)
    best = np.linalg.norm(A - induced - low_rank(A - induced, 10, REGULARIZATION))
    assert np.linalg.norm(A - published.converse_bimc(data)(EVERYONE)) == pytest.approx(best, rel=2e-3)


def test_katz_is_the_closed_form(data):
    A, X, Y = data.A.toarray(), data.X, data.Y
    C = np.block([[X @ X.T, A], [A.T, Y @ Y.T]]).astype(np.float64)
    for damping, longest, tolerance in ((0.005, 10, 1e-6), (1e-6, 3, 1e-13)):
        exact = np.linalg.inv(np.eye(len(C)) - damping * C)[:USERS, USERS:]
        assert_allclose(published.katz(data, damping, longest)(EVERYONE), exact, atol=tolerance, rtol=1e-4)


def test_cmc_without_blog_features_is_the_low_rank_fit_of_follows_beside_features(data):
    scores = published.cmc(replace(data, Y=data.Y[:, :0]), rank=10)(EVERYONE)
    assert_allclose(
        scores, low_rank(np.hstack([data.A.toarray(), data.X]), 10, REGULARIZATION)[:, :BLOGS], atol=0.01
    )


@pytest.mark.parametrize("fit", [published.imc, published.converse_bimc, published.cmc, published.katz])
def test_features_place_a_new_user_and_a_new_blog(data, fit):
    new_users, new_blogs = EVERYONE == 0, np.arange(BLOGS) == 1
    A = csr_array(data.A.toarray() * ~new_users[:, None] * ~new_blogs)
    scores = fit(replace(data, A=A, new_users=new_users, new_blogs=new_blogs))(EVERYONE)
    assert scores[0, ::10].mean() > 2 * abs(scores[0].mean())
    assert scores[1::10, 1].mean() > 2 * abs(scores[:, 1].mean())


def test_noise_hurts_imc_and_bimc_falls_back_on_follows(data):
    A = data.A.toarray()
    clean, *_, drowned = noisy_features(data.A, 0)
    errors = [np.linalg.norm(A - low_rank(A, rank, 0)) / np.linalg.norm(A) for rank in (10, 20)]
    assert clean.imc_error == pytest.approx(errors[1], abs=0.005)
    assert drowned.imc_error > 0.85
    assert errors[1] < drowned.bimc_error < errors[0] + 0.001
