"""Import and events, each against the bare driver writing the same rows into the same indexes.

They run on the embedded database or, if BLOGROLL_BENCHMARK_POSTGRES is set, on a Postgres started for them.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from sqlalchemy import select

from benchmarks.harness import Row, seconds
from benchmarks.product import Cost, Installation
from benchmarks.workload import Workload
from blogroll.settings import Settings
from blogroll.storage import schema
from blogroll.storage.database import Database
from blogroll.storage.events import apply_events
from blogroll.storage.fields import Event
from tests.postgres import Postgres, find_programs

BATCH, BATCHES = 1_000, 40


def run(workload: Workload) -> Iterator[Row]:
    with ExitStack() as stack:
        urls = [f"sqlite:///{workload.scratch / name}" for name in ("bare.db", "imported.db")]
        if os.environ.get("BLOGROLL_BENCHMARK_POSTGRES"):
            programs = find_programs() or sys.exit("Postgres is not installed")
            server = stack.enter_context(closing(Postgres(programs, durable=True)))
            urls = [server.new_database(), server.new_database()]
        bare, imported = (
            stack.enter_context(closing(Database.open(Settings(database_url=url)))) for url in urls
        )

        cost = _import(workload, urls[1])
        ours, gigabytes = cost.seconds, cost.gigabytes
        theirs = _bulk_load(bare, workload)
        detail = f"{ours:.1f} s against {theirs:.1f} s for {workload.follows.nnz:,} follows"
        yield Row("import", ours / theirs, 2, detail, at_most=True)
        yield Row("import memory", gigabytes / 2, 1, f"{gigabytes:.2f} GB against 2 GB", at_most=True)
        yield _events(imported, workload.seed)


def _import(workload: Workload, url: str) -> Cost:
    """Return what the whole command takes for the follows alone."""
    folder = workload.scratch / "follows"
    folder.mkdir()
    file = workload.follows_file
    (folder / file.name).symlink_to(file.resolve())
    return Installation(workload.scratch, url).run("import", folder)


def _bulk_load(database: Database, workload: Workload) -> float:
    """The driver gets its best case: keys for ids, in key order, in memory, and a large cache."""
    follows = workload.follows.tocoo()
    rows = zip(follows.row.tolist(), follows.col.tolist(), [time.time()] * follows.nnz, strict=True)
    target = 'follows ("user", blog, time)'
    start = time.perf_counter()
    with database.write() as connection:
        cursor: Any = connection.connection.cursor()
        if database.embedded:
            cursor.execute("PRAGMA cache_size = -1000000")
            cursor.executemany(f"INSERT INTO {target} VALUES (?, ?, ?)", rows)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
    return time.perf_counter() - start


def _events(database: Database, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    with database.read() as connection:
        users, blogs = (
            connection.execute(select(each.c.key, each.c.id)).all() for each in (schema.users, schema.blogs)
        )

    def batch() -> list[tuple[Any, Any]]:
        picks = zip(rng.integers(len(users), size=BATCH), rng.integers(len(blogs), size=BATCH), strict=True)
        return [(users[user], blogs[blog]) for user, blog in picks]

    ours, theirs = [], []
    for _ in range(BATCHES):
        now = time.time()
        bodies = [{"kind": "follow", "user": user.id, "blog": blog.id, "time": now} for user, blog in batch()]
        ours.append(seconds(partial(_apply, database, bodies)))
        theirs.append(
            seconds(partial(_upsert, database, [(user.key, blog.key, now) for user, blog in batch()]))
        )
    detail = (
        f"{median(ours) * 1000:.1f} ms against {median(theirs) * 1000:.1f} ms for {BATCH:,}, without HTTP"
    )
    return Row("events", median(ours) / median(theirs), 3, detail, at_most=True)


def _apply(database: Database, bodies: list[dict[str, Any]]) -> None:
    apply_events(database, [Event.model_validate(body) for body in bodies])


def _upsert(database: Database, rows: list[tuple[int, int, float]]) -> None:
    marks = "?, ?, ?" if database.embedded else "%s, %s, %s"
    with database.write() as connection:
        connection.connection.cursor().executemany(
            f"""INSERT INTO follows ("user", blog, time) VALUES ({marks})
            ON CONFLICT ("user", blog) DO UPDATE SET time = excluded.time""",
            rows,
        )
