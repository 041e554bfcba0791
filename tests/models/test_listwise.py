import numpy as np

from blogroll.models.listwise import ListwiseConfig, fit_network, list_loss


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    inputs, labels, sizes = rng.standard_normal((9, 4)), rng.random(9), [2, 3, 4]
    weights = [rng.standard_normal(shape) for shape in (4, (4, 3), 3, 3)]
    _, slopes = list_loss(inputs, labels, sizes, weights)
    for weight, slope in zip(weights, slopes, strict=True):
        for cell in np.ndindex(weight.shape):
            losses = []
            for step in (1e-6, -2e-6):
                weight[cell] += step
                losses.append(list_loss(inputs, labels, sizes, weights)[0])
            weight[cell] += 1e-6
            assert abs((losses[0] - losses[1]) / 2e-6 - slope[cell]) < 1e-5


def test_it_learns_a_rule_that_no_linear_model_can_and_ignores_what_never_varied():
    lists = np.random.default_rng(0).standard_normal((1_200, 10, 3), np.float32)
    lists[:, :, 2] = 0
    best = (lists[:, :, 0] * lists[:, :, 1]).argmax(axis=1)
    labelled = list(zip(lists[:1_000], np.eye(10, dtype=np.float32)[best], strict=False))
    network = fit_network(labelled, ListwiseConfig(least_steps=1_000), seed=0)
    assert np.mean([network.predict(rows).argmax() for rows in lists[1_000:]] == best[1_000:]) > 0.75
    assert np.array_equal(network.predict(lists[0]), network.predict(lists[0] + np.float32([0, 0, 9])))
