"""Whether a new model is good enough to go live by itself."""

from collections.abc import Mapping, Sequence
from math import sqrt

from blogroll.training.report import Figure, Report

# A model is far below the active one under this share of its figure, and of its lead over popularity.
FAR_BELOW = 0.7
_POPULAR_FLOOR = 0.05  # popularity often scores next to nothing, and any model would lead that by far


def below_popularity(reports: Mapping[str, Report]) -> str | None:
    """Return the objection, if the model for blogs or for tags is clearly worse than no model."""
    for part, report in reports.items():
        value, popular, questions = _pooled(report.figures)
        if _clearly_below(value, popular, questions):
            return f"for {part} it scores {value:.3f}, below popularity's {popular:.3f}"
    return None


def far_below(reports: Mapping[str, Report], active: Mapping[str, Report]) -> str | None:
    """Return the objection, if the model is far below the active one on a task that both were set.

    As a site grows its questions get harder, for popularity too, so a lower figure alone is no objection.
    """
    for part in sorted(reports.keys() & active.keys()):
        earlier = {figure.task: figure for figure in active[part].figures}
        for new in reports[part].figures:
            old = earlier.get(new.task)
            if old is None or _lead(new) > FAR_BELOW * _lead(old):
                continue
            if _clearly_below(new.value, FAR_BELOW * old.value, min(new.questions, old.questions)):
                scores = f"{new.value:.3f} on {new.task}"
                return f"for {part} it scores {scores}, far below the active model's {old.value:.3f}"
    return None


def _lead(figure: Figure) -> float:
    return figure.value / (figure.popular + _POPULAR_FLOOR)


def _pooled(figures: Sequence[Figure]) -> tuple[float, float, int]:
    questions = sum(figure.questions for figure in figures)
    value = sum(figure.value * figure.questions for figure in figures)
    popular = sum(figure.popular * figure.questions for figure in figures)
    return value / max(questions, 1), popular / max(questions, 1), questions


def _clearly_below(value: float, bar: float, questions: int) -> bool:
    """Whether the gap passes two standard errors. A score within 0..1 has a variance of at most p(1 − p)."""
    return questions > 0 and bar - value > 2 * sqrt(max(bar * (1 - bar), value * (1 - value)) / questions)
