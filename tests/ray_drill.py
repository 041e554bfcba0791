"""Training on a real Ray cluster of three nodes, one of which is killed while it solves a shard.

Ray asks cloud metadata addresses and reports usage, even when told not to. So the cluster has the settings
that stop both, and lives in a network namespace with nothing but loopback.
"""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from blogroll.ranking.blogs.projection import with_constant
from blogroll.ranking.model import Model
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore
from tests.outside import need
from tests.processes import children, set_apart

# All of Ray's processes end with the first one of the PID namespace.
NAMESPACES = ["--net", "--pid", "--mount-proc", "--kill-child"]
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
PATIENT_START = {"RAY_raylet_start_wait_time_s": "180", "RAY_agent_register_timeout_ms": "180000"}
QUICK_HEALTH_CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
TOLERANCE = 0.01


def train_and_lose_a_node(settings):
    """Return how far the scores are from those of the newest model, relative to their size."""
    need(find_spec("ray"), "the ray extra is not installed")
    prefix = set_apart(NAMESPACES, "ip link set lo up")
    store = ModelStore.open(settings)
    alone = store.versions()[-1]
    with TemporaryDirectory() as home:  # short, since it holds Unix sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = os.environ | QUIET | PATIENT_START | {"HOME": home, "RAY_TMPDIR": home}
        command = [*prefix, sys.executable, "-m", __name__]
        subprocess.run(command, env=variables, cwd=Path(__file__).parents[1], check=True, timeout=600)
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
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this runs only inside its namespace"
    from ray.cluster_utils import Cluster

    cluster, memory = Cluster(), 100 * 2**20
    cluster.add_node(
        num_cpus=0, object_store_memory=memory, include_dashboard=False, _system_config=QUICK_HEALTH_CHECKS
    )
    nodes = [cluster.add_node(num_cpus=1, object_store_memory=memory) for _ in range(2)]
    raylet = nodes[0].all_processes["raylet"][0].process.pid
    command = [Path(sys.executable).with_name("blogroll"), "train", "--ray", cluster.address]
    with subprocess.Popen(command, cwd=Path.home()) as trainer:
        # A worker's title names the task that it is running.
        while not any(b"_solve_shard" in title for title in children(raylet).values()):
            with suppress(subprocess.TimeoutExpired):
                sys.exit(f"Training ended with {trainer.wait(0.005)} before the node had a shard.")
        for process in (raylet, *children(raylet)):
            os.kill(process, signal.SIGKILL)
    os._exit(trainer.returncode)  # without waiting for Ray to pack up


if __name__ == "__main__":
    _drill()
