import numpy as np
import pytest
from numpy.testing import assert_allclose

from blogroll.arrays import NO_KEY
from blogroll.evaluation.tags import descent, factorisations, graph
from blogroll.evaluation.tags.tensor import Tensor
from blogroll.storage.uses import Use
from tests.models import dense


def tensor_of(taggings):
    return Tensor.of(
        [Use(post, 0, tags, tags, user, user, True, False, False) for user, post, tags in taggings], 0
    )


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    pairs = [(user, post) for user in range(7) for post in range(6) if rng.random() < 0.7]
    tensor = tensor_of((*pair, tuple(map(str, rng.choice(8, rng.integers(1, 4), False)))) for pair in pairs)
    cube = np.zeros(tensor.shape)
    cube[tensor.triples()] = 1
    return tensor, cube


def test_hosvd_projects_on_the_bases_of_the_unfoldings(small):
    tensor, cube = small
    bases = [np.linalg.svd(np.moveaxis(cube, n, 0).reshape(cube.shape[n], -1))[0][:, :3] for n in range(3)]
    expected = np.einsum("abc,ua,ib,tc->uit", cube, *(basis @ basis.T for basis in bases))
    users, posts = tensor.taggings[:2]
    assert_allclose(factorisations.hosvd(tensor, 3)(users, posts), expected[users, posts], atol=1e-4)


def test_pagerank_and_folkrank_are_the_fixed_points(small):
    tensor, cube = small
    users, posts, tags = cube.shape
    edges = np.zeros((users + posts + tags,) * 2)
    edges[:users, users:-tags], edges[:users, -tags:], edges[users:-tags, -tags:] = (
        cube.sum(n) for n in (2, 1, 0)
    )
    edges += edges.T

    def fixed_point(preference):
        system = np.eye(len(edges)) - 0.7 * edges / edges.sum(axis=0)
        return np.linalg.solve(system, 0.3 * preference / preference.sum())[-tags:]

    usual, preferred = np.ones(len(edges)), np.ones(len(edges))
    preferred[[2, users + 3]] += users, posts
    asked = np.array([2], np.int32), np.array([3], np.int32)
    assert_allclose(graph.pagerank(tensor)(*asked)[0], fixed_point(preferred), atol=1e-6)
    assert_allclose(graph.folkrank(tensor)(*asked)[0], fixed_point(preferred) - fixed_point(usual), atol=1e-6)


@pytest.mark.parametrize(
    "fit", [factorisations.pitf, factorisations.cd, factorisations.tucker, factorisations.rtf]
)
def test_a_planted_model_is_recovered(fit):
    """Everyone gives a post one tag of their own kind and one of its kind."""
    pairs = [(user, post) for user in range(24) for post in range(30)]
    hidden = set(pairs[::7])
    tensor = tensor_of((u, i, (f"user {u % 6}", f"post {i % 5}")) for u, i in pairs if (u, i) not in hidden)
    scores, names = fit(tensor), np.array(list(tensor.tags))
    right = [
        set(names[np.argsort(-scores([tensor.users[u]], [tensor.posts[i]])[0])[:2]])
        == {f"user {u % 6}", f"post {i % 5}"}
        for u, i in hidden
    ]
    assert np.mean(right) > 0.9
    assert np.isfinite(scores([NO_KEY], [NO_KEY])).all()


def differences(function, point):
    point, slopes = point.astype(np.float64), np.zeros(point.shape)
    for cell in np.ndindex(point.shape):
        nudge = np.zeros(point.shape)
        nudge[cell] = 1e-5
        slopes[cell] = (function(point + nudge) - function(point - nudge)) / 2e-5
    return slopes


def test_the_gradients_of_rtf_match_finite_differences():
    u, v, T, core = (0.7 * dense.normal(n, *shape) for n, shape in enumerate([(3,), (3,), (6, 3), (3, 3, 3)]))

    def auc(u, v, T, core):
        scores = np.einsum("abc,a,b,tc->t", core, u, v, T)
        return np.mean(1 / (1 + np.exp(scores[2:] - scores[:2, None])))

    (query, gradient, to_u, to_v), mixed = np.empty((4, 3), np.float32), np.empty((3, 3), np.float32)
    moved_T, moved_core, one = T.copy(), core.copy(), np.float32(1)
    descent.forward(u, v, core, mixed, query)
    descent.pull_auc(query, moved_T, np.array([0, 1], np.int32), gradient, one, one)
    descent.backward(u, v, moved_core, mixed, gradient, to_u, to_v, one)
    assert_allclose(to_u, differences(lambda u: auc(u, v, T, core), u), atol=1e-5)
    assert_allclose(to_v, differences(lambda v: auc(u, v, T, core), v), atol=1e-5)
    assert_allclose(moved_T - T, differences(lambda T: auc(u, v, T, core), T), atol=1e-5)
    assert_allclose(moved_core - core, differences(lambda core: auc(u, v, T, core), core), atol=1e-5)
