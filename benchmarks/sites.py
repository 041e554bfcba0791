"""Installations that a benchmark may write to: on the embedded database, or on Postgres with Redis."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.product import Installation
from benchmarks.workload import Workload
from blogroll.storage.schema import metadata
from tests.postgres import Postgres, find_programs
from tests.redis_server import RedisServer


@contextmanager
def empty_site(workload: Workload) -> Iterator[Installation]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(dir=workload.scratch)))
        if not workload.on_postgres:
            yield Installation(home)
            return
        programs = find_programs()
        if not programs or not shutil.which("redis-server"):
            raise SystemExit("--postgres needs Postgres and redis-server to be installed")
        postgres = stack.enter_context(closing(Postgres(programs, durable=True)))
        redis = stack.enter_context(closing(RedisServer(home)))
        yield Installation(home, postgres.new_database(), redis.url)


@contextmanager
def trained_copy(workload: Workload) -> Iterator[Installation]:
    """The copy has the same keys and identity, so the model fits it with no new training."""
    original = workload.trained.home
    with empty_site(workload) as site:
        # A store's files are replaced and never rewritten, so the two can share them.
        shutil.copytree(original / "model_store", site.home / "model_store", copy_function=os.link)
        with closing(sqlite3.connect(original / "blogroll.db")) as source:
            if workload.on_postgres:
                _copy_to_postgres(source, site)
            else:
                with closing(sqlite3.connect(site.home / "blogroll.db")) as target:
                    source.backup(target)
        yield site


def _copy_to_postgres(source: sqlite3.Connection, site: Installation) -> None:
    with site.database() as database, database.write() as connection:
        cursor: Any = connection.connection.cursor()
        for table in metadata.tables.values():
            columns = ", ".join(f'"{column.name}"' for column in table.columns)
            cursor.execute(f"TRUNCATE {table.name}")
            for index in table.indexes:
                index.drop(connection)
            with cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN (FREEZE)") as copy:
                for row in source.execute(f"SELECT {columns} FROM {table.name}"):
                    copy.write_row(row)
            for index in table.indexes:
                index.create(connection)
        cursor.execute("ANALYZE")
