"""Which follows reach which node of a real Ray cluster, while the trainer's store overflows onto disk."""

import json
import os

import numpy as np

from blogroll.models.als import McConfig, fit_mc
from blogroll.training.ray_cluster import RayCluster, ray_cluster
from tests.models.dense import random_follows
from tests.ray_nodes import ADDRESS, STORE_BYTES, start_cluster


class Watched(RayCluster):
    """Asks Ray, after every half-sweep, where it has copies of each shard."""

    def __init__(self):
        self.sides = []  # the runs of users, then those of blogs
        self.follows = {}  # by shard
        self.holders = {}
        self.spilled = set()
        self.ballast = []

    def cut(self, indptr):
        runs = super().cut(indptr)
        self.sides.append(iter(runs))
        return runs

    def share(self, value):
        shared = super().share(value)
        if not isinstance(value, np.ndarray):
            run = next(self.sides[-1])
            ends = (
                np.arange(run.start, run.stop).repeat(np.diff(value.indptr)).tolist(),
                value.indices.tolist(),
            )
            self.follows[shared] = set(zip(*(ends if len(self.sides) == 1 else ends[::-1]), strict=True))
        return shared

    def map(self, work, calls):
        from ray.experimental import get_object_locations

        self.ballast = self.ballast or [self.share(np.zeros(STORE_BYTES // 4, np.uint8)) for _ in range(6)]
        results = super().map(work, calls)
        for shard, place in get_object_locations(list(self.follows)).items():
            self.holders.setdefault(shard, set()).update(place["node_ids"])
            if place["did_spill"]:
                self.spilled.add(shard)
        return results


def _measure():
    nodes = {node.node_id for node in start_cluster()}
    A, cluster = random_follows(400, 300, 0.05, 0), Watched()
    with ray_cluster(ADDRESS):
        fit_mc(A, McConfig(6, 10, 1), 0, cluster=cluster)
    held = [
        [edges for shard, edges in cluster.follows.items() if node in cluster.holders[shard]]
        for node in nodes
    ]
    found = {
        "shards": len(cluster.follows),
        "spilled": len(cluster.spilled),
        "shards by node": [len(shards) for shards in held],
        "share of follows by node": [len(set().union(*shards)) / A.nnz for shards in held],
    }
    print(json.dumps(found), flush=True)
    os._exit(0)  # without waiting for Ray to pack up


if __name__ == "__main__":
    _measure()
