from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder
from blogroll.ranking.blogs.projection import with_constant
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.ranking.blogs.scoring import Scorer
from blogroll.ranking.eligible import Eligible, Pool
from blogroll.storage.entities import Content, Profile
from tests.ranking.planted import BLOGS, TOPICS, keys, open_to, plant, topics_for, train, with_owners, words


@pytest.fixture(scope="module")
def trained():
    snapshot = with_owners(plant(lambda topic, rng: Profile(text=words(topic, rng))))
    encoder = Encoder(fit_space(snapshot))
    return train(snapshot, encoder)[1], encoder


@pytest.fixture
def ranker(trained):
    return BlogRanker(*trained)


def about(topic, seed=0, count=12):
    return Content(Profile(text=words(topic, np.random.default_rng(seed), count)))


def test_faiss_scores_are_the_bimc_formula(trained):
    model, _ = trained
    x, Y = with_constant(model.users.embedding)[3], with_constant(model.blogs.table.embedding)
    V = model.blogs.table.V
    u = V[3]
    expected = V @ u + x @ model.W @ model.H.T @ Y.T
    found, scores = model.index.search(np.concatenate([u, x @ model.W]), 20)
    np.testing.assert_allclose(scores, expected[found], atol=1e-5)
    np.testing.assert_allclose(scores, np.sort(expected)[::-1][:20], atol=1e-5)


@settings(max_examples=40)
@given(st.integers(0, 2**31), st.integers(1, 120))
def test_any_ranking_is_eligible_distinct_and_descending(trained, seed, count):
    ranker, rng = BlogRanker(*trained), np.random.default_rng(seed)
    ranker.admit(keys(5, BLOGS), [about(1), Content()])

    def some(most):
        return np.sort(rng.permutation(BLOGS + 3)[: rng.integers(most)]).astype(np.int32)

    asker = Asker(user=int(rng.integers(-1, 600)), follows=some(90), dismissed=some(4), followers=some(4))
    eligible = Eligible(Pool.of(rng.random(BLOGS + 3) < rng.random()), np.union1d(asker.follows, some(50)))
    for ranking in (ranker.rank(asker, eligible, count), ranker.similar(7, eligible, count)):
        assert len(set(ranking.keys)) == len(ranking.keys) <= count
        assert eligible.allows(np.concatenate([ranking.keys, ranking.newcomers])).all()
        assert (np.diff([1, *ranking.scores, 0]) <= 0).all()
        named = {blog for reason in ranking.reasons(ranking.keys) for blog in reason.blogs}
        assert named <= {7, *asker.follows}
    among = some(30)
    assert sorted(ranker.rank_among(asker, among).keys) == among.tolist()


def test_follows_take_over_from_the_profile(ranker):
    asker = Asker(content=about(2))
    assert topics_for(ranker, asker) == [2] * 10
    assert topics_for(ranker, replace(asker, follows=keys(*range(5, 160, TOPICS)))).count(5) >= 8


def test_dismissals_steer_away_from_their_kind(ranker):
    asker = Asker(follows=keys(0, 1, 8, 9, 16, 17))
    for topic in (0, 1):
        dismissed = keys(*range(24 + topic, 64, TOPICS))
        assert topics_for(ranker, replace(asker, dismissed=dismissed)).count(1 - topic) >= 8


def test_dismissals_steer_the_popular_list_too(ranker):
    topic = topics_for(ranker, Asker())[0]
    asker = Asker(dismissed=keys(*range(topic, 5 * TOPICS, TOPICS)))
    ranking = ranker.rank(asker, open_to(asker), 30)
    assert topics_for(ranker, Asker(), 30).count(topic) > 1
    assert (ranking.basis, len(ranking.keys)) == ("popular", 30)
    assert topic not in ranking.keys % TOPICS


@pytest.mark.parametrize("known", [(), (14,)])
def test_blogs_that_are_not_yet_admitted_come_last_as_new(ranker, known):
    ranking = ranker.rank_among(Asker(follows=keys(6)), keys(*known, BLOGS, BLOGS + 1))
    assert ranking.keys.tolist() == [*known, BLOGS, BLOGS + 1]
    assert [reason.kind for reason in ranking.reasons(ranking.keys)] == ["similar"] * len(known) + ["new"] * 2


def test_copies_of_one_blog_take_one_place(ranker):
    copies = np.arange(BLOGS, BLOGS + 40, dtype=np.int32)
    text = about(3, count=40).profile.text
    ranker.admit(copies, [Content(Profile(text=f"{text} mirror{key}")) for key in copies])
    asker = Asker(content=Content(Profile(text=text)), wishes=Profile(text=text))
    found = ranker.rank(asker, open_to(asker, BLOGS + 40), 10).keys
    assert len(found) == 10
    assert np.isin(found, copies).sum() == 1


def test_only_relevant_arrivals_are_offered_as_newcomers(ranker):
    ranker.admit(keys(BLOGS, BLOGS + 1, BLOGS + 2), [about(0), about(4), Content()])
    asker = Asker(follows=keys(4, 12, 20))
    assert ranker.rank(asker, open_to(asker, BLOGS + 3), 10).newcomers.tolist() == [BLOGS + 1]


def test_the_latest_version_of_a_blog_counts_however_many_came_between(ranker):
    for number in range(30):
        ranker.admit(keys(BLOGS, BLOGS + 1 + number), [about(number % TOPICS, number), about(7, 99 + number)])
        like_it = ranker.similar(
            BLOGS, open_to(Asker(follows=np.arange(BLOGS, 400, dtype=np.int32)), 400), 3
        ).keys
        assert (like_it % TOPICS).tolist() == [number % TOPICS] * 3


def test_a_reason_names_what_moved_the_score(ranker):
    def reason(asker, blog=None):
        ranking = ranker.rank(asker, open_to(asker), 200)
        assert blog is None or blog in ranking.keys
        return ranking.reasons(ranking.keys[:1] if blog is None else keys(blog))[0]

    interested = Profile(tags=("#BWORD3", "unheard of"))
    assert reason(Asker()).kind == "popular"
    assert reason(Asker(content=Content(interested), wishes=interested, interests=interested.tags)).tags == (
        "bword3",
    )
    assert reason(Asker(follows=keys(6))).blogs == (6,)
    assert reason(Asker(follows=keys(6), liked=keys(1), like_counts=keys(9)), blog=1).kind == "activity"


def test_a_blog_that_owes_nothing_to_any_lead_gets_the_main_reason(trained):
    model, encoder = trained
    contrary = Scorer.fixed({"profile_terms": -50})
    ranker = BlogRanker(replace(model, scorers={"new user": contrary, "starting": contrary}), encoder)
    for follows, kind in ((keys(), "interests"), (keys(6), "similar")):
        asker = Asker(follows=follows, content=about(2))
        ranking = ranker.rank(asker, open_to(asker), BLOGS)
        assert {reason.kind for reason in ranking.reasons(ranking.keys)} == {kind}
