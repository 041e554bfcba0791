"""Redis and Postgres fail under two replicas, and many writers meet on them."""

import signal
import time

import pytest

from tests.api.service import eventually, problem
from tests.cli.test_long_running import read_until, running
from tests.faults.traffic import under_load

pytestmark = pytest.mark.parametrize("backend", ["postgres"])

RESTARTS = 3


def test_redis_emptied_hung_and_stopped(redis, replica, report):
    with under_load(replica(), replica()) as traffic:
        redis.flushall()
        traffic.go_on()
        redis.process.send_signal(signal.SIGSTOP)
        traffic.go_on(50)
        redis.process.send_signal(signal.SIGCONT)
        redis.flushall()
        eventually(lambda: redis.dbsize() >= 50)
        lives = [redis.ttl(key) for key in redis.scan_iter()]
        redis.process.kill()
    assert (traffic.failures, min(lives) > 0) == (0, True)
    report({"keys, all with an expiry": len(lives), **traffic.counts})


def test_postgres_restarted(postgres, replica, report):
    sites, recoveries = (replica(), replica()), []
    with under_load(*sites) as traffic:
        for number in range(RESTARTS):
            postgres.stop("immediate" if number % 2 else "fast")
            try:
                traffic.go_on(counted="refused with 503")
                for site in sites:
                    problem(site.get("/readyz"), 503)
                    assert site.get("/healthz").is_success
            finally:
                postgres.start()
            began = time.monotonic()
            traffic.go_on(1)
            recoveries.append(time.monotonic() - began)
            traffic.go_on()
    assert (traffic.counts["cut off"], len(traffic.models)) == (0, 1)
    report({"restarts": RESTARTS, "most seconds to recover": round(max(recoveries), 1), **traffic.counts})


def test_concurrent_writers_on_two_replicas(redis, replica, report):
    with under_load(replica(), replica(), clients=8) as traffic:
        traffic.go_on(300)
    assert traffic.failures == 0
    report(traffic.counts)


def test_postgres_restarted_during_training(trained, postgres, report):
    with running("train", "--every", "1s") as trainer:
        read_until(trainer, "Encoding users")
        postgres.stop("immediate")
        try:
            printed = read_until(trainer, "The next training")
        finally:
            postgres.start()
        assert "blogroll: The database is unavailable" in printed
        read_until(trainer, "Done")
    report({"restarts": 1})
