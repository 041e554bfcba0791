"""Which changes a database has been through.

A restored database hands out the same keys again, to other users and blogs. It never hands out the same
change numbers, so a number names one state of the site, and whatever was derived from that state (a model,
a worker's memory, a cached page) is good for exactly those databases whose history holds the number.
"""

import secrets
import time
from contextlib import suppress
from functools import cache

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from blogroll.storage.database import BusyError, Database
from blogroll.storage.prepared import Prepared
from blogroll.storage.schema import history

_LONGEST_STEP = 1_000_000


def change_after(change: int) -> int:
    """The clock, in nanoseconds. The random step keeps two histories apart even if it was set back."""
    return max(change, time.time_ns()) + 1 + secrets.randbelow(_LONGEST_STEP)


def has_been_through(connection: Connection, change: int) -> bool:
    return bool(_find().rows(connection, change=change))


def superseded_by(moment: float) -> ColumnElement[bool]:
    """The condition that a row of the history was no longer the latest at that time."""
    latest = select(func.max(history.c.change)).where(history.c.change < int(moment * 1e9))
    return history.c.change < latest.correlate(None).scalar_subquery()


def keep_for_model(database: Database, change: int) -> None:
    """Stop a change from expiring. An import that is under way is waited for."""
    while True:
        with suppress(BusyError), database.write() as connection:
            connection.execute(history.update().where(history.c.change == change).values(trained=True))
            return


@cache
def _find() -> Prepared:
    return Prepared(select(history.c.change).where(history.c.change == bindparam("change")))
