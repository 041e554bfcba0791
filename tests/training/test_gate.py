import pytest

from blogroll.training.gate import below_popularity, far_below
from blogroll.training.report import Figure, Report


def reports(value, popular, questions=2_000, task="warm"):
    return {"blogs": Report([Figure(task, "recall@10", value, popular, questions)]), "tags": Report()}


@pytest.mark.parametrize(
    ("new", "refused"),
    [
        (reports(0.30, 0.10), False),
        (reports(0.05, 0.10), True),
        (reports(0.095, 0.10), False),
        (reports(0.0, 0.5, questions=2), False),
        (reports(0.0, 0.0, questions=0), False),
    ],
)
def test_only_a_clear_loss_to_popularity_is_refused(new, refused):
    assert bool(below_popularity(new)) == refused


@pytest.mark.parametrize(
    ("new", "refused"),
    [
        (reports(0.36, 0.10), False),
        (reports(0.12, 0.10), True),
        (reports(0.20, 0.05), False),  # a larger site: harder for popularity too
        (reports(0.12, 0.10, questions=5), False),
        (reports(0.12, 0.10, task="new users"), False),
    ],
)
def test_only_a_collapse_against_the_active_model_is_refused(new, refused):
    assert bool(far_below(new, reports(0.40, 0.10))) == refused
    assert far_below(new, {}) is None
