"""Nobody is shown a blog that they must not see, on any list, and no list is short without need."""

import pytest

from blogroll.cli import main
from blogroll.storage.model_store import ModelStore
from tests.api.conftest import community
from tests.api.service import Site, ids, load, retrain, serving

READER = "ponds-reader-0"


def lists_for(site: Site, user):
    """Every kind of list, each ten long."""
    pool = [f"{topic}-{number}" for topic in ("ponds", "chess") for number in range(25)]
    return [
        ids(site.recommend(user)),
        ids(site.recommend(user, tag=["ponds", "chess"])),
        ids(site.recommend(user, among=pool)),
        ids(site.recommend(user, interests=["ponds"], seeds=["chess-1"])),
        ids(site.similar("chess-0", user=user)),
        ids(site.similar("ponds-24", user=user)),
        ids(site.browser(user=user).recommend()),
    ]


def assert_gone(site, closed):
    for found in lists_for(site, READER):
        assert len(set(found)) == 10
        assert not set(closed) & set(found)
    assert not set(closed) & set(site.everything(READER))


def owner(blog):
    return blog.replace("-", "-author-")


CLOSINGS = {
    **{
        kind: lambda site, blog, kind=kind: site.event(kind, READER, blog)
        for kind in ("follow", "unfollow", "mute", "dismiss", "block")
    },
    "its owner blocks": lambda site, blog: site.event("block", owner(blog), "own"),
    "it becomes theirs": lambda site, blog: site.change("blogs", blog, owner=READER),
    "undiscoverable": lambda site, blog: site.change("blogs", blog, discoverable=False),
    "adult": lambda site, blog: site.change("blogs", blog, adult=True),
    "deleted": lambda site, blog: site.erase("blogs", blog),
    "its owner is deleted": lambda site, blog: site.erase("users", owner(blog)),
}


def close_top_suggestions(site, others):
    """Close the top suggestion in every way in turn, with caches warm, and check all workers each time."""
    site.store("blogs", "own", owner=READER)
    closed = ["own"]
    for close in CLOSINGS.values():
        for worker in (site, *others):
            lists_for(worker, READER)
        closed.append(
            next(id for id in ids(site.recommend(READER, k=30)) if id not in ("ponds-24", "chess-0"))
        )
        close(site, closed[-1])
        for worker in (*others, site):
            assert_gone(worker, closed)
    return closed


def test_a_closed_blog_leaves_every_list_of_every_worker(either, trained, serve):
    close_top_suggestions(either, [serve(trained)])


@pytest.mark.only_on("sqlite")
def test_it_stays_gone_after_a_restart_retraining_and_rollback(trained):
    first = ModelStore.open(trained).active()
    with serving(trained) as site:
        closed = close_top_suggestions(site, [])
    with serving(trained) as site:
        assert_gone(site, closed)
        site.await_model(retrain(trained))
        assert_gone(site, closed)
        assert main(["models", "rollback"]) == 0
        site.await_model(first)
        assert_gone(site, closed)


@pytest.mark.parametrize("blocker", ["ann", "bob"])
def test_a_block_closes_all_blogs_of_both_owners_until_it_is_lifted(client, blocker):
    for user in ("ann", "bob"):
        client.store("blogs", user)  # theirs by the shared id alone
        client.store("blogs", f"{user}-side", owner=user)
    client.store("blogs", "other")
    target = "bob-side" if blocker == "ann" else "ann"

    client.event("block", blocker, target)
    assert client.everything("ann") == client.everything("bob") == ["other"]
    for blog in ("ann", "ann-side", "bob", "bob-side"):
        assert client.audience(blog) == []

    client.event("unblock", blocker, target)
    assert set(client.everything("ann")) == {"bob", "bob-side", "other"}
    assert client.audience("ann-side") == ["bob"]


def test_a_mute_closes_one_blog_in_one_direction(client):
    for user in ("ann", "bob"):
        for blog in (f"{user}-1", f"{user}-2"):
            client.store("blogs", blog, owner=user)
    client.event("mute", "ann", "bob-1")
    assert client.everything("ann") == ["bob-2"]
    assert len(client.everything("bob")) == 2
    client.event("unmute", "ann", "bob-1")
    assert len(client.everything("ann")) == 2


@pytest.mark.parametrize("shared_ids", [True, False])
def test_a_blog_is_presumed_to_belong_to_its_namesake_even_if_unknown(settings, serve, shared_ids):
    client = serve(settings.model_copy(update={"shared_ids": shared_ids}))
    client.store("blogs", "ann")
    client.store("blogs", "bob", owner="cat")
    assert ("ann" in client.everything("ann")) != shared_ids
    assert "bob" in client.everything("bob")


