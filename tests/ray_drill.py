"""Training on a real Ray cluster, one of whose nodes is killed while it solves a shard."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from blogroll.ranking.blogs.projection import with_constant
from blogroll.ranking.model import Model
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore
from tests.processes import children
from tests.ray_nodes import from_the_manual, run_apart, start_cluster

TOLERANCE = 0.01


def train_and_lose_a_node(settings):
    """Return how far the scores are from those of the newest model, relative to their size."""
    store = ModelStore.open(settings)
    alone = store.versions()[-1]
    run_apart(__name__)
    assert store.versions()[-1] != alone
    expected, found = _scores(settings, alone), _scores(settings, store.versions()[-1])
    return max(np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(expected, found, strict=True))


def _scores(settings, version):
    """MC's scores and IMC's. Factors themselves are only defined up to a rotation."""
    with closing(Database.open(settings)) as database:
        model = ModelStore.open(settings).load(Model, version, database).blogs
    users, blogs = model.users, model.blogs.table
    return users.U @ blogs.V.T, with_constant(users.embedding) @ model.W @ blogs.YH.T


def _drill():
    raylet = start_cluster()[0].all_processes["raylet"][0].process.pid
    with subprocess.Popen(from_the_manual("blogroll train --ray"), cwd=Path.home()) as trainer:
        # A worker's title names the task that it is running.
        while not any(b"_solve_shard" in title for title in children(raylet).values()):
            with suppress(subprocess.TimeoutExpired):
                sys.exit(f"Training ended with {trainer.wait(0.005)} before the node had a shard.")
        for process in (raylet, *children(raylet)):
            os.kill(process, signal.SIGKILL)
    os._exit(trainer.returncode)  # without waiting for Ray to pack up


if __name__ == "__main__":
    _drill()
