"""What a list holds, in which order, and what it says about itself."""

import json

import pytest

from blogroll.cli import main
from blogroll.storage.model_store import ModelStore
from tests.api.conftest import PRESENT, TOPICS
from tests.api.service import ids, load, ok, path, problem, retrain

READER = "ponds-reader-0"
DAY = 24 * 3600


def share(reply, topic):
    return sum(id.startswith(topic) for id in ids(reply)) / len(reply["blogs"])


def test_with_no_model_the_most_followed_come_first_and_are_labelled(client):
    assert client.recommend()["blogs"] == []
    for blog, followers in (("quiet", 1), ("loud", 3), ("middling", 2)):
        client.events(
            [{"kind": "follow", "user": f"fan-{number}", "blog": blog} for number in range(followers)]
        )
    client.store("blogs", "loud", title="Loud")

    reply = client.recommend("nobody")
    assert (reply["model"], reply["basis"], ids(reply)) == (None, "popular", ["loud", "middling", "quiet"])
    assert reply["blogs"][0]["title"] == "Loud"
    assert reply["blogs"][0]["reason"] == {"kind": "popular", "blogs": [], "tags": []}
    assert ids(client.recommend(among=["quiet", "unknown", "middling"])) == ["middling", "quiet"]


def test_basis_says_what_a_list_rests_on(site):
    site.store("users", "new", interests=["Chess"])
    for reply, basis, topic in [
        (site.recommend(READER, k=5), "follows", "ponds"),
        (site.recommend("new", k=5), "profile", "chess"),
        (site.recommend(interests=["baking"], k=5), "profile", "baking"),
        (site.recommend(about="My gravel saddle and chain", k=5), "profile", "cycling"),
        (site.recommend(seeds=["chess-1", "chess-2"], k=5), "follows", "chess"),
    ]:
        assert reply["basis"] == basis
        assert share(reply, topic) >= 0.8
    assert site.recommend()["basis"] == site.recommend("unknown")["basis"] == "popular"


def test_asking_stores_nothing(site):
    site.recommend("unknown", interests=["chess"], seeds=["chess-1", "no-such-blog"])
    problem(site.get("/users/unknown"), 404)
    problem(site.get("/blogs/no-such-blog"), 404)
    assert site.recommend("unknown")["basis"] == "popular"


def test_a_query_and_a_body_ask_the_same(site):
    asked = {"k": 4, "interests": ["chess", "baking"], "exclude": ["chess-1", "chess-2"], "language": "en"}
    by_query = ok(site.get("/recommend/blogs", params=asked))
    assert by_query["blogs"] == site.recommend(**asked)["blogs"]
    assert by_query["id"] != ok(site.get("/recommend/blogs", params=asked))["id"]
    assert len(ok(site.post("/recommend/blogs"))["blogs"]) == 10


def test_writes_shape_the_next_list_without_retraining(site):
    assert site.recommend("new")["basis"] == "popular"
    site.store("users", "new", bio="dough and yeast and a hot oven")
    assert share(site.recommend("new", k=5), "baking") >= 0.8
    site.store("users", "new")
    site.events([{"kind": "follow", "user": "new", "blog": f"chess-{number}"} for number in range(5)])
    assert share(site.recommend("new", k=5), "chess") >= 0.8

    fresh = [f"fresh-{topic}" for topic in TOPICS]
    for name, (topic, words) in zip(fresh, TOPICS.items(), strict=True):
        site.store("blogs", name)
        site.store("posts", name, blog=name, text=words, tags=[topic], time=PRESENT)
    for topic in TOPICS:
        assert ids(site.recommend(f"{topic}-reader-1", among=fresh))[0] == f"fresh-{topic}"


def test_reasons_name_only_followed_blogs_and_no_banned_tag(site):
    followed = {"chess-1", "chess-2"}
    site.events([{"kind": "follow", "user": "new", "blog": id} for id in followed])
    named = {id for blog in site.recommend("new", k=100)["blogs"] for id in blog["reason"]["blogs"]}
    assert named
    assert named <= followed

    def tags():
        return {
            tag for blog in site.recommend(interests=["chess"])["blogs"] for tag in blog["reason"]["tags"]
        }

    assert tags() == {"chess"}
    assert site.put("/banned-tags/CHESS").status_code == 204
    assert tags() == set()
    assert site.delete("/banned-tags/chess").status_code == 204
    assert tags() == {"chess"}


