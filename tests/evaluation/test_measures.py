import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score, roc_auc_score

from blogroll.evaluation.blogs.groups import Groups, limits_for
from blogroll.evaluation.blogs.marks import Marks
from blogroll.evaluation.estimates import Estimate, f1_terms
from blogroll.evaluation.method import WORK_BUDGET, Method, runnable
from blogroll.evaluation.plan import Plan
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.eligible import Eligible, Pool
from blogroll.training.blogs.questions import Question


def mark(scores, answers, excluded=(), groups=None):
    pool = Pool.of(np.ones(len(scores), bool))
    question = Question(
        Asker(user=0), Eligible(pool, np.array(excluded, np.int32)), np.array(answers, np.int32)
    )
    return Marks.of(lambda questions: np.array([scores], np.float32), [question], 0, groups)


@settings(max_examples=40)
@given(blogs=st.integers(20, 80), answers=st.integers(1, 15), seed=st.integers(0, 1000))
def test_measures_agree_with_scikit_learn(blogs, answers, seed):
    scores = np.random.default_rng(seed).permutation(blogs)
    right = np.arange(blogs - 2) < answers
    accuracy = mark(scores, range(answers), excluded=[blogs - 2, blogs - 1]).accuracy()
    found = right[np.argsort(-scores[:-2])].cumsum()
    assert accuracy.precision.value == pytest.approx(found[9] / 10)
    assert accuracy.recalls[:18] == pytest.approx(found[:18] / answers)
    assert accuracy.ndcg.value == pytest.approx(ndcg_score([right], [scores[:-2]], k=10))
    assert accuracy.auc.value == pytest.approx(roc_auc_score(right, scores[:-2]))
    tied = scores // 7
    assert mark(tied, range(answers)).accuracy().auc.value == pytest.approx(
        roc_auc_score([*right, 0, 0], tied)
    )


def test_ties_and_unlisted_blogs_earn_no_more_than_chance():
    assert mark(np.zeros(5000), range(10)).accuracy().recall.value < 0.2
    accuracy = mark(np.full(8, -np.inf), range(3)).accuracy()
    assert (accuracy.recall.value, accuracy.auc.value) == (0, 0.5)


def test_groups_split_at_forty_and_a_hundred():
    followers = np.r_[40, 41, 100, 101, np.zeros(30)]
    A = csr_array(np.arange(101)[:, None] < followers)
    marks = mark(np.r_[9, 9, -9, -9, np.zeros(30)], range(4), groups=Groups.of(A, (40, 100), (40, 100)))
    assert [marks.accuracy(blogs=group).recall.value for group in ("low", "medium", "high")] == [1, 0.5, 0]
    assert marks.accuracy(users="low").recall.value == 0.5
    assert marks.accuracy(users="high") is None


def test_a_small_site_is_grouped_by_thirds_of_its_follows():
    assert limits_for(np.array([30, 60, 200])) == (40, 100)
    assert limits_for(np.repeat([0, 1, 4, 12], [50, 13, 3, 1])) == (1, 4)


def test_intervals_are_students_and_asking_twice_does_not_narrow_them():
    values, askers = np.random.default_rng(0).random(30), np.arange(30)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert Estimate.of(values, askers).margin == pytest.approx((high - low) / 2)
    assert Estimate.of(np.tile(values, 2), np.tile(askers, 2)).margin == pytest.approx((high - low) / 2)
    assert Estimate.of(values[:1], askers[:1]).margin is None


def test_f1_is_that_of_the_means_and_its_interval_matches_a_bootstrap():
    rng = np.random.default_rng(0)
    hits = rng.integers(4, size=500)
    precisions, recalls = hits / 5, hits / (hits + rng.integers(1, 9, size=500))
    f1 = Estimate.of(f1_terms(precisions, recalls), np.arange(500))
    draws = [
        stats.hmean([precisions[rows].mean(), recalls[rows].mean()])
        for rows in rng.integers(500, size=(1000, 500))
    ]
    assert f1.value == pytest.approx(stats.hmean([precisions.mean(), recalls.mean()]))
    assert f1.margin == pytest.approx(1.96 * np.std(draws), rel=0.1)
    assert not f1_terms(0 * precisions, 0 * recalls).any()


def test_a_costly_method_is_skipped_unless_named():
    costly = Method("slow", "Slow", "", print, work=lambda problem: 2 * WORK_BUDGET)
    skipped = {}
    assert list(runnable([costly], None, Plan(methods=frozenset({"slow"})), skipped)) == [costly]
    assert not skipped
    assert list(runnable([costly], None, Plan(), skipped)) == []
    assert "--methods slow" in skipped["Slow"]
