"""Import and events, each against the bare driver writing the same rows into the same indexes."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import numpy as np
from sqlalchemy import select

from benchmarks.client import Call, client_of
from benchmarks.harness import Row, ceiling, memory_ceiling, seconds
from benchmarks.product import Installation
from benchmarks.sites import empty_site
from benchmarks.workload import Workload
from blogroll.storage import schema
from blogroll.storage.database import Database

BATCH, BATCHES = 1_000, 40


def run(workload: Workload) -> Iterator[Row]:
    with empty_site(workload) as site, site.database() as database:
        theirs = _bulk_load(database, workload)
    for format in ("csv", "parquet"):
        with empty_site(workload) as site:
            ours = site.run("import", workload.keep(f"follows-{format}", partial(_write, workload, format)))
            yield ceiling(f"import, {format}", ours.seconds, theirs, 2)
            yield memory_ceiling(f"import memory, {format}", ours.gigabytes, 2)
            if format == "parquet":
                yield _events(site, workload.seed)


def _write(workload: Workload, format: str, folder: Path) -> None:
    """Write the follows alone."""
    folder.mkdir()
    with duckdb.connect() as duck:
        follows = duck.table_function("query_table", [str(workload.follows_file)])
        (follows.write_csv if format == "csv" else follows.write_parquet)(str(folder / f"follows.{format}"))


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


def _events(site: Installation, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    ours, theirs = [], []
    with site.database() as database:
        with database.read() as connection:
            users, blogs = (
                connection.execute(select(each.c.key, each.c.id)).all()
                for each in (schema.users, schema.blogs)
            )

        def batch() -> list[tuple[Any, Any]]:
            picks = zip(
                rng.integers(len(users), size=BATCH), rng.integers(len(blogs), size=BATCH), strict=True
            )
            return [(users[user], blogs[blog]) for user, blog in picks]

        with client_of(site) as client:
            for _ in range(BATCHES):
                now = time.time()
                events = [
                    {"kind": "follow", "user": user.id, "blog": blog.id, "time": now}
                    for user, blog in batch()
                ]
                ours.append(client.seconds(Call("POST", "/events", {"events": events})))
                rows = [(user.key, blog.key, now) for user, blog in batch()]
                theirs.append(seconds(partial(_upsert, database, rows)))
    return ceiling(f"POST /events, {BATCH:,} follows", median(ours), median(theirs), 3)


def _upsert(database: Database, rows: list[tuple[int, int, float]]) -> None:
    marks = "?, ?, ?" if database.embedded else "%s, %s, %s"
    with database.write() as connection:
        connection.connection.cursor().executemany(
            f"""INSERT INTO follows ("user", blog, time) VALUES ({marks})
            ON CONFLICT ("user", blog) DO UPDATE SET time = excluded.time""",
            rows,
        )
