"""Each source of features, by itself, lets a new user and a new blog be matched."""

from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from blogroll.ranking.blogs.question import Asker
from blogroll.storage.entities import Content, Profile
from tests.api.service import ids, load, retrain, serving
from tests.features.test_media import need, picture
from tests.ranking.planted import BLOGS, TOPICS, USERS, keys, plant, topics_for, train, words

DESCRIBERS = {
    "text": lambda topic, rng: Profile(text=f"<p>{words(topic, rng)}</p>"),
    "japanese": lambda topic, rng: Profile(
        text="".join(chr(0x5000 + 8 * topic + n) for n in rng.integers(6, size=20))
    ),
    "attributes": lambda topic, rng: Profile(attributes=tuple(words(topic, rng).split())),
    "vector": lambda topic, rng: Profile(vector=(np.eye(20)[topic] + rng.normal(0, 0.15, 20)).astype("f4")),
}
NEW_BLOGS = np.arange(BLOGS, BLOGS + TOPICS, dtype=np.int32)


def assert_new_blogs_are_matched(ranker):
    for topic in range(TOPICS):
        asker = Asker(follows=keys(*range(topic, 5 * TOPICS, TOPICS)))
        assert ranker.rank_among(asker, NEW_BLOGS).keys[0] == BLOGS + topic


@pytest.mark.parametrize("source", DESCRIBERS)
def test_a_profile_alone(source):
    describe, rng = DESCRIBERS[source], np.random.default_rng(1)
    ranker, _, report = train(plant(describe))
    for topic in range(TOPICS):
        assert topics_for(ranker, Asker(content=Content(describe(topic, rng)))) == [topic] * 10
    ranker.admit(NEW_BLOGS, [Content(describe(topic, rng)) for topic in range(TOPICS)])
    assert_new_blogs_are_matched(ranker)
    assert max(report.gains.values()) > 0.1


def test_activity_alone():
    ranker, model, _ = train(plant(liking=True))
    assert set(model.user_embedder.axes) == set(model.blog_embedder.axes) == {"activity"}
    for topic in range(TOPICS):
        liked = keys(topic, topic + TOPICS)
        asker = Asker(user=USERS, liked=liked, like_counts=keys(1, 2), content=Content())
        assert topics_for(ranker, asker) == [topic] * 10
    admirers = csr_array(np.hstack([np.eye(TOPICS)] * 3 + [np.zeros((TOPICS, USERS))]))
    ranker.admit(NEW_BLOGS, [Content()] * TOPICS, admirers)
    assert_new_blogs_are_matched(ranker)


def test_pictures_alone(settings, tmp_path):
    need("pictures")
    looks = {"stripes": ["navy", "blue", "teal", "slateblue"], "dots": ["red", "darkred", "salmon", "tomato"]}
    files = {
        (shape, colour): picture(shape, colour) for shape, colours in looks.items() for colour in colours
    }
    posts, follows = [], []
    for shape, colours in looks.items():
        for number in range(12):
            name, file = f"{shape}-{number}", f"{shape}-{colours[number % 3]}.png"
            posts.append({"id": name, "blog": name, "images": [file]})
            follows += [{"user": name, "blog": f"{shape}-{(number + step) % 12}"} for step in (1, 2, 3)]
    folder = tmp_path / "data"
    folder.mkdir()
    for (shape, colour), file in files.items():
        (folder / f"{shape}-{colour}.png").write_bytes(file)
    load(folder, posts=posts, follows=follows)
    retrain(settings)
    with serving(settings) as site:
        for shape, colours in looks.items():
            site.store("blogs", f"new-{shape}", owner=f"new-{shape}")
            upload = b64encode(files[shape, colours[3]]).decode()
            site.store("posts", f"new-{shape}", blog=f"new-{shape}", images=[upload])
        for shape in looks:
            first, second = site.recommend(f"{shape}-0", among=["new-dots", "new-stripes"])["blogs"]
            assert (first["id"], first["score"] > second["score"]) == (f"new-{shape}", True)
            assert all(shape in blog for blog in ids(site.recommend(f"new-{shape}", k=5)))


def test_an_interest_finds_its_blogs_though_no_user_had_a_profile():
    snapshot = plant(DESCRIBERS["text"])
    ranker, _, _ = train(replace(snapshot, users=[Profile()] * USERS))
    assert topics_for(ranker, Asker(content=Content(Profile(tags=("cword7", "cword9")))), 5) == [2] * 5


def test_features_that_say_nothing_cost_known_users_nothing():
    def noise(topic, rng):
        return DESCRIBERS["text"](rng.integers(TOPICS), rng)

    snapshot = plant(noise)
    ranker, follows = train(snapshot)[0], snapshot.follows
    for user in range(40):
        asker = Asker(user=user, follows=np.sort(follows.blog[follows.user == user]))
        assert topics_for(ranker, asker) == [user % TOPICS] * 10
