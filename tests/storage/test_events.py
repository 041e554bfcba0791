import time
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from blogroll.errors import InvalidError
from blogroll.storage.fields import Event
from blogroll.storage.ripples import YOUNG_ADMIRERS


def event(kind, user="mira", blog="pond", **more):
    return {"kind": kind, "user": user, "blog": blog, **more}


@pytest.mark.parametrize(
    ("table", "do", "undo", "tie_winner"),
    [
        ("follows", "follow", "unfollow", "unfollow"),
        ("blocks", "block", "unblock", "block"),
        ("blocks", "mute", "unmute", "mute"),
        ("activity", "like", "unlike", "unlike"),
    ],
)
def test_the_later_time_wins_in_any_order_and_batching(site, table, do, undo, tie_winner):
    users = map(str, count())
    steps = st.tuples(st.sampled_from([do, undo]), st.sampled_from("ab"), st.integers(0, 3))

    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.lists(steps, max_size=5), max_size=4))
    def check(batches):
        user = next(users)
        sent = [[event(kind, user, blog, time=when) for kind, blog, when in batch] for batch in batches]
        for batch in sent:
            site.send(*batch)
        ordered = sorted(
            (step for batch in batches for step in batch), key=lambda s: (s[2], s[0] == tie_winner)
        )
        last = {blog: (user, blog, kind == do, when) for kind, blog, when in ordered}
        assert site.edges(table, "active", "time", where=f"users.id = '{user}'") == set(last.values())
        change = site.change
        for batch in sent:
            site.send(*batch)
        assert site.change == change

    check()


def test_untimed_events_happen_in_order_and_after_all_that_is_stored(site):
    site.send(event("unblock", time=time.time() + 3600))
    batch = [event("follow"), event("unfollow"), event("follow"), event("block")]
    assert site.send(*batch) == (4, 0)
    assert site.edges("follows") == site.edges("blocks") == {("mira", "pond")}
    site.send(*batch)
    site.send(event("unfollow", time="2020-01-01"), event("unblock", time=time.time() + 60))
    assert site.writes == 2


@pytest.mark.parametrize(
    "when",
    [pytest.param(time.time() + 2 * 86400, id="two days ahead"), 1.7e12, "yesterday", float("nan"), True],
)
def test_times_that_cannot_be_right_are_refused(when):
    with pytest.raises(ValidationError, match="time"):
        Event(**event("follow", time=when))


@pytest.mark.parametrize("last", ["like", "unlike"])
def test_the_later_time_wins_among_counted_likes_too(site, last):
    kinds = ["unlike" if last == "like" else "like", last]
    for user, order in (("in order", (0, 1)), ("reversed", (1, 0))):
        for when in order:
            site.send(event(kinds[when], user, time=when, id=f"{user} {when}"))
    assert site.edges("activity") == (
        {("in order", "pond"), ("reversed", "pond")} if last == "like" else set()
    )


def test_a_restated_block_with_a_new_id_outlasts_an_unblock_that_arrives_late(site):
    site.send(event("block", time=1))
    site.send(event("block", id="again"))
    site.send(event("unblock", time=2))
    assert site.edges("blocks") == {("mira", "pond")}


def test_a_date_without_dashes_is_not_taken_for_seconds():
    times = [Event(**event("follow", time=when)).time for when in ("20240314", "2024-03-14", "1710374400")]
    assert times == [1_710_374_400] * 3


def test_an_id_is_applied_once(site):
    assert site.send(event("follow", id=1), event("unfollow", id="1")) == (1, 1)
    assert site.send(event("unfollow", id=1)) == (0, 1)
    assert site.edges("follows") == {("mira", "pond")}


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (event("follow", blog=None), "events.1.blog"),
        (event("block", user=None), "events.1.user"),
        (event("like", blog=None), "events.1.post"),
        (event("tag", post="1"), "events.1.tags"),
        (event("dismiss", tags=["#"]), "events.1.tags"),
    ],
)
def test_one_bad_event_undoes_its_batch(site, bad, field):
    with pytest.raises(InvalidError) as refusal:
        site.send(event("follow"), bad)
    assert (refusal.value.field, site.writes, site.rows("SELECT id FROM users")) == (field, 0, set())


def test_a_post_is_liked_once_but_likes_of_a_blog_add_up(site):
    site.send(*(event("like", post="1", id=f"p{n}") for n in range(3)))
    site.send(*(event("like", id=n) for n in range(3)))
    site.send(event("like", id=3), event("like", id=4), event("unlike", id=5), event("like"))
    assert site.rows("SELECT post, blog, count FROM activity WHERE active") == {(0, -1, 1), (-1, 0, 4)}
    assert site.rows("SELECT id, blog FROM posts") == {("1", 0)}


def test_only_the_first_admirers_of_a_blog_mark_it(site):
    site.put("posts", "1", blog="pond")
    site.send(event("like", blog=None, post="1"))
    assert site.last_changed() == {"users": {"mira"}, "blogs": {"pond"}, "posts": set()}
    site.send(*(event("like", user=n, post="1") for n in range(YOUNG_ADMIRERS)))
    assert site.last_changed()["blogs"] == set()


def test_the_latest_tags_replace_earlier_ones(site):
    site.send(event("tag", post="1", tags=["new"], time=2), event("tag", post="1", tags=["old"], time=1))
    site.send(event("tag", post="1", tags=["older"], time=0))
    assert site.rows("SELECT CAST(tags AS TEXT) FROM taggings") == {('["new"]',)}


def test_what_became_of_suggestions_is_recorded_once(site):
    batch = [
        event("impression", user=None, time=1),
        event("click", recommendation="r", time=2),
        event("follow", variant="theirs", time=3),
        event("follow", blog="bog"),
        event("dismiss", blog=None, tags=["#Typo"]),
    ]
    site.send(*batch)
    site.send(*batch)
    assert site.rows("SELECT * FROM exposures") == {
        (1, -1, 0, "impression", "", ""),
        (2, 0, 0, "click", "r", ""),
        (3, 0, 0, "follow", "", "theirs"),
    }
    assert (site.rows("SELECT tag FROM dismissed_tags"), site.edges("blocks")) == ({("typo",)}, set())


def test_a_browser_cannot_invent_blogs(site):
    site.put("blogs", "pond")
    assert site.send(event("dismiss"), event("impression", blog="spam"), trusted=False) == (1, 1)
    assert site.rows("SELECT id FROM blogs") == {("pond",)}
