"""Redis saves work, and is never needed for a right answer."""

import shutil
import signal
from contextlib import closing

import pytest
from redis import Redis

from blogroll.cli import main
from blogroll.settings import Settings
from tests.api.service import eventually, free_port, ids
from tests.outside import need
from tests.redis_server import RedisServer

pytestmark = pytest.mark.only_on("sqlite")

READER = "ponds-reader-0"
HITS = 'blogroll_cache_lookups_total{result="hit"}'


@pytest.fixture
def redis(tmp_path, settings, monkeypatch):
    need(shutil.which("redis-server"), "redis-server is not installed")
    with closing(RedisServer(tmp_path)) as server, Redis.from_url(server.url) as client:
        monkeypatch.setenv("BLOGROLL_REDIS_URL", server.url)
        client.process = server.process
        yield client


def test_workers_share_pages_and_every_key_expires(trained, redis, serve):
    first, second = serve(Settings()), serve(Settings())
    assert first.recommend(READER)["blogs"] == second.recommend(READER)["blogs"]
    assert second.metric(HITS) == 1
    assert redis.keys()
    assert all(redis.ttl(key) > 0 for key in redis.keys())  # noqa: SIM118 - not a dict


FAULTS = {
    "stopped": lambda redis: redis.process.kill(),
    "hung": lambda redis: redis.process.send_signal(signal.SIGSTOP),
    "emptied": lambda redis: redis.flushall(),
    "garbled": lambda redis: redis.mset(dict.fromkeys(redis.keys(), "garbage")),
    "full": lambda redis: redis.config_set("maxmemory", 1),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_answers_stay_right_whatever_befalls_it(trained, redis, serve, fault):
    site = serve(Settings())
    before = ids(site.recommend(READER))
    fault(redis)
    site.event("follow", "chess-reader-0", "baking-1")
    assert ids(site.recommend(READER)) == before
    site.event("block", READER, before[0])
    after = ids(site.recommend(READER))
    assert (len(after), before[0] in after) == (10, False)


def test_it_is_used_again_once_it_recovers(trained, redis, serve):
    site = serve(Settings())
    redis.process.send_signal(signal.SIGSTOP)
    site.recommend(READER)
    redis.process.send_signal(signal.SIGCONT)
    askers = (f"visitor-{number}" for number in range(10_000))
    eventually(lambda: site.recommend(next(askers)) and redis.keys())


def test_a_bad_url_is_named_without_its_password(settings, monkeypatch, capsys):
    monkeypatch.setenv("BLOGROLL_REDIS_URL", "rediz://:hunter2@127.0.0.1")
    assert main(["serve", "--port", str(free_port())]) == 1
    message = capsys.readouterr().err
    assert ("BLOGROLL_REDIS_URL" in message, "hunter2" in message) == (True, False)
