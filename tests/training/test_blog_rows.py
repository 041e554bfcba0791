"""The rows that rankers learn from: free of hidden follows, and the same as in serving."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from blogroll import limits
from blogroll.demo import community
from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder
from blogroll.models.als import McConfig
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.model import Model
from blogroll.storage.entities import Post, Profile
from blogroll.storage.model_store import ModelStore
from blogroll.storage.snapshot import Activity, Edges
from blogroll.storage.snapshot_reader import read_snapshot
from blogroll.training.blogs.fitting import Recipe, fit_model
from blogroll.training.blogs.questions import Askers, arrivals_of, pose
from blogroll.training.blogs.quiz import DEPTH, Quiz
from blogroll.training.blogs.search import climb
from blogroll.training.blogs.sides import SideRecipe
from blogroll.training.blogs.site import Site
from blogroll.training.blogs.split import conceal, hide
from tests.api.service import load, retrain, serving
from tests.ranking.planted import BLOGS, USERS, edges, plant, with_owners, words

EVERYONE = np.ones(USERS, bool)
ALL_SOURCES = SideRecipe({"terms": 1.0, "topics": 1.0, "activity": 1.0})


def site_of(snapshot):
    return Site.of(snapshot, Catalogue.of(snapshot.blogs, snapshot.posts), Encoder(fit_space(snapshot)))


def rows_when_the_hidden_follows_are_of(targets):
    """Users 0 to 39 each follow a target, like its post, and are followed back. The follow is hidden."""
    rng = np.random.default_rng(0)
    snapshot = with_owners(plant(lambda topic, rng: Profile(text=words(topic, rng))))
    posts = [Post(key=key, blog=key, text=words(key % 8, rng), time=0) for key in range(BLOGS)]
    users, old = np.arange(40, dtype=np.int32), snapshot.follows
    follows = Edges(
        np.concatenate([users, targets, old.user]),
        np.concatenate([targets, users, old.blog]),
        np.concatenate([np.full(40, 10.0), np.full(40, 12.0), np.zeros(len(old))]),
    )
    early = edges(rng)
    liked, times = np.concatenate([targets, early.blog]), np.append(np.full(40, 11.0), np.zeros(len(early)))
    ones = np.ones(len(liked), np.int32)
    activity = Activity(np.concatenate([users, early.user]), liked, times, liked, ones == 0, ones)
    site = site_of(replace(snapshot, posts=posts, follows=follows, activity=activity))
    new_users, new_blogs = np.arange(USERS) >= 440, np.arange(BLOGS) >= 300
    hidden, place = np.arange(len(follows)) < 40, np.ones(len(follows), np.int32)
    split = conceal(site, hidden, new_users, new_blogs, EVERYONE, place)

    ranker = BlogRanker(
        fit_model(split.visible, Recipe(McConfig(8), ALL_SOURCES, ALL_SOURCES), 0), site.encoder
    )
    ranker.admit(*arrivals_of(split))
    questions = pose(split, np.random.default_rng(0))
    assert len(questions["known"]) == 40
    every_blog = np.arange(BLOGS, dtype=np.int32)
    return [
        ranker.examine(each.asker, every_blog).rows for asked in questions.values() for each in asked[:40]
    ]


def test_no_hidden_follow_reaches_a_signal():
    one, other = (
        rows_when_the_hidden_follows_are_of(np.arange(40, dtype=np.int32) + shift) for shift in (41, 203)
    )
    np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("seed", range(3))
def test_a_split_hides_the_latest_follows_and_all_of_a_newcomer(seed):
    rng, snapshot = np.random.default_rng(seed), with_owners(plant(liking=True))
    follows = replace(snapshot.follows, time=rng.random(len(snapshot.follows)))
    askable = rng.random(USERS) < 0.5
    split = hide(site_of(replace(snapshot, follows=follows)), askable, rng)
    shown = split.visible.snapshot
    for kept in (shown.follows, shown.activity):
        assert not split.new_users[kept.user].any() and not split.new_blogs[kept.blog].any()
    for answers in (split.next_follows, split.first_follows, split.new_blog_follows):
        assert answers.nnz and askable[answers.nonzero()[0]].all()
    for user, blog in zip(*split.next_follows.nonzero(), strict=True):
        (time,) = follows.time[(follows.user == user) & (follows.blog == blog)]
        assert (shown.follows.time[shown.follows.user == user] < time).all()


def test_where_every_follow_is_mutual_both_directions_are_hidden():
    snapshot = with_owners(plant())
    old = snapshot.follows.where(snapshot.follows.user < BLOGS)
    users, blogs = np.unique([np.append(old.user, old.blog), np.append(old.blog, old.user)], axis=1)
    site = site_of(replace(snapshot, follows=Edges(users, blogs, np.full(len(users), np.nan))))
    split = hide(site, EVERYONE, np.random.default_rng(0))
    users, blogs = split.next_follows.nonzero()
    assert len(users) and not split.visible.follows()[blogs, users].any()


def test_the_ranker_sees_the_same_rows_in_training_and_in_serving(settings, database, tmp_path, monkeypatch):
    load(tmp_path / "data", **community.generate(users=120, blogs=80))
    version, snapshot = retrain(settings), read_snapshot(database, shared_ids=True)
    model = ModelStore.open(settings).load(Model, version, database)
    encoder, every_blog = Encoder(model.features), np.arange(80, dtype=np.int32)
    askers = Askers(snapshot, model.catalogue)
    training = BlogRanker(model.blogs, encoder)

    served, rank = [], BlogRanker.rank

    def watched(ranker, asker, eligible, count):
        served.append((asker, ranker.examine(asker, every_blog).rows))
        return rank(ranker, asker, eligible, count)

    with serving(settings) as service:
        monkeypatch.setattr(BlogRanker, "rank", watched)
        for user in ("user-1", "user-2", "user-50"):
            service.recommend(user)
            # A write and its undoing make the service encode the user afresh, from the database.
            bio = service.get(f"/users/{user}").json()["bio"]
            service.change("users", user, bio="something else")
            service.change("users", user, bio=bio)
            service.recommend(user)
    assert [asker.content is None for asker, _ in served] == [True, False] * 3
    for asker, rows in served:
        np.testing.assert_allclose(
            rows, training.examine(askers.describe(asker.user), every_blog).rows, atol=2e-4
        )


def test_the_largest_counts_stay_the_largest():
    snapshot = plant(liking=True)
    activity = replace(snapshot.activity, count=snapshot.activity.count * limits.COUNT)
    asker = Askers(replace(snapshot, activity=activity), Catalogue.of(snapshot.blogs)).describe(0)
    assert set(asker.like_counts) == {limits.COUNT}


@pytest.mark.parametrize("blogs", [3, 200])
def test_a_quiz_scores_each_answer_by_its_place_and_ties_count_against_it(blogs):
    rng = np.random.default_rng(0)
    scores, answers = rng.integers(40, size=(9, blogs)).astype(np.float32), rng.random((9, blogs)) < 0.3
    answers[:, 0] = True
    closed = (rng.random(answers.shape) < 0.2) & ~answers
    quiz = Quiz.of(csr_array(answers), np.arange(blogs, dtype=np.int32), csr_array(closed))
    places = (np.where(closed, -1, scores)[:, None] >= scores[:, :, None]).sum(axis=2).clip(1)
    gains = (answers * (places <= DEPTH) / np.log2(places + 1)).sum(axis=1) / answers.sum(axis=1)
    assert quiz.score(scores, np.eye(blogs, dtype=np.float32)) == pytest.approx(gains.mean())


def test_the_search_finds_a_peak_within_its_bounds_and_budget():
    tried = []

    def score(values):
        tried.append(values)
        return 100 - np.log2(values["a"] / 16) ** 2 - np.log2(values["b"] / 0.01) ** 2

    moves, bounds = [{"a": 2.0}, {"b": 2.0}], {"a": (1, 99), "b": (0.25, 4)}
    assert climb(score, {"a": 2, "b": 1}, moves, bounds, trials=30, questions=10_000) == {"a": 16, "b": 0.25}
    tried.clear()
    assert climb(score, {"a": 2, "b": 1}, moves, bounds, trials=3, questions=10_000) == {"a": 8, "b": 1}
    assert len(tried) == 3
