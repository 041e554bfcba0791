"""Models come and go under a running service."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from blogroll.errors import BlogrollError
from blogroll.storage.model_store import ModelStore
from tests.api.service import Site, eventually, ids, load, ok, problem, retrain, serving

pytestmark = pytest.mark.only_on("sqlite")

READER = "ponds-reader-0"


def corrupt(settings, version):
    file = next((settings.home / "model_store").glob(f"**/{version}/*.npy"))
    file.write_bytes(file.read_bytes()[:-1])


def test_models_change_without_a_failed_request_or_a_lost_newcomer(trained, site):
    store, done = ModelStore.open(trained), threading.Event()
    versions = [store.active(), retrain(trained)]
    site.store("blogs", "fresh", description="gambit rook endgame", tags=["chess"])

    def keep_asking(user):
        with Site(site.port, site.key) as own:
            while not done.is_set():
                own.event("impression", user, "ponds-1")
                assert ids(own.recommend(user, among=["fresh", "baking-1"])) == ["fresh", "baking-1"]

    with ThreadPoolExecutor() as threads:
        askers = [threads.submit(keep_asking, f"chess-reader-{number}") for number in range(2)]
        try:
            for version in versions * 2:
                store.pin(version)
                site.await_model(version)
                assert site.recommend()["model"] == version
        finally:
            done.set()
    assert [asker.result() for asker in askers] == [None, None]


def test_a_corrupt_model_leaves_the_old_one_serving_even_after_a_restart(trained, serve, caplog):
    store = ModelStore.open(trained)
    good, bad = store.active(), retrain(trained)
    corrupt(trained, bad)
    store.pin(good)
    running = serve(trained)
    store.pin(bad)

    eventually(lambda: running.metric("blogroll_model_load_failed"))
    assert "corrupt" in caplog.text
    for site in (running, serve(trained)):
        assert ok(site.get("/readyz"))["model"] == site.recommend(READER)["model"] == good
    store.pin(good)
    eventually(lambda: not running.metric("blogroll_model_load_failed"))


def test_another_databases_model_is_refused(settings, trained_home, serve, caplog):
    shutil.copytree(trained_home / "model_store", settings.home / "model_store")
    client = serve(settings)
    client.store("blogs", "ours")

    assert "another database" in caplog.text
    problem(client.get("/readyz"), 503)
    assert (client.recommend()["model"], client.everything()) == (None, ["ours"])


FOLLOWS = [{"user": f"user-{number % 4}", "blog": f"blog-{number % 5}"} for number in range(10)]
SMALL_SITES = {
    "nothing": {},
    "no follows": {"blogs": [{"id": "blog-0"}]},
    "one follow": {"follows": FOLLOWS[:1]},
    "ten follows": {"follows": FOLLOWS},
    "posts alone": {
        "posts": [{"id": n, "blog": f"blog-{n % 3}", "text": "newt", "tags": ["pond"]} for n in range(6)]
    },
    "taggings alone": {
        "taggings": [{"user": f"user-{n % 3}", "post": n, "tags": ["pond"]} for n in range(6)]
    },
}


@pytest.mark.parametrize("tables", SMALL_SITES.values(), ids=SMALL_SITES)
def test_the_service_answers_after_training_on_next_to_nothing(settings, tmp_path, tables):
    if tables:
        load(tmp_path / "data", **tables)
    try:
        version = retrain(settings)
    except BlogrollError:
        assert not tables
        version = None
    with serving(settings) as site:
        site.store("blogs", "fresh", description="newt", tags=["pond"])
        site.store("blogs", "other")
        site.event("follow", "user-0", "other")
        for reply in (
            site.recommend("user-0", k=20),
            site.recommend(interests=["pond"]),
            site.similar("other"),
        ):
            assert reply["model"] == version
            assert "fresh" in ids(reply)
            assert all(0 <= blog["score"] <= 1 for blog in reply["blogs"])
        assert ids(site.recommend("user-0", among=["fresh", "other"])) == ["fresh"]
        assert "user-0" in site.audience("fresh")
        assert "tags" in ok(site.post("/recommend/tags", json={"user": "user-0", "text": "newt"}))
