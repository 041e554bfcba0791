import json
import time
from contextlib import closing

import pytest

from blogroll.cli import main
from blogroll.errors import InvalidError
from blogroll.settings import Settings
from blogroll.storage.batches import ROWS_AT_ONCE
from blogroll.storage.database import Database
from blogroll.storage.experiments import (
    Tally,
    read_experiments,
    read_tally,
    start_experiment,
    stop_experiment,
)
from blogroll.storage.expiry import DAY, expire
from blogroll.storage.files.exporting import export_folder
from blogroll.storage.files.importing import import_folder
from blogroll.storage.history import keep_for_model
from blogroll.storage.listings import read_shown, read_unexposed

KEPT = 40


def event(kind, blog="pond", **more):
    return {"kind": kind, "user": "mira", "blog": blog, **more}


def expire_in(site, days):
    expire(site.database, time.time() + days * DAY, KEPT)


def latest_tally(database):
    with database.read() as connection:
        return read_tally(connection, read_experiments(connection)[0], "b")


def test_old_exposures_go_and_their_blogs_stay_exposed(site):
    now = time.time()
    site.send(*(event("impression", time=second) for second in range(ROWS_AT_ONCE + 1)))
    site.send(event("click", "bog", time=now - (KEPT - 1) * DAY), event("follow", "moor"))
    change = site.change
    for _ in range(2):
        expire_in(site, 0)
        assert site.rows('SELECT "user", blog, count(*) FROM exposures GROUP BY 1, 2') == {
            (-1, 0, 1),
            (0, 1, 1),
        }
    with site.database.read() as connection:
        assert read_unexposed(connection, range(3)) == {2}
        assert read_shown(connection, 0, now - KEPT * DAY).tolist() == [1]
    assert site.change == change


def test_only_ids_whose_repeat_would_alter_no_edge_expire(site):
    acts = [event("follow", id="f"), event("like", id="l", time=1)]
    sightings = [event("impression", id="i"), event("click", id="c")]
    site.send(*acts, *sightings, event("unfollow"))
    site.send(event("dismiss", id="d"), trusted=False)
    expire_in(site, KEPT - 1)
    assert site.send(*acts, *sightings) == (0, 4)
    expire_in(site, KEPT + 1)
    assert site.rows("SELECT id FROM seen_events") == {("f",), ("l",)}
    assert (site.send(*acts), site.edges("follows")) == ((0, 2), set())


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_an_experiment_keeps_its_events_while_it_runs_and_its_figures_for_good(site, tmp_path, format):
    start_experiment(site.database, 0.5, variant="theirs")
    site.send(
        *(event(*each, variant="theirs") for each in (["impression"], ["impression", "bog"], ["follow"]))
    )
    expected = Tally(users=1, impressions=2, follows=1, nn=4, nf=2, ff=1)
    expire_in(site, KEPT + 1)
    assert latest_tally(site.database) == expected

    stop_experiment(site.database)
    for _ in range(2):
        expire_in(site, KEPT + 1)
        assert (latest_tally(site.database), site.rows('SELECT "user" FROM exposures')) == (expected, {(-1,)})
    export_folder(site.database, tmp_path / "dump", format=format)
    with closing(Database.open(Settings(home=tmp_path / "other", database_url=None))) as other:
        import_folder(other, tmp_path / "dump")
        assert latest_tally(other) == expected
        with other.read() as connection:
            assert read_unexposed(connection, range(2)) == set()


def test_imported_figures_are_checked(load):
    with pytest.raises(InvalidError, match="column tallies"):
        load(experiments=[{"id": "e", "started": 1, "stopped": 2, "share": 0.5, "tallies": "many"}])


def test_history_keeps_what_a_model_or_a_worker_may_have_seen_last(site):
    changes = []
    for id in "abcd":
        site.put("users", id)
        changes.append(site.change)
    keep_for_model(site.database, changes[0])
    expire_in(site, 6)
    assert site.writes == 4
    expire_in(site, 8)
    assert site.rows("SELECT change FROM history") == {(changes[0],), (changes[-1],)}


@pytest.mark.only_on("sqlite")
def test_a_digest_refuses_to_look_further_back_than_is_known(site, tmp_path, capsys):
    site.send(event("impression", time=time.time() - 400 * DAY))
    (tmp_path / "users").write_text("mira")
    command = ["recommend", "--users", "users", "--unseen-days"]
    assert main([*command, "500"]) == 0
    assert json.loads(capsys.readouterr().out)["blogs"] == []
    expire(site.database, time.time(), Settings().impression_days)
    assert main([*command, "500"]) == 1
    assert "BLOGROLL_IMPRESSION_DAYS" in capsys.readouterr().err
    assert main([*command, "365"]) == 0
