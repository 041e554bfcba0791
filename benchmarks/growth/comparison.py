"""The same jobs on a site and on its tenth."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.harness import Row, ceiling
from benchmarks.product import Cost
from benchmarks.workload import Workload

WHOLE_SITE = 12  # the most that a job may grow if it must read everything
ANY_OTHER = 3


class Timing(NamedTuple):
    what: str
    seconds: float
    most_growth: float = ANY_OTHER


def compare(workload: Workload, measure: Callable[[Workload], Iterator[Timing]]) -> Iterator[Row]:
    on_tenth = list(measure(workload.tenth))
    for whole, tenth in zip(measure(workload), on_tenth, strict=True):
        yield ceiling(whole.what, whole.seconds, tenth.seconds, whole.most_growth)


def tenfold(what: str, whole: Cost, tenth: Cost) -> Iterator[Row]:
    """Compare the time and the memory of a job that reads the whole site."""
    yield ceiling(f"{what}, tenfold", whole.seconds, tenth.seconds, WHOLE_SITE)
    detail = f"{whole.gigabytes:.1f} GiB against {tenth.gigabytes:.1f} GiB"
    yield Row(f"{what} memory, tenfold", whole.gigabytes / tenth.gigabytes, WHOLE_SITE, detail, at_most=True)
