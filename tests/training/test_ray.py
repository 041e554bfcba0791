import json
import pickle
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.sparse import csr_array

from blogroll.cli import main
from blogroll.demo.community import generate
from blogroll.models.als import McConfig, fit_mc
from blogroll.models.imc import ImcConfig, fit_imc
from blogroll.training.ray_cluster import RayCluster
from tests.api.service import free_port, load, retrain
from tests.models.dense import random_follows
from tests.ray_drill import TOLERANCE, train_and_lose_a_node
from tests.ray_nodes import run_apart


class Copying(RayCluster):
    """Ray's shards, with arguments that travel by value, and no Ray."""

    def __init__(self):
        self.shared = []

    def share(self, value):
        self.shared.append(value)
        return value

    def map(self, work, calls):
        return [work(*pickle.loads(pickle.dumps(call))) for call in calls]


def fit(A, **where):
    X, Y = (np.random.default_rng(0).random((rows, 5), np.float32) for rows in A.shape)
    U, V = fit_mc(A, McConfig(6, 10, 1), 0, **where)
    W, H = fit_imc(A, X, Y, ImcConfig(3), (U, V), **where)
    return U @ V.T, X @ W @ H.T @ Y.T


@pytest.mark.parametrize(
    "A",
    [random_follows(200, 120, 0.07, 0), csr_array(([1.0], ([1], [2])), (3, 4)), csr_array((3, 4))],
    ids=["many follows", "one", "none"],
)
def test_shards_give_the_result_of_one_machine(A):
    for sharded, whole in zip(fit(A, cluster=Copying()), fit(A), strict=True):
        np.testing.assert_allclose(sharded, whole, atol=2e-3)


def test_no_shard_has_more_than_a_part_of_the_follows():
    A, cluster = random_follows(200, 120, 0.07, 0), Copying()
    fit(A, cluster=cluster)
    shards = [value for value in cluster.shared if not isinstance(value, np.ndarray)]
    sizes = [len(vars(shard).get("follows", shard).indices) for shard in shards]
    assert sum(sizes) == 4 * A.nnz  # by user and by blog, for MC and for IMC
    assert max(sizes) < A.nnz / 4


@pytest.mark.parametrize("address", ["", "local", "auto", "head:port", "ray://head:10001", "[::1"])
def test_only_the_address_of_a_running_cluster_is_taken(settings, capsys, address):
    assert main(["train", "--ray", address]) == 1
    assert "--ray must be the address" in capsys.readouterr().err


def test_a_missing_cluster_or_extra_is_named(settings, capsys):
    assert main(["train", "--ray", f"127.0.0.1:{free_port()}"]) == 1
    assert ("No Ray cluster answers" if find_spec("ray") else "`ray` extra") in capsys.readouterr().err


def test_each_shard_reaches_one_worker_node_even_when_it_was_spilled():
    found = json.loads(run_apart("tests.ray_placement"))
    assert found["spilled"] > 0
    assert sum(found["shards by node"]) == found["shards"]
    assert max(found["share of follows by node"]) < 0.85  # half by user and half by blog make three quarters


def test_training_outlives_a_node_and_gives_the_result_of_one_machine(settings, tmp_path):
    load(tmp_path / "data", **generate(users=120, blogs=60))
    retrain(settings)
    assert train_and_lose_a_node(settings) < TOLERANCE
