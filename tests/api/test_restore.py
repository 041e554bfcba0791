"""A restored database gives old keys to new users and blogs, so nothing made from lost writes may count."""

import sqlite3
from contextlib import closing

import pytest

from blogroll.cli import main
from blogroll.ranking.model import Model
from blogroll.serving.live import ReplacedError
from blogroll.serving.worker import Worker
from blogroll.settings import Settings
from blogroll.storage.fields import BlogFields
from blogroll.storage.model_store import LostHistoryError, ModelStore
from blogroll.storage.records import put_record
from blogroll.training.pipeline import train
from tests.api.service import eventually, ids, ok, retrain, serving
from tests.api.test_redis import HITS, redis  # noqa: F401
from tests.republishing import republish

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def restore(trained):
    """Takes a backup now. Calling it puts that back, under whatever is running."""
    with (
        closing(sqlite3.connect(trained.home / "blogroll.db")) as live,
        closing(sqlite3.connect("")) as backup,
    ):
        live.backup(backup)
        yield lambda: backup.backup(live)


def put_blog(database, id, **fields):
    put_record(database, "blogs", id, BlogFields(**fields))


def test_a_model_later_than_the_backup_is_refused_however_many_writes_follow(
    trained, restore, database, serve, capsys
):
    store = ModelStore.open(trained)
    earlier = store.active()
    put_blog(database, "lost")
    lost = [retrain(trained), republish(trained)]
    store.pin(lost[1])
    restore()
    for number in range(5):
        put_blog(database, f"hidden-{number}", discoverable=False)

    site = serve(trained)
    assert ok(site.get("/readyz"))["model"] == earlier
    assert site.metric("blogroll_model_load_failed") == 1
    assert len(site.everything()) == 100
    for command in (["models", "activate"], ["experiments", "start"]):
        assert main([*command, lost[0]]) == 1
        assert "as after a restore" in capsys.readouterr().err
    assert main(["models", "rollback"]) == 0
    assert store.active() == earlier


def test_a_restore_during_training_fails_it(trained, restore, database):
    store = ModelStore.open(trained)
    earlier = store.active()
    put_blog(database, "lost")

    def progress(step):
        if step == "Storing the model":
            restore()
            put_blog(database, "other")

    with pytest.raises(LostHistoryError):
        train(database, trained, progress=progress)
    assert store.load(Model, store.active(), database).change == store.manifest(earlier).change


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_worker_that_slept_through_a_restore_notices(trained, restore, database, writes):
    put_blog(database, "lost")
    with closing(Worker(database, trained)) as worker:
        worker.load(worker.store.active())
        restore()
        for number in range(writes):
            put_blog(database, f"hidden-{number}", discoverable=False)
        with pytest.raises(ReplacedError), worker.view():
            pass


def test_a_running_worker_goes_back_to_a_model_that_the_backup_holds(trained, restore, site):
    earlier = ModelStore.open(trained).active()
    site.store("blogs", "lost")
    site.await_model(retrain(trained))
    restore()
    site.store("blogs", "hidden", discoverable=False)

    site.await_model(earlier)
    eventually(lambda: site.get("/recommend/blogs").is_success)
    assert len(site.everything()) == 100


def test_redis_serves_no_page_from_before_a_restore(trained, restore, redis):  # noqa: F811
    def first_suggestion(interest):
        with serving(Settings()) as site:
            site.store("users", "newcomer", interests=[interest])
            return ids(site.recommend("newcomer"))[0], site.metric(HITS)

    assert first_suggestion("chess")[0].startswith("chess")
    restore()
    blog, hits = first_suggestion("baking")
    assert (blog.partition("-")[0], hits) == ("baking", 0)