def test_similar_blogs_rest_on_content_or_admit_that_they_cannot(site):
    site.store("blogs", "only-text", description=TOPICS["baking"])
    site.store("blogs", "nothing")
    by_text, by_nothing = site.similar("only-text", k=5), site.similar("nothing")

    assert share(by_text, "baking") == 1
    assert by_text["basis"] != "popular"
    assert by_nothing["basis"] == "popular"
    assert [blog["reason"]["kind"] for blog in by_nothing["blogs"]] == ["popular"] * 10
    assert "nothing" not in ids(site.similar("nothing", k=100))
    for route in ("/similar/blogs", "/recommend/users"):
        assert problem(site.get(f"{route}/unknown"), 404)["field"] == "blog"


def test_the_audience_of_a_blog_likes_its_topic(site):
    assert all(user.startswith("chess") for user in site.audience("chess-3"))


@pytest.mark.parametrize("k", [7, 100])
def test_pages_hold_every_blog_once(either, k):
    found = either.everything(k=k)
    assert len(found) == len(set(found)) == 100


@pytest.mark.only_on("sqlite")
def test_paging_never_repeats_across_workers_and_a_change_of_model(trained, tmp_path, serve):
    workers = [serve(trained), serve(trained)]
    first, second = ModelStore.open(trained).active(), retrain(trained)
    load(tmp_path / "more", blogs=[{"id": f"more-{number}", "tags": ["ponds"]} for number in range(500)])
    expected = set(workers[0].everything(READER))

    found, cursor = [], None
    for page in range(12):
        if version := {0: first, 2: second}.get(page):
            ModelStore.open(trained).pin(version)
            for worker in workers:
                worker.await_model(version)
        reply = ok(workers[page % 2].get(f"/recommend/blogs/{READER}", params={"k": 50, "cursor": cursor}))
        scores = [blog["score"] for blog in reply["blogs"]]
        assert scores == sorted(scores, reverse=True)
        found, cursor = found + ids(reply), reply["next"]
    assert cursor is None
    assert len(found) == len(expected) == 593
    assert set(found) == expected


def test_an_altered_cursor_is_refused(site):
    cursor = site.recommend()["next"]
    for altered in (cursor[:-3], cursor[::-1], cursor + "A", "é", ok(site.post("/tokens"))["token"]):
        assert problem(site.get("/recommend/blogs", params={"cursor": altered}), 422)["field"] == "cursor"


def test_dormant_blogs_come_after_live_ones_until_they_post_again(either):
    for name, age in (("asleep", 730), ("awake", 1)):
        either.store("blogs", name, description=TOPICS["ponds"], tags=["ponds"])
        either.store("posts", name, blog=name, text=TOPICS["ponds"], time=PRESENT - age * DAY)
    either.events([{"kind": "follow", "user": f"fan-{number}", "blog": "asleep"} for number in range(50)])
    either.store("posts", "secret", blog="asleep", time=PRESENT, private=True)

    assert either.everything(READER, k=30)[-1] == "asleep"
    assert ids(either.similar("awake", tag="ponds", k=100))[-1] == "asleep"
    either.store("posts", "back", blog="asleep", time=PRESENT)
    assert either.everything(READER, k=30)[-1] != "asleep"


def test_among_is_pure_ranking(site):
    site.change("posts", "ponds-1", time=PRESENT - 730 * DAY)
    assert ids(site.recommend(interests=["ponds"], among=["chess-1", "ponds-1"])) == ["ponds-1", "chess-1"]
    assert site.recommend(among=[])["blogs"] == []
    pool = [f"chess-{number}" for number in range(5)]
    assert sorted(site.everything(READER, k=2, among=pool)) == pool


