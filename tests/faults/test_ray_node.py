"""Training outlives a Ray node."""

from tests.ray_drill import TOLERANCE, train_and_lose_a_node


def test_ray_node_killed(trained, report):
    difference = train_and_lose_a_node(trained)
    report({"nodes killed": 1, "relative difference of scores": float(f"{difference:.1g}")})
    assert difference < TOLERANCE
