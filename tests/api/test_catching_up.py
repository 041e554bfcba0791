"""After a big write, lists of blogs are right at once, and the rest follows without a leak."""

import asyncio
from contextlib import closing

import pytest

from blogroll.ranking.pools import Filters
from blogroll.serving import live
from blogroll.serving.audience import find_audience
from blogroll.serving.blogs import BlogLists, BlogQuestion
from blogroll.serving.cache import MemoryCache
from blogroll.serving.cursors import Cursors
from blogroll.serving.tag_authors import Names
from blogroll.serving.tags import RecountingError, TagRequest
from blogroll.serving.worker import Worker
from blogroll.storage.database import Database
from blogroll.storage.fields import PostFields
from blogroll.storage.records import put_record
from tests.api.service import ids, load, ok

AT_ONCE, MANY = 5, 60


@pytest.fixture(autouse=True)
def _little_at_once(monkeypatch):
    for name in ("_COUNTED_AT_ONCE", "_COUNTED_A_BATCH", "_PROJECTED_AT_ONCE"):
        monkeypatch.setattr(live, name, AT_ONCE)


@pytest.fixture
def worker(trained):
    """With no upkeep, so that its backlog stays until the test works it off."""
    with closing(Database.open(trained)) as database, closing(Worker(database, trained)) as worker:
        worker.load(worker.store.active())
        yield worker


def blogs(worker, **filters):
    lists = BlogLists(Cursors("key"), MemoryCache(len), True, lambda hit: None)
    with worker.view() as view:
        asked = BlogQuestion(user="chess-reader-0", count=100, filters=Filters(**filters))
        return set(ids(lists.answer(view, asked)))


def tags(worker, prefix):
    with worker.view() as view:
        return [
            each.tag for each in view.tags.listing(view.connection, TagRequest(Names())).suggest(9, prefix)
        ]


def work_off(worker):
    while worker.live.tags.backlog:
        worker.count_batch(worker.live)
    while worker.live.unprojected:
        worker.project_batch(worker.live)


def moths(**fields):
    names = [f"moth-{number}" for number in range(MANY)]
    return {
        "blogs": [{"id": name, "language": "cy", **fields} for name in names],
        "posts": [{"id": name, "blog": name, "tags": ["moths"]} for name in names],
    }


def test_eligibility_and_filters_do_not_wait_for_the_backlog(worker, tmp_path):
    tables = moths()
    tables["blogs"][0]["discoverable"], tables["blogs"][1]["adult"] = False, True
    tables["posts"][2]["private"] = True
    load(tmp_path / "big", **tables)
    welsh = {f"moth-{number}" for number in range(2, MANY)}
    assert blogs(worker, languages=frozenset({"cy"})) == welsh
    assert blogs(worker, tags=frozenset({"moths"})) == welsh - {"moth-2"}
    assert len(blogs(worker)) == 100
    assert len(worker.live.unprojected) == MANY - AT_ONCE
    assert worker.live.tags.backlog >= MANY - 2 * AT_ONCE


def load_early_pond(folder):
    tables = moths()
    tables["blogs"].insert(0, {"id": "early-pond", "description": "newt frog lily", "tags": ["ponds"]})
    load(folder, **tables)


@pytest.mark.parametrize(
    "asked",
    [
        {"like": "early-pond"},
        {"seeds": ("early-pond",)},
        {"user": "ponds-reader-0", "among": ("chess-0", "baking-0", "early-pond")},
    ],
    ids=["similar", "seeds", "among"],
)
def test_a_blog_that_a_request_names_leaves_the_backlog_first(worker, tmp_path, asked):
    load_early_pond(tmp_path / "big")
    lists = BlogLists(Cursors("key"), MemoryCache(len), True, lambda hit: None)
    question = BlogQuestion(filters=Filters(), **asked)
    found = asyncio.run(worker.answer(lambda view: lists.answer(view, question)))
    assert ("pond" in ids(found)[0], found["basis"] != "popular") == (True, True)
    assert len(worker.live.unprojected) == MANY - AT_ONCE


def test_a_request_out_of_patience_is_answered_in_full_all_the_same(worker, tmp_path, monkeypatch):
    monkeypatch.setattr("blogroll.serving.worker._NAMED_PATIENCE_SECONDS", -1)
    load(tmp_path / "big", **moths())
    among = tuple(blog["id"] for blog in moths()["blogs"])
    lists = BlogLists(Cursors("key"), MemoryCache(len), True, lambda hit: None)
    question = BlogQuestion(user="ponds-reader-0", count=100, among=among, filters=Filters())
    assert set(ids(asyncio.run(worker.answer(lambda view: lists.answer(view, question))))) == set(among)
    assert 0 < len(worker.live.unprojected) < MANY - AT_ONCE


def test_the_audience_of_a_blog_in_the_backlog(worker, tmp_path):
    load_early_pond(tmp_path / "big")
    found = asyncio.run(worker.answer(lambda view: find_audience(view, "early-pond", 5, False, True)))
    assert [user["id"].partition("-")[0] for user in found["users"]] == ["ponds"] * 5


def test_new_posts_hold_up_neither_tag_suggestions_nor_a_later_write(worker, tmp_path):
    tables = moths()
    for post in tables["posts"][:2]:
        post["tags"] = ["earliest"]
    load(tmp_path / "big", **tables)
    assert (tags(worker, "pon"), tags(worker, "ear")) == (["ponds"], [])
    for blog in ("chess-0", "chess-1"):
        put_record(worker.database, "posts", f"on-{blog}", PostFields(blog=blog, tags=["latest"]))
    assert tags(worker, "lat") == ["latest"]
    assert worker.live.tags.backlog == MANY - AT_ONCE
    work_off(worker)
    assert tags(worker, "ear") == ["earliest"]


PONDS = [f"ponds-{number}" for number in range(25)]
WITHDRAWALS = {
    "private posts": {"posts": [{"id": name, "blog": name, "private": True} for name in PONDS]},
    "removed tags": {"posts": [{"id": name, "blog": name, "tags": []} for name in PONDS]},
    "hidden blogs": {"blogs": [{"id": name, "discoverable": False} for name in PONDS]},
    "adult blogs": {"blogs": [{"id": name, "adult": True} for name in PONDS]},
    "new adult posts": moths(adult=True)
    | {"posts": [post | {"tags": ["ponds"]} for post in moths()["posts"]]},
}


@pytest.mark.parametrize("tables", WITHDRAWALS.values(), ids=WITHDRAWALS)
def test_only_tag_suggestions_wait_for_what_may_close_a_tag(worker, tmp_path, tables):
    assert tags(worker, "pon") == ["ponds"]
    load(tmp_path / "big", **tables)
    assert len(blogs(worker, tags=frozenset({"baking"}))) == 25
    with pytest.raises(RecountingError):
        tags(worker, "pon")
    work_off(worker)
    assert (tags(worker, "pon"), tags(worker, "che")) == ([], ["chess"])


def test_over_http_the_wait_ends_in_the_right_answer(either, tmp_path):
    load(tmp_path / "big", **WITHDRAWALS["private posts"])
    found = {each["tag"] for each in ok(either.get("/recommend/tags", params={"k": 100}))["tags"]}
    assert found == {"baking", "chess", "cycling"}
