"""Removing, every hour, the rows that nothing needs any more."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from blogroll.serving.chores import attempt, repeat
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.erasure import purge
from blogroll.storage.expiry import expire

_EVERY_SECONDS = 3600


@contextmanager
def housekeeping(database: Database, settings: Settings) -> Iterator[None]:
    """Leaving does not wait for a round to end: the next start goes on from where it stopped."""
    stopping = threading.Event()

    def tidy() -> None:
        purge(database)
        expire(database, time.time(), settings.impression_days)

    def keep_house() -> None:
        attempt(tidy)
        repeat(tidy, _EVERY_SECONDS, stopping)

    threading.Thread(target=keep_house, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
