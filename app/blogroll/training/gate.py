"""Whether a new model is good enough to go live by itself."""

from collections.abc import Mapping, Sequence
from math import sqrt

from blogroll.training.report import Figure, Report

# A model is far below the active one under this share of its figure, and of its lead over popularity.
FAR_BELOW = 0.7


def below_popularity(reports: Mapping[str, Report]) -> str | None:
    """Return the objection, if the model for blogs or for tags is clearly worse than no model."""
    for part, report in reports.items():
        value, popular, questions = _pooled(report.figures)
        if _clearly_below(value, popular, questions):
            return f"for {part} it scores {value:.3f}, below popularity's {popular:.3f}"
    return None


def far_below(reports: Mapping[str, Report], active: Mapping[str, Report]) -> str | None:
    """Return the objection, if the model is far below the active one on the tasks that both were set.

    As a site grows its questions get harder, for popularity too, so a lower figure alone is no objection.
    """
    for part in sorted(reports.keys() & active.keys()):
        earlier = {figure.task: figure for figure in active[part].figures}
        figures = [figure for figure in reports[part].figures if figure.task in earlier]
        value, popular, questions = _pooled(figures)
        old_value, old_popular, old_questions = _pooled([earlier[figure.task] for figure in figures])
        lost_lead = value * old_popular <= FAR_BELOW * old_value * popular
        if lost_lead and _clearly_below(value, FAR_BELOW * old_value, min(questions, old_questions)):
            return f"for {part} it scores {value:.3f}, far below the active model's {old_value:.3f}"
    return None


def _pooled(figures: Sequence[Figure]) -> tuple[float, float, int]:
    questions = sum(figure.questions for figure in figures)
    value = sum(figure.value * figure.questions for figure in figures)
    popular = sum(figure.popular * figure.questions for figure in figures)
    return value / max(questions, 1), popular / max(questions, 1), questions


def _clearly_below(value: float, bar: float, questions: int) -> bool:
    """Whether the gap passes two standard errors. A score within 0..1 has a variance of at most p(1 − p)."""
    return questions > 0 and bar - value > 2 * sqrt(max(bar * (1 - bar), value * (1 - value)) / questions)
