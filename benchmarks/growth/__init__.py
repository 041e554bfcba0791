"""Every command and route, against itself on a tenth of the data."""

from collections.abc import Iterator

from benchmarks.growth import commands, routes
from benchmarks.harness import Row
from benchmarks.workload import Workload


def run(workload: Workload) -> Iterator[Row]:
    yield from commands.run(workload)
    yield from routes.run(workload)
