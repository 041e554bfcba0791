"""Room to work in, for a job that passes over a whole site."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

_CACHE_KIBIBYTES = 300_000  # about the records of a million users and blogs; taken only as it is needed
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def large_cache(connection: Connection) -> Iterator[None]:
    """Edges name records in no order, so with its usual cache SQLite would read a page for nearly each."""
    if connection.dialect.name != "sqlite":
        yield
        return
    usual = connection.exec_driver_sql("PRAGMA cache_size").scalar_one()
    connection.exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KIBIBYTES}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA cache_size = {usual}")


@contextmanager
def rare_collections() -> Iterator[None]:
    """Rows are made in batches and form no cycles, so the garbage collector would walk them for nothing."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
