"""`blogroll serve` as an operator meets it: processes, logs, metrics, and writes that take long."""

import json
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import delete, select

from blogroll.cli import main
from blogroll.storage import erasure
from blogroll.storage.database import Database
from blogroll.storage.listings import read_shown
from blogroll.storage.schema import follows, purges
from blogroll.storage.writer import writing
from tests.api.service import Site, eventually, ids, listening, load, problem, serving_command
from tests.postgres import PASSWORD

READER = "ponds-reader-0"
LISTS = 'blogroll_request_seconds_count{method="POST",route="/recommend/blogs/{user}",status="200"}'


def lines(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def connection_to_each_worker(site, log, workers):
    """A connection stays with the process that accepted it, which the log names."""
    found = {}

    def connect():
        client = Site(site.port, site.key)
        request = client.get("/users/nobody").headers["x-request-id"]
        (line,) = eventually(lambda: [line for line in lines(log) if line.get("request_id") == request])
        if found.setdefault(line["process"], client) is not client:
            client.close()
        return len(found) == workers

    eventually(connect)
    return list(found.values())


@pytest.mark.only_on("sqlite")
def test_real_workers_read_each_others_writes_and_share_their_metrics(trained, tmp_path):
    log = tmp_path / "serve.log"
    with serving_command(trained, log, "--workers", "2") as site:
        workers = connection_to_each_worker(site, log, 2)
        for turn in range(10):
            writer, reader = workers[turn % 2], workers[1 - turn % 2]
            top = ids(reader.recommend(READER))[0]
            writer.event("block", READER, top)
            assert top not in ids(reader.recommend(READER))
            writer.store("blogs", f"fresh-{turn}", tags=[f"tag-{turn}"])
            assert ids(reader.recommend(READER, tag=f"tag-{turn}")) == [f"fresh-{turn}"]

        for worker in workers:
            eventually(lambda worker=worker: worker.metric(LISTS) == 30)
            assert (
                worker.metric("blogroll_lists_total") == worker.metric("blogroll_cache_lookups_total") == 30
            )
            assert worker.metric("blogroll_model_age_seconds") > 0
            worker.close()
    assert site.process.returncode == 0


@pytest.mark.only_on("sqlite")
def test_a_worker_that_dies_during_a_health_check_is_replaced_at_once(settings, tmp_path):
    log = tmp_path / "serve.log"
    with serving_command(settings, log, "--workers", "2"):
        worker = next(line["process"] for line in lines(log) if "startup complete" in line["message"])
        os.kill(worker, signal.SIGSTOP)
        time.sleep(1.5)  # a check begins twice a second, and now waits
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: f"[{worker}] died" in log.read_text(), seconds=30)


@pytest.mark.only_on("sqlite")
def test_stopping_lets_a_request_finish_and_the_log_holds_no_secret(settings, tmp_path):
    log = tmp_path / "serve.log"
    with serving_command(settings, log) as site:
        token = site.browser(user="private-name").key
        for credential in (site.key, token, f"{site.key}x"):
            Site(site.port, credential).get(f"/recommend/blogs/private-name?about={credential}")
            Site(site.port, None).get(f"/{credential}", headers={"X-Request-ID": "from-the-proxy"})

        with socket.create_connection(("127.0.0.1", site.port)) as slow:
            head = f"PUT /users/ann HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {site.key}\r\n"
            head += "Expect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n"
            slow.sendall(head.encode())
            assert b" 100 " in slow.recv(100)
            site.process.terminate()
            eventually(lambda: not listening(site.port))
            slow.sendall(b"{}")
            assert slow.recv(100).startswith(b"HTTP/1.1 200")
        site.process.wait()

    assert not any(secret in log.read_text() for secret in (site.key, token, "private-name"))
    assert [line["status"] for line in lines(log) if line.get("request_id") == "from-the-proxy"] == [401] * 3


@pytest.mark.only_on("sqlite")
def test_a_port_in_use_is_one_clear_line(client, capsys):
    assert main(["serve", "--port", str(client.port)]) == 1
    assert (
        capsys.readouterr().err
        == f"blogroll: Cannot listen on 127.0.0.1:{client.port}: Address already in use.\n"
    )


@pytest.mark.only_on("sqlite")
def test_metrics_count_fallbacks_and_cache_hits(site):
    site.recommend(READER)
    site.recommend(READER)
    site.event("follow", "chess-reader-0", "baking-1")  # someone else's write leaves the page valid
    site.recommend(READER)
    site.recommend("unknown")
    assert site.metric('blogroll_cache_lookups_total{result="hit"}') == 2
    assert site.metric('blogroll_lists_total{basis="popular"}') == 1


def test_reads_go_on_while_a_long_write_holds_the_database_and_others_queue(trained, site):
    before, queued = site.recommend(READER)["blogs"], threading.Barrier(51)

    def write(number):
        with Site(site.port, site.key) as own:
            queued.wait()
            return own.put(f"/users/late-{number}", json={}).status_code

    with closing(Database.open(trained)) as database, ThreadPoolExecutor(50) as threads:
        with database.write() as connection:  # as an import does
            connection.execute(delete(follows))
            writes = [threads.submit(write, number) for number in range(50)]
            queued.wait()
            for _ in range(5):
                assert site.recommend(READER)["blogs"] == before
                assert all(site.get(path).is_success for path in ("/readyz", f"/users/{READER}", "/metrics"))
                assert site.audience("ponds-1")
            assert not any(each.done() for each in writes)
        assert {each.result() for each in writes} == {200}


def test_a_deleted_hub_is_gone_before_its_edges_are_and_a_restart_finishes_the_purge(trained, either, serve):
    either.store("blogs", "hub")
    either.events([{"kind": "follow", "user": f"fan-{number}", "blog": "hub"} for number in range(5_000)])
    with closing(Database.open(trained)) as database:
        with writing(database) as writer:
            erasure.erase(writer, "blogs", ["hub"])
        for user in (None, "fan-1"):
            assert "hub" not in json.dumps(either.recommend(user, k=100)["blogs"])

        def is_purged():
            with database.read() as connection:
                return connection.execute(select(purges)).first() is None

        assert not is_purged()
        serve(trained)
        eventually(is_purged)


@pytest.mark.only_on("postgres")
def test_while_the_database_is_down_the_answer_is_503_and_recovery_needs_no_help(site, postgres, caplog):
    before = site.recommend(READER)["blogs"]
    postgres.stop()
    try:
        for route in (
            f"GET /recommend/blogs/{READER}",
            "GET /recommend/tags",
            "GET /readyz",
            "DELETE /users/a",
        ):
            response = site.request(*route.split())
            assert PASSWORD not in problem(response, 503)["detail"]
            assert int(response.headers["retry-after"]) > 0
        assert site.get("/healthz").is_success
    finally:
        postgres.start()
    assert site.recommend(READER)["blogs"] == before
    site.event("block", READER, before[0]["id"])
    assert before[0]["id"] not in ids(site.recommend(READER))
    assert PASSWORD not in caplog.text


def test_the_service_drops_old_impressions_unasked(settings, database, serve, tmp_path):
    load(tmp_path / "data", exposures=[{"kind": "impression", "user": "mira", "blog": "pond", "time": 1}])
    serve(settings)

    def is_forgotten():
        with database.read() as connection:
            return not len(read_shown(connection, 0, since=0))

    eventually(is_forgotten)
