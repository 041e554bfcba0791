"""All of `blogroll evaluate`, against itself on a tenth of the data."""

from collections.abc import Iterator

from benchmarks.growth.comparison import WHOLE_SITE, Timing, compare
from benchmarks.harness import Row
from benchmarks.workload import Workload


def run(workload: Workload) -> Iterator[Row]:
    return compare(workload, _measure)


def _measure(workload: Workload) -> Iterator[Timing]:
    cost = workload.imported.run("evaluate", "--report", workload.scratch / "report.html")
    yield Timing("evaluate", cost.seconds, WHOLE_SITE)
