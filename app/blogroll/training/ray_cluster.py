"""Running shards on a Ray cluster.

Tasks keep no state, and their inputs belong to the trainer. So when a node dies, Ray runs its tasks again
elsewhere and nothing else is lost.
"""

import logging
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib.util import find_spec
from itertools import cycle
from urllib.parse import urlsplit

from blogroll.errors import InvalidError, UnavailableError
from blogroll.models.arrays import Offsets
from blogroll.models.cluster import Cluster, Result
from blogroll.models.threads import ENTRIES_PER_ROW, sparse_blocks

# Shards depend on the data alone, so the size of the cluster never changes a result.
_SHARD_WORK = 1_000_000  # in entries
_LEAST_SHARDS = 8
_RETRIES = 10
_CONNECT_SECONDS = 5


class RayCluster(Cluster):
    def cut(self, indptr: Offsets) -> list[slice]:
        work = int(indptr[-1]) + ENTRIES_PER_ROW * len(indptr)
        return sparse_blocks(indptr, min(_SHARD_WORK, work // _LEAST_SHARDS)) or super().cut(indptr)

    def share(self, value: object) -> object:
        import ray

        return ray.put(value)

    def map(self, work: Callable[..., Result], calls: Iterable[tuple[object, ...]]) -> list[Result]:
        import ray

        task = ray.remote(max_retries=_RETRIES)(work)
        pending = [
            task.options(scheduling_strategy=place).remote(*call)
            for call, place in zip(calls, cycle(_places()), strict=False)
        ]
        try:
            # Results arrive as read-only views of Ray's shared memory.
            return [deepcopy(ray.get(result)) for result in pending]
        except ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise UnavailableError(f"A task failed on the Ray cluster: {cause}") from error


@contextmanager
def ray_cluster(address: str) -> Iterator[Cluster]:
    """Join a running cluster, of which this machine is a node. This never starts one."""
    _check(address)
    import ray

    # Ray gives a task one core, and runs as many tasks as there are cores.
    one_thread = {"env_vars": {"NUMBA_NUM_THREADS": "1"}}
    try:
        ray.init(address, runtime_env=one_thread, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UnavailableError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield RayCluster()
    finally:
        ray.shutdown()


def _places() -> list[object]:
    """Return the worker nodes, always in the same order, as Ray's scheduler wants them named.

    A node keeps a copy of each shard that it is given. Left to place the tasks itself, Ray would hand every
    node all the follows within a few sweeps.
    """
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    nodes = sorted(node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU"))
    return [NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes] or ["DEFAULT"]


def _check(address: str) -> None:
    """Ray itself would keep trying a dead address for minutes."""
    try:
        head = urlsplit(f"//{address}")
        host, port = head.hostname, head.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InvalidError("--ray must be the address of the cluster's head, such as 10.0.0.5:6379")
    if not find_spec("ray"):
        raise InvalidError("Training on Ray needs the `ray` extra: install blogroll[ray].")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise UnavailableError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from error
