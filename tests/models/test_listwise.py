import numpy as np
import pytest
from scipy.special import log_softmax

from blogroll.models.listwise import ListwiseConfig, fit_network, list_loss


def plain_loss(inputs, labels, sizes, weights):
    direct, first, bias, second = weights
    scores = inputs @ direct + np.maximum(inputs @ first + bias, 0) @ second
    return -labels @ np.concatenate([log_softmax(each) for each in np.split(scores, np.cumsum(sizes)[:-1])])


@pytest.mark.parametrize("hidden", [32, 64])
def test_the_loss_and_its_gradient_match_a_plain_network(hidden):
    rng = np.random.default_rng(0)
    inputs, labels, sizes = rng.standard_normal((9, 4), np.float32), rng.random(9, np.float32), [2, 3, 4]
    singles = [rng.standard_normal(shape, np.float32) for shape in (4, (4, hidden), hidden, hidden)]
    loss, slopes = list_loss(inputs, labels, sizes, singles)
    weights = [weight.astype(np.float64) for weight in singles]
    assert loss == pytest.approx(plain_loss(inputs, labels, sizes, weights), rel=1e-5)
    for weight, slope in zip(weights, slopes, strict=True):
        for cell in np.ndindex(weight.shape):
            losses = []
            for step in (1e-6, -2e-6):
                weight[cell] += step
                losses.append(plain_loss(inputs, labels, sizes, weights))
            weight[cell] += 1e-6
            assert abs((losses[0] - losses[1]) / 2e-6 - slope[cell]) < 1e-4


def test_it_learns_a_rule_that_no_linear_model_can_and_ignores_what_never_varied():
    lists = np.random.default_rng(0).standard_normal((1_200, 10, 3), np.float32)
    lists[:, :, 2] = 0
    best = (lists[:, :, 0] * lists[:, :, 1]).argmax(axis=1)
    labelled = list(zip(lists[:1_000], np.eye(10, dtype=np.float32)[best], strict=False))
    network = fit_network(labelled, ListwiseConfig(least_steps=1_000), seed=0)
    assert np.mean([network.predict(rows).argmax() for rows in lists[1_000:]] == best[1_000:]) > 0.75
    assert np.array_equal(network.predict(lists[0]), network.predict(lists[0] + np.float32([0, 0, 9])))
