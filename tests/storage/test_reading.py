from math import isnan
from random import Random

import numpy as np
import pytest

from blogroll.arrays import NO_KEY
from blogroll.storage import contents
from blogroll.storage.changes import BlogFacts, read_changed_blogs, read_changed_posts
from blogroll.storage.live_contents import read_blog_contents, read_user_contents
from blogroll.storage.reading import read_blogs, read_site
from blogroll.storage.records import delete_record
from blogroll.storage.snapshot_reader import read_snapshot


def texts(content):
    return [post.text for post in content.posts]


def test_an_empty_site_has_an_empty_snapshot(database):
    snapshot = read_snapshot(database, shared_ids=True)
    assert (snapshot.users, snapshot.blogs, snapshot.posts, snapshot.taggings) == ([], [], [], [])
    assert len(snapshot.follows) == len(snapshot.avoided) == len(snapshot.activity) == 0


@pytest.mark.parametrize(
    ("shared_ids", "owners", "primary"),
    [
        (True, [0, 0, 1, 1, 2, 2, NO_KEY], [False, False, False, True, False, False, False]),
        (False, [NO_KEY, 0, 1, 1, 2, 2, NO_KEY], [False, True, False, True, False, False, False]),
    ],
)
def test_owners_and_primary_blogs(database, site, shared_ids, owners, primary):
    for user in ("ana", "bo", "cy"):
        site.put("users", user)
    site.put("blogs", "ana")
    site.put("blogs", "ana-side", owner="ana")
    site.put("blogs", "bo-side", owner="bo")
    site.put("blogs", "bo-main", owner="bo", primary=True)
    site.put("blogs", "bo", owner="cy")
    site.put("blogs", "cy-other", owner="cy")
    site.put("blogs", "nobody's")
    blogs = read_snapshot(database, shared_ids).blogs
    assert [blog.owner for blog in blogs] == owners
    assert [blog.primary for blog in blogs] == primary
    assert [blog.owner_is_explicit for blog in blogs] == [False, True, True, True, True, True, False]


def test_content_holds_only_what_anyone_may_see(database, site):
    site.put("users", "ana")
    site.put("blogs", "main", owner="ana", primary=True)
    site.put("blogs", "side", owner="ana")
    site.put("blogs", "hidden", owner="ana", discoverable=False)
    site.put("blogs", "other")
    for time, (name, blog) in enumerate(
        [("own", "main"), ("aside", "side"), ("unlisted", "hidden"), ("liked", "other"), ("shared", "other")]
    ):
        site.put("posts", name, blog=blog, text=name, time=1.7e9 + time)
    site.put("posts", "secret", blog="main", text="secret", private=True, time=1.71e9)
    site.send(
        {"kind": "like", "user": "ana", "post": "liked", "time": 1.7e9 + 10},
        {"kind": "reblog", "user": "ana", "post": "shared", "time": 1.7e9 + 11},
        {"kind": "reblog", "user": "ana", "post": "secret"},
    )
    snapshot = read_snapshot(database, shared_ids=True)
    assert texts(contents.user_contents(snapshot)[0]) == ["aside", "own", "shared", "liked"]
    by_blog = [texts(content) for content in contents.blog_contents(snapshot)]
    assert by_blog == [["own", "shared"], ["aside"], [], ["shared", "liked"]]
    assert snapshot.blogs[0].last_post == 1.7e9
    assert snapshot.activity.blog.tolist() == [3, 3]


def test_undone_and_deleted_edges_are_not_follows(database, site):
    site.send(*({"kind": "follow", "user": "ana", "blog": blog, "time": 1.7e9} for blog in "abc"))
    site.send({"kind": "unfollow", "user": "ana", "blog": "b"}, {"kind": "mute", "user": "ana", "blog": "d"})
    delete_record(database, "blogs", "c")
    snapshot = read_snapshot(database, shared_ids=True)
    assert (snapshot.follows.blog.tolist(), snapshot.follows.time.tolist()) == ([0], [1.7e9])
    assert sorted(snapshot.avoided.blog.tolist()) == [1, 3]
    assert [blog.suggestible for blog in snapshot.blogs] == [True, True, False, True]
    assert isnan(snapshot.blogs[2].last_post)


def test_a_vector_too_large_for_float32_stays_finite(database, site):
    site.put("users", "ana", vector=[1e300, -1.0])
    assert np.isfinite(read_snapshot(database, shared_ids=True).users[0].vector).all()


def test_readers_return_what_changed_since(database, site):
    site.put("posts", "old", blog="quiet", text="old")
    site.put("posts", "tagged", blog="quiet", text="tagged")
    with database.read() as connection:
        since = read_site(connection).change
    site.put("posts", "new", blog="busy", text="new")
    site.send({"kind": "tag", "user": "ana", "post": "tagged", "tags": ["Pond"]})
    with database.read() as connection:
        assert read_changed_posts(connection, since).keys.tolist() == [2, 1]
        assert read_changed_blogs(connection, True, since).keys.tolist() == [1]


@pytest.mark.parametrize("seed", range(4))
def test_serving_reads_the_same_entities_as_training(database, site, seed):
    random, shared_ids = Random(seed), seed % 2 == 0
    names, posts = list("abcdef"), [str(number) for number in range(120)]

    def time():
        return 1.7e9 + random.randrange(30)  # few enough for ties

    for name in names:
        site.put("users", name, bio=name)
        owner = random.choice([None, None, *names[:2]])
        site.put("blogs", name, owner=owner, primary=random.random() < 0.3, discoverable=name != "f")
    for post in posts:
        blog = random.choice(["a", "a", "a", *names])
        site.put("posts", post, blog=blog, text=post, time=time(), private=random.random() < 0.1)
    kinds = ["like", "like", "reblog", "unlike"]
    site.send(
        *(
            {
                "kind": random.choice(kinds),
                "user": random.choice(names),
                "post": random.choice(posts),
                "time": time(),
            }
            for _ in range(400)
        ),
    )
    for entity, id in (("users", "d"), ("blogs", "e"), ("posts", "7")):
        delete_record(database, entity, id)

    snapshot = read_snapshot(database, shared_ids)
    with database.read() as connection:
        blogs = [read_blogs(connection, shared_ids, keys=[key])[0] for key in range(len(names))]
        assert repr(blogs) == repr(snapshot.blogs)
        for since in [-1, *sorted(change for (change,) in site.rows("SELECT change FROM history"))[::8]]:
            changed = read_changed_blogs(connection, shared_ids, since)
            expected = BlogFacts.of([blogs[key] for key in changed.keys])
            for name in ("owner", "primary", "suggestible", "adult", "last_post"):
                np.testing.assert_array_equal(getattr(changed, name), getattr(expected, name))
        assert read_blog_contents(connection, blogs) == contents.blog_contents(snapshot)
        assert read_user_contents(connection, range(len(names)), shared_ids) == contents.user_contents(
            snapshot
        )
    assert contents.LATEST_POSTS < max(len(each.posts) for each in contents.user_contents(snapshot)) <= 40
