"""The one interface behind which every compared method stands."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from time import process_time
from typing import Generic, TypeVar

from blogroll.evaluation.plan import Plan

Problem = TypeVar("Problem")
Fitted = TypeVar("Fitted")

WORK_BUDGET = 3e12  # multiplications: a few minutes on one core


@dataclass(frozen=True)
class Method(Generic[Problem, Fitted]):
    name: str
    title: str
    idea: str  # for a reader who knows neither paper
    fit: Callable[[Problem], Fitted]
    lacks: Callable[[Problem], str | None] = lambda problem: None  # why it cannot run on the data
    work: Callable[[Problem], float] = lambda problem: 0  # multiplications, where they can be too many

    def timed_fit(self, problem: Problem) -> tuple[Fitted, float]:
        """Also return the seconds of CPU time, which other programs and the number of cores do not change."""
        start = process_time()
        return self.fit(problem), process_time() - start


def wanted(
    methods: Iterable[Method[Problem, Fitted]], family: str, plan: Plan
) -> list[Method[Problem, Fitted]]:
    return [method for method in methods if not plan.methods or plan.methods & {method.name, family}]


def runnable(
    methods: Iterable[Method[Problem, Fitted]], problem: Problem, plan: Plan, skipped: dict[str, str]
) -> Iterator[Method[Problem, Fitted]]:
    """Yield the methods that suit the data, and note in `skipped` why the others do not."""
    for method in methods:
        if reason := method.lacks(problem):
            skipped[method.title] = reason
        elif method.name not in plan.methods and method.work(problem) > WORK_BUDGET:
            skipped[method.title] = (
                f"it would take many minutes on this much data; --methods {method.name} runs it anyway"
            )
        else:
            yield method
