"""What every method must do, and what no split may show it."""

from dataclasses import replace

import numpy as np
import pytest

from blogroll.evaluation.blogs import methods as blog_methods
from blogroll.evaluation.blogs import published, splits
from blogroll.evaluation.blogs.marks import Marks
from blogroll.evaluation.blogs.problem import BlogProblem
from blogroll.evaluation.tags import methods as tag_methods
from blogroll.evaluation.tags.tensor import Tensor
from blogroll.ranking.tags.question import Question
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.folds import folds_of

PUBLISHED = [method for method in blog_methods.METHODS if method.name != "served"]


@pytest.fixture(scope="module")
def folds(snapshot, encoder):
    return list(splits.cross_validation(snapshot, encoder, np.ones(len(snapshot.users), bool), 3, 0))


@pytest.fixture(scope="module")
def problem(folds):
    return BlogProblem.of(folds[0], 100, 0).with_features()


@pytest.fixture(scope="module")
def tag_problem(snapshot, encoder):
    corpus = Corpus.of(snapshot, encoder)
    fold = next(folds_of(corpus, np.random.default_rng(0)))
    return tag_methods.TagProblem(replace(corpus, uses=fold.uses), Tensor.of(fold.uses, 0), fold.cases)


@pytest.mark.parametrize("method", blog_methods.METHODS, ids=lambda method: method.name)
def test_a_blog_method_scores_every_blog_for_every_case_and_beats_chance(method, problem):
    assert not method.lacks(problem)
    score = method.fit(problem)
    for questions in (problem.cases[case] for case in ("known", "new user", "new blog")):
        scores = score(questions)
        assert scores.shape == (len(questions), problem.matrices.A.shape[1])
        assert np.isfinite(scores).all()
        assert np.allclose(score(questions[-1:]), scores[-1:], atol=1e-4 * abs(scores).max())
    assert Marks.of(score, problem.cases["known"], 0).accuracy().auc.value > 0.55


@pytest.mark.parametrize("method", tag_methods.METHODS, ids=lambda method: method.name)
def test_a_tag_method_gives_full_lists_to_anyone_and_beats_chance(method, tag_problem):
    *answers, to_visitor = method.fit(tag_problem)(
        [*(case.question for case in tag_problem.cases), Question()]
    )
    for answer in (*answers, to_visitor):
        assert len(set(answer.tags)) == len(answer.tags) == tag_methods.LONGEST
        assert answer.adaptive
    found = [
        len(case.truth.intersection(answer.tags)) / len(case.truth)
        for case, answer in zip(tag_problem.cases, answers, strict=True)
    ]
    assert np.mean(found) > 1.3 * tag_methods.LONGEST / len(tag_problem.tensor.tags)


def test_folds_hide_different_follows_and_show_none_of_them(folds):
    assert sum(fold.next_follows for fold in folds).max() == 1
    for fold in folds:
        hidden = fold.next_follows + fold.first_follows + fold.new_blog_follows
        assert hidden.nnz
        assert not hidden.multiply(fold.visible.follows()).nnz


def test_ranks_are_tuned_only_on_what_the_split_shows(problem):
    rehearsal, shown = problem.rehearsal.split, problem.matrices.A
    assert rehearsal.next_follows.nnz
    assert (shown - rehearsal.next_follows - rehearsal.visible.follows()).min() == 0


def test_a_temporal_split_shows_nothing_from_the_future(snapshot, encoder):
    since = splits.latest_period(snapshot.follows)
    split = splits.temporal(snapshot, encoder, np.ones(len(snapshot.users), bool), since, 0)
    seen = split.history
    times = [
        seen.follows.time,
        seen.activity.time,
        [post.time for post in seen.posts],
        split.catalogue.last_post,
    ]
    assert np.nanmax(np.concatenate(times)) < since
    assert len(seen.follows) == np.count_nonzero(snapshot.follows.time < since)
    assert split.next_follows.nnz > 0.1 * len(snapshot.follows)


def test_a_large_site_gets_fewer_components_and_the_papers_rank(folds, problem, monkeypatch):
    monkeypatch.setattr("blogroll.evaluation.blogs.sources.COMPONENTS_BUDGET", 1)
    monkeypatch.setattr("blogroll.evaluation.blogs.problem.MOST_REHEARSED_BLOGS", 1)
    large = BlogProblem.of(folds[0], 100, 0).with_features()
    assert large.rehearsal is None
    assert large.only("terms").users.rows.shape[1] == 48 < problem.only("terms").users.rows.shape[1]
    tuned = next(method for method in blog_methods.METHODS if method.name == "imc")
    questions = large.cases["known"]
    users = np.array([question.asker.user for question in questions])
    assert np.allclose(tuned.fit(large)(questions), published.imc(large.matrices, 100)(users))


@pytest.mark.parametrize("method", PUBLISHED, ids=lambda method: method.name)
def test_features_are_made_for_just_the_methods_that_read_them(method, problem):
    def scores(posed):
        return method.fit(posed)(posed.cases["known"])

    same = np.array_equal(scores(problem), scores(problem.only("terms")))
    assert same == (method.name not in blog_methods.FEATURED)
