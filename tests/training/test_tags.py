"""Training the tag model: what it learns, and what it must not see."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder, Features
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.pools import LiveCatalogue
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.listing import Listing
from blogroll.ranking.tags.question import Draft, Question
from blogroll.serving.tag_authors import Names
from blogroll.serving.tags import LiveTags, TagRequest
from blogroll.storage import schema
from blogroll.storage.snapshot_reader import read_snapshot
from blogroll.training.tags import train_tags
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.fitting import fit_signals
from blogroll.training.tags.folds import folds_of
from tests.api.service import load

SUBJECTS = 12


def posts_of(blogs, each):
    """A post has its subject's tag, which its words give away, and mostly its blog's signature tag."""
    rng = np.random.default_rng(0)
    for blog in range(blogs):
        for number in range(each):
            subject = rng.integers(SUBJECTS)
            tags = [f"subject {subject}", *[f"by {blog}"] * int(rng.random() < 0.9)]
            text = " ".join(f"w{subject}x{word}" for word in rng.integers(8, size=4))
            yield {
                "id": f"{blog}-{number}",
                "blog": f"b{blog}",
                "time": 1e9 + number,
                "text": text,
                "tags": tags,
            }


@pytest.fixture
def site_of(database, tmp_path):
    def make(**tables):
        load(tmp_path / "data", **tables)
        snapshot = read_snapshot(database, True)
        return snapshot, Encoder(fit_space(snapshot))

    return make


def ask(model, count=None, **question):
    return Listing(model, Census(model.ledger), Question(**question)).suggest(count)


def test_the_ranker_learns_habit_and_text_and_knows_how_sure_it_is(site_of):
    snapshot, encoder = site_of(posts=list(posts_of(100, 8)))
    model, report = train_tags(snapshot, encoder, 0, lambda _: None)
    (figure,) = report.figures
    assert model.judge is not None
    assert figure.value > 0.45 > 4 * figure.popular  # a post has under two tags, so 0.55 is perfect

    draft = Corpus.of(snapshot, encoder).draft(0)
    (only,) = ask(model, draft=draft)
    assert (only.tag, only.reason) == (snapshot.posts[0].tags[0], "similar_posts")
    assert only.score > 0.5


def test_a_hidden_use_reaches_no_signal(site_of):
    posts = [post | {"tags": [*post["tags"], f"only {post['id']}"]} for post in posts_of(20, 5)]
    corpus = Corpus.of(*site_of(posts=posts))
    asked = []
    for fold in folds_of(corpus, np.random.default_rng(0)):
        model = fit_signals(corpus, fold.uses, 0)
        for case in fold.cases:
            (unique,) = (tag for tag in case.truth if tag.startswith("only"))
            asked.append(unique)
            (use,) = (use for use in corpus.uses if unique in use.tags)
            assert unique not in model.ledger.names
            assert use.post not in model.associations.term_posts.indices
            assert use.post not in model.factors.posts
            assert all(earlier.time < use.time for earlier in case.question.author.history)
    assert sorted(asked) == sorted(f"only {post['id']}" for post in posts)


def test_training_and_serving_see_the_same_rows(site_of, database, settings):
    snapshot, encoder = site_of(
        users=[{"id": "mira", "interests": ["Subject 3", "newts"]}],
        blogs=[{"id": f"b{blog}"} for blog in range(1, 20)]
        + [{"id": "b0", "owner": "mira", "tags": ["ponds"]}],
        posts=list(posts_of(20, 5)),
        follows=[{"user": "mira", "blog": "b7"}],
        taggings=[{"user": "mira", "post": "5-0", "tags": ["lovely"], "time": 5e8}],
    )
    corpus = Corpus.of(snapshot, encoder)
    with database.read() as connection:
        latest = connection.scalar(select(schema.posts.c.key).where(schema.posts.c.id == "0-4"))
    fold, case = next(
        (fold, case)
        for fold in folds_of(corpus, np.random.default_rng(0))
        for case in fold.cases
        if len(case.question.author.history) == 5
    )
    model = fit_signals(corpus, fold.uses, 0)
    with database.write() as connection:
        connection.execute(schema.posts.update().where(schema.posts.c.key == latest).values(tags=None))

    live = LiveTags(model, encoder, LiveCatalogue(Catalogue.of(snapshot.blogs, snapshot.posts)), settings)
    with database.read() as connection:
        served = live.listing(
            connection, TagRequest(Names("mira", "b0"), snapshot.posts[latest].text)
        ).describe()
    trained = Listing(model, Census(model.ledger), case.question).describe()
    assert len(trained[0]) > 10
    np.testing.assert_array_equal(served[0], trained[0])
    np.testing.assert_allclose(served[1], trained[1], atol=1e-4)


def test_a_picture_alone_finds_its_tag(site_of):
    corpus = Corpus.of(*site_of(posts=list(posts_of(40, 3))))
    rng = np.random.default_rng(0)
    looks = {f"subject {subject}": rng.standard_normal(32, np.float32) / 6 for subject in range(SUBJECTS)}
    pictures = np.array([looks[corpus.snapshot.posts[post].tags[0]] for post in corpus.rows])
    pictures += rng.standard_normal(pictures.shape, np.float32) / 20
    corpus = replace(corpus, features=Features(corpus.features.terms, {"pictures": pictures}))
    model = fit_signals(corpus, corpus.uses, 0)
    for tag, look in looks.items():
        (best,) = ask(model, 1, draft=Draft(dense={"pictures": look}))
        assert (best.tag, best.reason) == (tag, "pictures")


def test_the_interest_picker_covers_topics_before_it_repeats_one(site_of):
    cooks = [{"id": f"c{n}", "blog": f"c{n}", "tags": ["food", "cooking", "recipes"]} for n in range(10)]
    others = [
        {"id": f"{tag}{n}", "blog": f"{tag}{n}", "tags": [tag]} for tag in ("art", "cats") for n in range(5)
    ]
    corpus = Corpus.of(*site_of(posts=cooks + others))
    assert [each.tag for each in ask(fit_signals(corpus, corpus.uses, 0), 3)] == ["food", "art", "cats"]


def test_the_interest_picker_puts_topics_before_a_commoner_habit(site_of):
    posts = [
        {"id": f"{tag}{n}", "blog": f"{tag}{n}", "tags": [tag, f"{tag} {n % 3}", *["personal"] * (n < 6)]}
        for tag in ("art", "cats", "food")
        for n in range(12)
    ]
    corpus = Corpus.of(*site_of(posts=posts))
    assert {each.tag for each in ask(fit_signals(corpus, corpus.uses, 0), 3)} == {"art", "cats", "food"}


@pytest.mark.parametrize("count", [1, 2, 10])
@pytest.mark.parametrize("table", ["posts", "taggings"])
def test_a_few_uses_train_and_answer(site_of, table, count):
    ids = {"posts": ("id", "blog"), "taggings": ("post", "user")}[table]
    rows = [
        dict.fromkeys(ids, f"n{number}") | {"tags": ["ponds", f"t{number % 3}"]} for number in range(count)
    ]
    model, report = train_tags(*site_of(**{table: rows}), 0, lambda _: None)
    assert all(np.isfinite(figure.value) for figure in report.figures)
    assert ask(model, 1, draft=Draft("my ponds"))[0].tag == "ponds"
