"""Any small site, however lopsided, trains to a model that answers."""

import numpy as np
import pytest

from blogroll import limits
from blogroll.arrays import NO_KEY
from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.eligible import Eligible, Pool
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.listing import Listing
from blogroll.ranking.tags.question import Draft, Question
from blogroll.storage.entities import Blog, Content, Post, Profile, Tagging
from blogroll.storage.snapshot import Activity, Edges, Snapshot
from blogroll.training.tags import train_tags
from tests.ranking.planted import train

WORDS = ["pond", "frog", "wool", "rye", "池", "#", "old maps"]


def odd_site(rng):
    """Each trait holds of none, some or all of the records."""
    users, blogs, posts = rng.choice([0, 1, 2, 40]), rng.choice([1, 2, 30]), rng.choice([0, 1, 40])
    hidden, private, worded, owned, timed, with_vector = rng.choice([0, 0.5, 1], 6)

    def words():
        return tuple(rng.choice(WORDS, 2).tolist()) if rng.random() < worded else ()

    def profile():
        vector = np.float32(rng.choice([0, 1, 1e30], 3)) if rng.random() < with_vector else None
        return Profile(text=" ".join(words()), tags=words(), vector=vector)

    def time():
        return rng.choice([0, 1e9, 2e9]) if rng.random() < timed else np.nan

    def blog(key):
        shown, owner = rng.random() >= hidden, key if key < users and rng.random() < owned else NO_KEY
        return Blog(
            key=key,
            profile=profile(),
            owner=owner,
            primary=owner == key,
            discoverable=shown,
            suggestible=shown,
        )

    def edges(shares=(0, 0.1, 1)):
        user, blog = np.int32(np.nonzero(rng.random((users, blogs)) < rng.choice(shares)))
        return Edges(user, blog, np.array([time() for _ in user], float))

    def post(key):
        text, shut = " ".join(words()), rng.random() < private
        return Post(key=key, blog=key % blogs, time=time(), text=text, tags=words(), private=shut)

    liked = edges()
    of_posts, counts = np.where(liked.blog < posts, liked.blog, NO_KEY), np.int32([1, limits.COUNT])
    reblog = rng.random(len(liked)) < 0.5
    return Snapshot(
        database="site",
        change=1,
        users=[profile() for _ in range(users)],
        blogs=[blog(key) for key in range(blogs)],
        posts=[post(key) for key in range(posts)],
        follows=edges((0, 0.1, 0.3, 1)),
        avoided=edges((0, 0, 1)),
        activity=Activity(
            liked.user, liked.blog, liked.time, of_posts, reblog, rng.choice(counts, len(liked))
        ),
        taggings=[Tagging(user=key, post=key, tags=words(), time=time()) for key in range(min(users, posts))],
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_it_trains_and_answers(seed):
    rng = np.random.default_rng(seed)
    snapshot = odd_site(rng)
    encoder, blogs = Encoder(fit_space(snapshot)), len(snapshot.blogs)
    ranker = train(snapshot, encoder)[0]
    content = Content(Profile(text="frog pond"))
    ranker.admit(np.int32([blogs]), [content])

    def some():
        return np.flatnonzero(rng.random(blogs + 2) < rng.choice([0, 0.3, 1])).astype(np.int32)

    for user in (NO_KEY, 0, 1, 99):
        follows, own = some(), content if rng.random() < 0.5 else None
        asker = Asker(user=user, follows=follows, dismissed=some(), followers=some(), content=own)
        eligible = Eligible(Pool.of(np.isin(np.arange(blogs + 2), some())), follows)
        for ranking in (
            ranker.rank(asker, eligible, 10),
            ranker.rank_among(asker, some()),
            ranker.similar(int(rng.integers(blogs + 2)), eligible, 10),
        ):
            assert ((ranking.scores >= 0) & (ranking.scores <= 1)).all()
            assert len(ranking.reasons(ranking.keys)) == len(ranking.keys)
    assert np.isfinite(ranker.audience(blogs, 5)[1]).all()

    if model := train_tags(snapshot, encoder, 0, lambda step: None)[0]:
        question = Question(post=0, draft=Draft.of("frog pond", encoder.encode([content], "draft")))
        assert all(0 <= each.score <= 1 for each in Listing(model, Census(model.ledger), question).suggest(5))
