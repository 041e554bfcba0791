"""Removing, every hour, the rows that nothing needs any more."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from blogroll.errors import BlogrollError
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.erasure import purge
from blogroll.storage.expiry import expire

_EVERY_SECONDS = 3600

log = logging.getLogger(__name__)


@contextmanager
def housekeeping(database: Database, settings: Settings) -> Iterator[None]:
    """Leaving does not wait for a round to end: the next start goes on from where it stopped."""
    stopping = threading.Event()

    def keep_house() -> None:
        while not stopping.is_set():
            try:
                purge(database)
                expire(database, time.time(), settings.impression_days)
            except Exception as error:
                log.error("%s", error, exc_info=not isinstance(error, BlogrollError))
            stopping.wait(_EVERY_SECONDS)

    threading.Thread(target=keep_house, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
