"""A worker's memory stays level through many users and many changes of model."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from random import Random

from blogroll.storage.model_store import ModelStore
from tests.api.service import load
from tests.faults.traffic import BLOGS
from tests.republishing import republish

CHANGES, REQUESTS_A_CHANGE = 20, 5_000
WARMING_REQUESTS = 2_000


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def test_memory_through_many_users_and_models(trained, replica, tmp_path, report):
    random, requests = Random(0), CHANGES * REQUESTS_A_CHANGE
    names = [f"member-{number}" for number in range(WARMING_REQUESTS + requests)]
    load(tmp_path / "data", follows=[{"user": n, "blog": b} for n in names for b in random.sample(BLOGS, 3)])
    store, versions = ModelStore.open(trained), cycle([republish(trained) for _ in range(3)])
    site, askers = replica(), iter(names)

    def change_model_and_ask(count):
        store.pin(version := next(versions))
        # The plainest client, so that most of the processor goes to the worker.
        with closing(HTTPConnection("127.0.0.1", site.port)) as connection:
            for _ in range(count):
                connection.request("GET", f"/recommend/blogs/{next(askers)}", headers=dict(site.headers))
                reply = json.load(connection.getresponse())
                assert (reply["basis"], len(reply["blogs"])) == ("follows", 10)
        site.await_model(version)
        return resident_megabytes(site.process)

    warm = change_model_and_ask(WARMING_REQUESTS)
    levels = [change_model_and_ask(REQUESTS_A_CHANGE) for _ in range(CHANGES)]
    megabytes = {"MB warm": round(warm), "MB at most": round(max(levels)), "MB at last": round(levels[-1])}
    report({"requests": requests, "model changes": CHANGES, **megabytes})
    assert max(levels) <= 1.15 * warm, levels
