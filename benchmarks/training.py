"""All of `blogroll train`, against one fit of implicit at rank 128, and against itself on a tenth."""

from collections.abc import Iterator

from benchmarks.growth.comparison import tenfold
from benchmarks.harness import Row, ceiling, memory_ceiling
from benchmarks.workload import Workload


def run(workload: Workload) -> Iterator[Row]:
    _ = workload.demo.training  # compiles the kernels, as happens once after an installation
    ours = workload.training
    yield ceiling("train, against implicit", ours.seconds, workload.peer_fit[1], 4)
    yield memory_ceiling("train memory", ours.gigabytes, 8)
    if not workload.given:
        yield from tenfold("train", ours, workload.tenth.training)
