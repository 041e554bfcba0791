"""A real Ray cluster: a head started by the manual's own lines, and two worker nodes.

Ray asks cloud metadata addresses and reports usage, even when told not to. So the cluster has the settings
that stop both, and lives in a network namespace with nothing but loopback.
"""

import os
import re
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.outside import need
from tests.processes import set_apart

ROOT = Path(__file__).parents[1]
ADDRESS = "127.0.0.1:6379"
STORE_BYTES = 100 * 2**20

# All of Ray's processes end with the first one of the PID namespace.
NAMESPACES = ["--net", "--pid", "--mount-proc", "--kill-child"]
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which keeps Ray to loopback
}
PATIENT_START = {"RAY_raylet_start_wait_time_s": "180", "RAY_agent_register_timeout_ms": "180000"}
QUICK_HEALTH_CHECKS = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "500"}


def run_apart(module):
    """Run a module that calls `start_cluster`, and return the last line that it prints."""
    need(find_spec("ray"), "the ray extra is not installed")
    command = [*set_apart(NAMESPACES, "ip link set lo up"), sys.executable, "-m", module]
    with TemporaryDirectory() as home:  # short, since it holds Unix sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = (
            os.environ | QUIET | PATIENT_START | QUICK_HEALTH_CHECKS | {"HOME": home, "RAY_TMPDIR": home}
        )
        printed = subprocess.check_output(command, env=variables, cwd=ROOT, text=True, timeout=600)
    return printed.splitlines()[-1]


def from_the_manual(start):
    """Return the command that starts so, with this cluster's address."""
    manual = (ROOT / "docs/operations.md").read_text(encoding="utf-8")
    program, *words = (
        re.search(rf"^{start}[^#\n]*", manual, re.M)[0].replace("10.0.0.5:6379", ADDRESS).split()
    )
    return [Path(sys.executable).with_name(program), *words]


def start_cluster():
    """Return the worker nodes. They join through Python: kept to loopback, `ray start` refuses to."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this runs only inside its namespace"
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    subprocess.run(from_the_manual("ray get-auth-token"), check=True, stdout=subprocess.DEVNULL)
    subprocess.run([*from_the_manual("ray start --head"), f"--object-store-memory={STORE_BYTES}"], check=True)
    ports = {
        "node_manager_port": 0,
        "min_worker_port": 0,
        "max_worker_port": 0,
        "dashboard_agent_listen_port": None,
    }
    return [
        Node(RayParams(gcs_address=ADDRESS, num_cpus=1, object_store_memory=STORE_BYTES, **ports), head=False)
        for _ in range(2)
    ]
