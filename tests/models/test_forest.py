import subprocess
import sys

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose

from blogroll.models.boosting import Examples, ForestConfig, fit_forest
from tests.models import dense


def examples(seed, count=2000):
    rows = dense.normal(seed, count, 6)
    rows[:, 1] = rows[:, 1].round()
    rows[:, 2] = rows[:, 2].clip(0)
    labels = rows[:, 0] + rows[:, 1] * rows[:, 2] + dense.normal(seed + 100, count) > 1
    return Examples(rows, labels, np.full(count // 20, 20))


def fit(config, **options):
    given = examples(0)
    return fit_forest(given.rows, given.labels, given.group_sizes, config, 0, **options)


@pytest.mark.parametrize(
    "config",
    [
        ForestConfig(trees=20),
        ForestConfig("binary", trees=8, leaves=256, depth=-1, leaf_rows=1, bins=255, regularization=0),
        ForestConfig("binary", trees=3, leaf_rows=5000),  # no split is possible
    ],
)
def test_scores_equal_lightgbm_even_on_the_thresholds(config):
    forest = fit(config)
    on_cuts = np.nan_to_num(forest.cuts.T, posinf=0)
    rows = np.vstack([examples(1, 300).rows, on_cuts, np.nextafter(on_cuts, 9)])
    rows[abs(rows) < 1e-30] = 0  # as LightGBM reads them
    expected = lightgbm.Booster(model_str=forest.text).predict(rows, raw_score=True)
    assert_allclose(forest.predict(rows), expected, atol=1e-6)
    assert forest.predict(rows[:0]).shape == (0,)


def test_fitting_is_repeatable_quiet_and_stops_early(capfd):
    config = ForestConfig(trees=500, learning_rate=0.3, patience=5)
    first, second = (fit(config, validation=examples(1)) for _ in range(2))
    assert first.text == second.text
    assert len(first.starts) < 100
    assert capfd.readouterr() == ("", "")


def test_a_monotone_feature_never_lowers_the_score():
    forest = fit(ForestConfig("binary", trees=30), monotone=[1, 0, 0, 0, 0, 0])
    rows = np.zeros((200, 6), np.float32)
    rows[:, 0] = np.linspace(-3, 3, 200)
    steps = np.diff(forest.predict(rows))
    assert steps.min() >= 0
    assert steps.sum() > 1


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="6 features"):
        fit(ForestConfig(trees=1)).predict(dense.normal(0, 3, 5))


def test_scoring_does_not_load_lightgbm():
    check = "import sys, blogroll.models.forest; sys.exit('lightgbm' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
