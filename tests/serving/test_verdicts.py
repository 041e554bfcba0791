"""The split and the intervals, on simulated users."""

import numpy as np
import pytest

from blogroll.serving.verdicts import ArmResult, Verdict
from blogroll.storage.experiments import Experiment, Tally


def experiment(id="00000000", share=0.5):
    return Experiment(id, 0.0, None, share, None, None, "picks")


def arm(n, f):
    return ArmResult("arm", Tally(len(n), *map(int, (n.sum(), f.sum(), n @ n, n @ f, f @ f))))


def independent(follows, impressions):
    return arm(np.ones(impressions, int), (np.arange(impressions) < follows).astype(int))


def uneven(rng, rate):
    """Users differ widely in how much they see and how readily they follow."""
    n = 1 + rng.geometric(1 / 30, 1000)
    return arm(n, rng.binomial(n, rng.beta(10 * rate, 10 * (1 - rate), len(n))))


def test_the_split_has_the_asked_share_and_is_drawn_afresh_each_time():
    first, second = (
        np.array([each.arm_of(str(user)) == "b" for user in range(10_000)])
        for each in (experiment("00000001", 0.2), experiment("00000002"))
    )
    assert first.mean() == pytest.approx(0.2, abs=0.015)
    assert second[first].mean() == pytest.approx(0.5, abs=0.04)


def test_intervals_cover_the_truth_though_users_differ():
    rng = np.random.default_rng(0)
    verdicts = [Verdict(experiment(), uneven(rng, 0.05), uneven(rng, 0.06)) for _ in range(600)]
    assert 0.925 < np.mean([each.a.rate.low < 0.05 < each.a.rate.high for each in verdicts]) < 0.975
    assert 0.925 < np.mean([each.difference.low < 0.01 < each.difference.high for each in verdicts]) < 0.975


def test_no_follows_is_not_certainty():
    rate = independent(0, 100).rate
    assert (rate.low, rate.high) == pytest.approx((0, 1.96**2 / (100 + 1.96**2)), abs=1e-5)


@pytest.mark.parametrize(
    ("a", "b", "finding"),
    [
        ((10, 1000), (40, 1000), "B is ahead"),
        ((40, 1000), (10, 1000), "A is ahead"),
        ((10, 1000), (12, 1000), "No clear difference"),
        ((0, 1000), (29, 29), "Too little"),
        ((0, 0), (0, 0), "Too little"),
    ],
)
def test_an_arm_is_ahead_only_beyond_chance(a, b, finding):
    assert Verdict(experiment(), independent(*a), independent(*b)).summary.startswith(finding)
