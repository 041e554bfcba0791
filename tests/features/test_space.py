import numpy as np
import pytest

from blogroll.demo.community import generate
from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder
from blogroll.storage.entities import Blog, Content, Post, Profile


def with_vector(vector):
    return Profile(vector=np.asarray(vector, np.float32))


def draft(text):
    return Content(posts=(Post(text=text),))


def test_an_empty_site_encodes_to_nothing(snapshot_of):
    features = Encoder(fit_space(snapshot_of())).encode([draft("hello")], "draft")
    assert (features.terms.to_scipy().shape, features.dense) == ((1, 0), {})


def test_hidden_posts_and_blogs_feed_no_vocabulary(snapshot_of):
    blogs = [Blog(key=0), Blog(key=1, profile=Profile(text="unlisted"), discoverable=False)]
    posts = [
        Post(blog=0, text="open"),
        Post(blog=0, tags=("secret",), private=True),
        Post(blog=1, text="aside"),
    ]
    vocabulary = fit_space(snapshot_of(blogs=blogs, posts=posts)).vocabulary
    assert len(vocabulary) == len(vocabulary.of_tags(["open"]).indices) == 1


def test_long_vectors_are_shortened_and_keep_their_neighbours(snapshot_of):
    rng = np.random.default_rng(0)
    vectors = 5 + rng.normal(size=(60, 20)) @ rng.normal(size=(20, 300))
    blogs = [Blog(key=key, profile=with_vector(vector)) for key, vector in enumerate(vectors)]
    space = fit_space(snapshot_of(users=[with_vector(vectors[0])], blogs=blogs))
    rows = Encoder(space).encode([Content(blog.profile) for blog in blogs], "blog").dense["vector"]
    users = [with_vector(vectors[7] + 0.1), Profile(), with_vector([1, 2]), with_vector([3e38] * 300)]
    near, absent, wrong_length, huge = (
        Encoder(space).encode(list(map(Content, users)), "user").dense["vector"]
    )
    assert space.is_shared("vector")
    assert rows.shape == (60, 128)
    assert np.allclose(np.linalg.norm([*rows, huge], axis=1), 1)
    assert np.linalg.norm(rows.mean(axis=0)) < 0.1
    assert (rows @ near).argmax() == 7
    assert not absent.any()
    assert not wrong_length.any()


def test_vectors_of_different_lengths_are_different_spaces(snapshot_of):
    user, blog = with_vector([1, 2]), with_vector([1, 2, 3])
    space = fit_space(snapshot_of(users=[user], blogs=[Blog(key=0, profile=blog)]))
    assert not space.is_shared("vector")
    assert np.linalg.norm(Encoder(space).encode([Content(user)], "user").dense["vector"]) == pytest.approx(1)
    assert Encoder(space).encode([Content(blog)], "draft").dense == {}


def test_topics_join_texts_that_share_no_word_and_follow_the_seed(snapshot_of):
    written = generate(users=120, blogs=120)["posts"]
    posts = [Post(blog=0, text=post["text"], tags=tuple(post["tags"])) for post in written]
    snapshot = snapshot_of(blogs=[Blog(key=0)], posts=posts)
    drafts = [draft("frogs newts reeds"), draft("tadpoles lilies algae"), draft("parser lexer"), draft("zzz")]
    first, again = (
        Encoder(fit_space(snapshot, seed=3)).encode(drafts, "draft").dense["topics"] for _ in "ab"
    )
    assert first[0] @ first[1] > 0.7 > 0.3 > first[0] @ first[2]
    assert not first[3].any()
    assert np.array_equal(first, again)
