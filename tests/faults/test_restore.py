"""The manual's way to back up a running service, and to restore it."""

import subprocess

import pytest

from blogroll.storage.model_store import ModelStore
from tests.api.service import ids, problem, retrain
from tests.faults.traffic import under_load
from tests.postgres import find_programs


@pytest.mark.parametrize("backend", ["postgres"])
def test_backup_restored(trained, replica, tmp_path, report):
    database, dump, site = ["-d", trained.database_url.get_secret_value()], tmp_path / "dump", replica()
    site.store("blogs", "before")
    with under_load(site) as traffic:
        subprocess.run([find_programs() / "pg_dump", *database, "--format", "custom", "-f", dump], check=True)
    site.store("blogs", "after")
    earlier = ModelStore.open(trained).active()
    retrain(trained)
    site.process.terminate()
    site.process.wait()

    options = ["--clean", "--if-exists", "--single-transaction"]
    subprocess.run([find_programs() / "pg_restore", *database, *options, dump], check=True)
    site = replica()
    reply = site.recommend("ponds-reader-0", among=["before", "after"])
    assert (reply["model"], ids(reply)) == (earlier, ["before"])
    problem(site.get("/blogs/after"), 404)
    report(traffic.counts)
