"""The same jobs on a site and on its tenth."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.harness import Row, ceiling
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
