"""The real service on a loopback port, and a client that speaks to it as a site would."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import uvicorn

from blogroll.api.app import create_app
from blogroll.api.keys import api_key
from blogroll.cli import main
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore
from blogroll.training.pipeline import train

PROGRAM = Path(sys.executable).with_name("blogroll")


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def path(prefix, id):
    return f"{prefix}/{quote(id, safe='').replace('.', '%2E')}"


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def ids(reply):
    return [blog["id"] for blog in reply["blogs"]]


def load(folder, **tables):
    """Import tables, each a list of rows, into the home that the environment names."""
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["import", str(folder)]) == 0


def retrain(settings):
    """Train, and put the result in service even if it validates badly."""
    with closing(Database.open(settings)) as database:
        version = train(database, settings).version
    ModelStore.open(settings).pin(version)
    return version


class Site(httpx.Client):
    def __init__(self, port, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # The service speaks no TLS, and loading the certificates would take longer than most tests.
        super().__init__(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False, verify=False
        )
        self.port, self.key = port, key

    def recommend(self, user=None, **asked):
        return ok(
            self.post("/recommend/blogs" if user is None else path("/recommend/blogs", user), json=asked)
        )

    def similar(self, blog, **asked):
        return ok(self.get(path("/similar/blogs", blog), params=asked))

    def audience(self, blog, **asked):
        return [user["id"] for user in ok(self.get(path("/recommend/users", blog), params=asked))["users"]]

    def everything(self, user=None, k=100, **asked):
        """The ids on all pages."""
        reply = self.recommend(user, k=k, **asked)
        found = ids(reply)
        while reply["next"]:
            assert len(reply["blogs"]) == k
            reply = self.recommend(user, k=k, cursor=reply["next"], **asked)
            found += ids(reply)
        return found

    def store(self, table, id, **fields):
        return ok(self.put(path(f"/{table}", id), json=fields))

    def change(self, table, id, **fields):
        return ok(self.patch(path(f"/{table}", id), json=fields))

    def erase(self, table, id):
        assert self.delete(path(f"/{table}", id)).status_code == 204

    def event(self, kind, user, blog, **more):
        return self.events([{"kind": kind, "user": user, "blog": blog, **more}])

    def events(self, events):
        return ok(self.post("/events", json={"events": events}))

    def browser(self, **asked):
        return Site(self.port, ok(self.post("/tokens", json=asked))["token"])

    def await_model(self, version):
        eventually(lambda: self.get("/readyz").json().get("model") == version)

    def metric(self, series):
        lines = self.get("/metrics").text.splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(series))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(settings):
    """One worker, in a thread of this process."""
    port = free_port()
    server = uvicorn.Server(
        uvicorn.Config(create_app(settings), port=port, log_config=None, access_log=False, ws="none")
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        eventually(lambda: server.started or not thread.is_alive())
        assert server.started
        with Site(port, api_key(settings)) as site:
            yield site
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def serving_command(settings, log, *options, program=PROGRAM):
    """`blogroll serve`, with the environment's settings. The client's `process` is its parent process."""
    port = free_port()
    command = [program, "serve", "--port", str(port), *options]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            workers = int(options[options.index("--workers") + 1]) if "--workers" in options else 1
            eventually(
                lambda: process.poll() is not None or log.read_text().count("startup complete") == workers
            )
            assert process.poll() is None, log.read_text()
            eventually(lambda: listening(port))
            with Site(port, api_key(settings)) as site:
                site.process = process
                yield site
        finally:
            process.terminate()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
