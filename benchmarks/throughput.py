"""Uncached blog lists a second from one worker, against implicit behind FastAPI. The load comes from wrk."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
from sqlalchemy import exists, select

from benchmarks import peer
from benchmarks.harness import Row
from benchmarks.product import KEY, listening
from benchmarks.workload import Workload
from blogroll.storage.schema import follows, users

WARM_UP_SECONDS, SECONDS, CONNECTIONS, MOST_USERS = 3, 10, 4, 50_000
# Each user is asked for once, so that no cache can help.
SCRIPT = """
local users = io.lines(%r)
request = function() return wrk.format(nil, "/recommend/blogs/" .. (users() or wrk.thread:stop() or "")) end
"""


def run(workload: Workload) -> Iterator[Row]:
    if not shutil.which("wrk"):
        raise SystemExit("the throughput benchmark needs wrk")
    site, rng = workload.trained, np.random.default_rng(workload.seed)
    with site.database() as database, database.read() as reading:
        ids = reading.scalars(select(users.c.id).where(exists().where(follows.c.user == users.c.key))).all()
    # The peer holds its follows in memory. Ours may have left the page cache while it was being fitted.
    (site.home / "blogroll.db").read_bytes()
    with site.serving() as server:
        ours = _rate(server.port, (ids[i] for i in rng.permutation(len(ids))[:MOST_USERS]), workload.scratch)

    command = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.peer:app", "--no-access-log"]
    environment = os.environ | {peer.FOLDER: str(workload.peer_folder)}
    with listening(command, environment, workload.scratch / "peer.log") as server:
        rows = rng.permutation(np.flatnonzero(np.diff(workload.follows.indptr)))[:MOST_USERS]
        theirs = _rate(server.port, map(str, rows), workload.scratch)
    yield Row("lists a second", ours / theirs, 10, f"{ours:.0f} against implicit's {theirs:.0f}")


def _rate(port: int, ids: Iterable[str], scratch: Path) -> float:
    """The warm-up asks for other users."""
    users = list(ids)
    _load(port, users[: len(users) // 4], WARM_UP_SECONDS, scratch)
    return _load(port, users[len(users) // 4 :], SECONDS, scratch)


def _load(port: int, ids: list[str], seconds: int, scratch: Path) -> float:
    (scratch / "users").write_text("".join(f"{quote(id, safe='')}\n" for id in ids))
    (scratch / "load.lua").write_text(SCRIPT % str(scratch / "users"))
    load = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-H", f"Authorization: Bearer {KEY}"]
    report = subprocess.check_output(
        ["wrk", *load, "-s", scratch / "load.lua", f"http://127.0.0.1:{port}"], text=True
    )
    rate = re.search(r"Requests/sec: +([\d.]+)", report)
    if not rate or "Non-2xx" in report:
        raise SystemExit(report)
    return float(rate[1])
