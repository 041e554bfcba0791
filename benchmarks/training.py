"""All of `blogroll train`, against one default fit of implicit and against itself on a tenth of the data."""

from collections.abc import Iterator

from benchmarks.harness import Row
from benchmarks.workload import Workload


def run(workload: Workload) -> Iterator[Row]:
    _ = workload.demo.training  # compiles the kernels, as happens once after an installation
    ours, theirs = workload.training, workload.peer_fit[1]
    detail = f"{ours.seconds:.0f} s against implicit's {theirs:.0f} s at rank 128"
    yield Row("train", ours.seconds / theirs, 4, detail, at_most=True)
    yield Row("train memory", ours.gigabytes / 8, 1, f"{ours.gigabytes:.1f} GB against 8 GB", at_most=True)
    if not workload.given:
        tenth = workload.tenth.training
        detail = f"{ours.seconds:.0f} s against {tenth.seconds:.0f} s"
        yield Row("train, tenfold", ours.seconds / tenth.seconds, 12, detail, at_most=True)
        detail = f"{ours.gigabytes:.1f} GB against {tenth.gigabytes:.1f} GB"
        yield Row("train memory, tenfold", ours.gigabytes / tenth.gigabytes, 12, detail, at_most=True)
