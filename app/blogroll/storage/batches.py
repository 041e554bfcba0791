"""Long work on the database, in transactions so short that other writers hardly wait."""

import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection

from blogroll.errors import UnavailableError
from blogroll.storage.database import Database

# Does one batch, and returns whether there may be more.
Step = Callable[[Connection], bool]

ROWS_AT_ONCE = 5_000
# Longer than SQLite's longest pause between tries for the lock, so that a waiting writer gets its turn.
_REST_SECONDS = 0.11
_WORK_SECONDS = 0.2


def work_off(database: Database, step: Step) -> None:
    while work_a_while(database, step, _WORK_SECONDS):
        time.sleep(_REST_SECONDS)


def work_a_while(database: Database, step: Step, seconds: float) -> bool:
    """Return whether to go on. A busy database is no failure: the next round finishes this one's work."""
    deadline = time.monotonic() + seconds
    with suppress(UnavailableError):
        while True:
            with database.write() as connection:
                if not step(connection):
                    break
            if time.monotonic() > deadline:
                return True
    return False