def test_a_relevant_newcomer_is_shown_and_its_slot_ends_with_an_impression(site):
    def promoted():
        blogs = site.recommend(READER, k=10)["blogs"]
        return {place: blog["id"] for place, blog in enumerate(blogs) if blog["reason"]["kind"] == "new"}

    site.store("blogs", "fresh-chess", description=TOPICS["chess"], tags=["chess"])
    assert "fresh-chess" not in ids(site.recommend(READER))
    site.store("blogs", "fresh-ponds", description=TOPICS["ponds"], tags=["ponds"])
    assert "fresh-ponds" in ids(site.recommend(READER))
    site.event("impression", "someone", "fresh-ponds")
    assert promoted().get(9) is None


def test_one_owner_does_not_fill_a_page(either):
    for id in (best := ids(either.recommend(READER))):
        either.change("blogs", id, owner="magnate")
    assert len(set(ids(either.recommend(READER))) & set(best)) <= 2
    assert set(best) <= set(either.everything(READER, k=10))
    assert sorted(ids(either.recommend(READER, among=best))) == sorted(best)


def test_a_deleted_user_inherits_nothing(site):
    site.erase("users", READER)
    assert site.event("follow", READER, "ponds-1") == {"accepted": 0, "ignored": 1}
    assert site.recommend(READER)["basis"] == "popular"
    site.store("users", READER)
    assert site.recommend(READER)["basis"] == "popular"
    assert len(site.everything(READER)) == 100


IDS = ["007", "7", "7.0", "Mira", "mira", "team/pond", "a%2Fb", "a/b", "9007199254740992", "9007199254740993"]
IDS += ["NA", " mira", "mira\n", "/mira/", "..", "a?b#c", "池", "x" * 256]


def test_ids_stay_distinct_through_paths_bodies_and_files(client, tmp_path):
    for id in IDS:
        assert client.store("blogs", id, title=id)["id"] == id
    for id in IDS:
        assert ok(client.get(path("/blogs", id)))["title"] == id
        assert set(client.everything(id)) == set(IDS) - {id}
        assert set(ids(client.similar(id, k=100))) == set(IDS) - {id}
    client.event("follow", 7, 9007199254740993)
    assert set(client.everything("7", exclude=[9007199254740992])) == set(IDS) - {"7", *IDS[8:10]}

    assert main(["export", str(tmp_path / "out")]) == 0
    assert main(["import", str(tmp_path / "out")]) == 0
    assert sorted(client.everything()) == sorted(IDS)


def test_a_batch_sent_twice_changes_nothing(client):
    follow = {"kind": "follow", "user": "ann", "blog": "pond", "id": "e1"}
    others = [{"kind": "follow", "user": user, "blog": "moor"} for user in ("bob", "cat")]
    assert client.events([follow, follow, *others]) == {"accepted": 3, "ignored": 1}
    assert client.events([follow, follow]) == {"accepted": 0, "ignored": 2}
    client.events([follow | {"id": None}] * 3)
    assert client.everything() == ["moor", "pond"]


def test_a_batch_with_one_bad_event_stores_none(client):
    events = [{"kind": "follow", "user": "ann", "blog": "pond"}, {"kind": "follow", "user": "ann"}]
    assert problem(client.post("/events", json={"events": events}), 422)["field"] == "events.1.blog"
    assert client.everything() == []


def test_the_digest_matches_the_service_and_can_skip_what_was_shown(site, tmp_path, capsys):
    def digest(*options):
        capsys.readouterr()
        assert main(["recommend", "--users", str(tmp_path / "users.txt"), *options]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    (tmp_path / "users.txt").write_bytes(f"\ufeff{READER}\r\n\r\nunknown\r\n".encode())
    lately, long_ago = ids(site.recommend(READER))[:2]
    site.event("impression", READER, lately)
    site.event("impression", READER, long_ago, time=PRESENT)

    known, unknown = digest()
    assert (known["user"], known["blogs"]) == (READER, site.recommend(READER)["blogs"])
    assert (unknown["user"], unknown["basis"]) == ("unknown", "popular")
    unseen = ids(digest("--unseen-days", "7")[0])
    assert (len(unseen), lately in unseen, long_ago in unseen) == (10, False, True)
