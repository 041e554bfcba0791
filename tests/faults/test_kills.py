"""kill -9 at random moments loses no acknowledged write, and leaves no partial import or model."""

import os
import signal
import time
from collections import Counter
from contextlib import closing
from random import Random

import pytest
from sqlalchemy import func, select

from blogroll.demo.community import write
from blogroll.errors import UnavailableError
from blogroll.ranking.model import Model
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore
from blogroll.storage.schema import follows, users
from tests.cli.test_long_running import read_until, running
from tests.faults.traffic import BLOGS, under_load
from tests.processes import children

KILLS = 5
WORKER_ROUNDS = 3
IMPORTED_USERS = 1_000

on_both_databases = pytest.mark.parametrize("backend", ["sqlite", "postgres"])


@on_both_databases
def test_worker_killed(replica, report):
    site, random, kills = replica("--workers", "2"), Random(0), 0
    with under_load(site) as traffic:
        for _ in range(WORKER_ROUNDS):
            time.sleep(random.random())
            workers = [id for id, title in children(site.process.pid).items() if b"spawn_main" in title]
            for worker in workers:  # both, since one may have all the connections
                os.kill(worker, signal.SIGKILL)
            kills += len(workers)
            traffic.go_on(10)
    assert kills == 2 * WORKER_ROUNDS
    report({"kills": kills, **traffic.counts})


@on_both_databases
def test_importer_killed(trained, replica, database, tmp_path, report):
    random, counts = Random(0), Counter({"kills": KILLS, "while writing": 0, "undone": 0, "whole": 0})
    whole = (IMPORTED_USERS, IMPORTED_USERS * len(BLOGS))
    with under_load(replica()) as traffic:
        folder, began = dump(tmp_path / "timed"), time.monotonic()
        with running("import", folder) as importer:
            assert importer.wait() == 0
        seconds = time.monotonic() - began
        for number in range(KILLS):
            folder = dump(tmp_path / f"batch{number}")
            with running("import", folder) as importer:
                time.sleep(seconds * random.uniform(0.3, 0.6))
                # The transaction is a small part of the run, so most kills wait for it.
                while not (writing := is_locked(trained, importer)) and number and importer.poll() is None:
                    time.sleep(random.uniform(0, 0.03))
                counts["while writing"] += writing
            found = imported(database, folder)
            assert found in ((0, 0), whole)
            counts["whole" if found == whole else "undone"] += 1
        with running("import", folder) as importer:
            assert importer.wait() == 0
        assert imported(database, folder) == whole
    assert counts["while writing"]
    report({**counts, **traffic.counts})


def test_trainer_killed(trained, replica, database, report):
    random, store, unfinished = Random(0), ModelStore.open(trained), 0
    with under_load(replica()) as traffic:
        for number in range(KILLS):
            with running("train") as trainer:
                read_until(trainer, "Storing the model" if number % 2 == 0 else "Encoding users")
                time.sleep(random.uniform(0, 0.1 if number % 2 == 0 else 1))
            unfinished += any(store.shelf.folder.glob(".partial-*"))
            for version in (store.active(), *store.versions()):
                store.load(Model, version, database)
        with running("train") as trainer:
            assert trainer.wait() == 0
    assert not any(store.shelf.folder.glob(".partial-*"))
    assert (traffic.failures, None in traffic.models) == (0, False)
    report({"kills": KILLS, "while storing": unfinished, **traffic.counts})


def dump(folder):
    """Write an import of two tables, whose users are named after the folder."""
    names = [f"{folder.name}-{number}" for number in range(IMPORTED_USERS)]
    edges = [{"user": name, "blog": blog} for name in names for blog in BLOGS]
    write({"users": [{"id": name} for name in names], "follows": edges}, folder)
    return folder


def imported(database, folder):
    """Return how many of its users and follows are stored."""
    keys = select(users.c.key).where(users.c.id.startswith(f"{folder.name}-"))
    with database.write() as connection:  # waits for a commit that was under way
        edges = connection.scalar(select(func.count()).where(follows.c.user.in_(keys)))
        return len(connection.scalars(keys).all()), edges


def is_locked(settings, process):
    """Whether a process holds the write lock. If it does, it is left stopped."""
    process.send_signal(signal.SIGSTOP)
    with closing(Database(settings, busy_seconds=1)) as database:
        try:
            with database.write():
                process.send_signal(signal.SIGCONT)
                return False
        except UnavailableError:
            return True
