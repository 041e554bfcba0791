"""What every benchmark reports, and its clock."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter


class UnsuitableError(Exception):
    """The workload lacks what this benchmark needs, so it is passed over."""


@dataclass(frozen=True)
class Row:
    what: str
    ratio: float
    target: float
    detail: str  # the two measurements behind the ratio
    at_most: bool = False  # the target is a ceiling, not a floor

    @property
    def met(self) -> bool:
        return self.ratio <= self.target if self.at_most else self.ratio >= self.target

    def __str__(self) -> str:
        bound = f"at {'most' if self.at_most else 'least'} {self.target:g}x"
        return (
            f"{'ok' if self.met else 'SHORT':5}  {self.what:32} {self.ratio:6.2f}x  {bound:13}  {self.detail}"
        )


def ceiling(what: str, ours: float, theirs: float, target: float) -> Row:
    """Compare two times in seconds, of which ours may be `target` times theirs."""
    scale, unit = (1, "s") if max(ours, theirs) >= 1 else (1000, "ms")
    detail = f"{ours * scale:.2f} {unit} against {theirs * scale:.2f} {unit}"
    return Row(what, ours / theirs, target, detail, at_most=True)


def memory_ceiling(what: str, gigabytes: float, most: float) -> Row:
    return Row(what, gigabytes / most, 1, f"{gigabytes:.2f} GiB against {most} GiB", at_most=True)


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start
