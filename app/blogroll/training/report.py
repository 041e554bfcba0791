"""What a training run tells its user: progress while it works, and figures when it is done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

# Called with a short description of each step as it begins.
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Figure:
    """One validation result, beside what suggesting the most popular scores on the same questions."""

    task: str
    measure: str
    value: float
    popular: float
    questions: int


@dataclass(frozen=True)
class Report:
    figures: list[Figure] = field(default_factory=list)
    chosen: dict[str, float] = field(default_factory=dict)  # settings picked on validation data
    gains: dict[str, float] = field(default_factory=dict)  # what each feature source added
    notes: list[str] = field(default_factory=list)


def reports_of(stored: dict[str, Any]) -> dict[str, Report]:
    """Rebuild the reports that a manifest keeps as plain JSON."""
    return TypeAdapter(dict[str, Report]).validate_python(stored)


def figures_of(reports: dict[str, Report]) -> dict[str, Figure]:
    """Return the figures of all parts, each under a name such as "blogs: new users"."""
    return {
        part if figure.task == part else f"{part}: {figure.task}": figure
        for part, report in reports.items()
        for figure in report.figures
    }