def test_the_later_event_wins_whatever_the_order_of_arrival(client):
    client.event("unblock", "ann", "pond", time=200)
    client.event("block", "ann", "pond", time=100)
    assert client.everything("ann") == ["pond"]


def test_adult_blogs_come_only_when_asked_for(either):
    either.change("blogs", "chess-0", adult=True)
    assert "chess-0" not in either.everything()
    assert "chess-0" in either.everything(adult=True)
    assert either.audience("chess-0") == []
    assert len(either.audience("chess-0", adult=True)) == 10


def test_a_blog_without_a_record_waits_for_one_once_blogs_were_imported(either):
    either.event("follow", "chess-reader-0", "unheard-of")
    assert "unheard-of" not in either.everything()
    either.store("blogs", "unheard-of")
    assert "unheard-of" in either.everything()


def test_the_first_import_of_blogs_withdraws_those_without_a_record(client, tmp_path):
    for blog in ("listed", "unlisted"):
        client.event("follow", "ann", blog)
    assert len(client.everything()) == 2
    load(tmp_path / "data", blogs=[{"id": "listed"}])
    assert client.everything() == ["listed"]


def test_only_users_who_could_be_shown_a_blog_are_its_audience(either):
    likeliest = either.audience("ponds-3", k=6)
    either.store("blogs", "theirs", owner=likeliest[4])
    for kind, user in zip(("follow", "unfollow", "mute", "dismiss"), likeliest, strict=False):
        either.event(kind, user, "ponds-3")
    either.event("block", owner("ponds-3"), "theirs")
    either.erase("users", likeliest[5])

    audience = either.audience("ponds-3", k=100)
    assert len(set(audience)) == 100
    assert not {*likeliest, owner("ponds-3")} & set(audience)
    assert all(ids(either.recommend(user, among=["ponds-3"])) == ["ponds-3"] for user in audience)


def test_seven_eligible_blogs_come_once_each(either):
    left = {f"cycling-{number}" for number in range(7)}
    either.events([{"kind": "follow", "user": "keen", "blog": id} for id in set(either.everything()) - left])
    for reply in (either.recommend("keen", k=50), either.similar("ponds-0", user="keen", k=50)):
        assert sorted(ids(reply)) == sorted(left)
        assert reply["next"] is None


@pytest.mark.only_on("sqlite")
def test_following_5000_of_5030_blogs_leaves_20_of_the_other_30(trained, tmp_path):
    more = [f"more-{number}" for number in range(4930)]
    everything = [blog["id"] for blog in community()["blogs"]] + more
    left = set(everything[::168])
    follows = [{"user": "keen", "blog": id} for id in everything if id not in left]
    assert (len(left), len(follows)) == (30, 5000)
    load(tmp_path / "more", blogs=[{"id": id} for id in more], follows=follows)

    with serving(trained) as site:
        for asked in ({}, {"among": everything[:5000]}):
            found = ids(site.recommend("keen", k=20, **asked))
            assert len(set(found)) == 20
            assert set(found) <= left


@pytest.mark.only_on("sqlite")
def test_a_filter_finds_12_blogs_among_100000(trained, tmp_path, serve):
    site = serve(trained)
    welsh = [{"id": f"cymraeg-{number}", "language": "cy-GB", "tags": ["Cŵn"]} for number in range(12)]
    others = [{"id": f"more-{number}", "language": "en"} for number in range(99_888)]
    load(tmp_path / "more", blogs=welsh + others)

    # So many newcomers are still being projected, which must hold up neither filters nor exclusions.
    for narrow in ({"language": "cy"}, {"language": ["CY", "gd"]}, {"tag": "#CŴN"}):
        found = ids(site.recommend(READER, **narrow))
        assert len(set(found)) == 10
        assert all(id.startswith("cymraeg") for id in found)
    assert site.recommend(READER, language="cy", tag="ponds")["blogs"] == []


def test_the_tag_filter_follows_a_blog_and_its_public_posts(either):
    either.store("posts", "rare", blog="chess-1", tags=["Moss"])
    either.change("blogs", "chess-2", tags=["moss"])
    assert set(either.everything(tag="MOSS")) == {"chess-1", "chess-2"}
    either.change("posts", "rare", private=True)
    assert either.everything(tag="moss") == ["chess-2"]

    assert "chess-2" in either.everything(tag="chess")  # through its post
    either.erase("posts", "chess-2")
    assert "chess-2" not in either.everything(tag="chess")
