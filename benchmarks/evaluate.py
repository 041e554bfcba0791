"""All of `blogroll evaluate`, against itself on a tenth of the data."""

from collections.abc import Iterator

from benchmarks.growth.comparison import tenfold
from benchmarks.harness import Row
from benchmarks.workload import Workload


def run(workload: Workload) -> Iterator[Row]:
    tenth, whole = (
        each.imported.run("evaluate", "--report", each.scratch / "report.html")
        for each in (workload.tenth, workload)
    )
    yield from tenfold("evaluate", whole, tenth)
