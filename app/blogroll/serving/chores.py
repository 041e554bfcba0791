"""Background work, which outlives its own failures."""

import logging
import threading
from collections.abc import Callable

from blogroll.errors import BlogrollError

Chore = Callable[[], None]

RETRY_SECONDS = 15.0

log = logging.getLogger(__name__)


def repeat(chore: Chore, seconds: float, stopping: threading.Event) -> None:
    """Do a chore after every pause. Failures lengthen a short one."""
    pause = seconds
    while not stopping.wait(pause):
        pause = seconds if attempt(chore) else max(seconds, min(2 * pause, RETRY_SECONDS))


def attempt(chore: Chore) -> bool:
    try:
        chore()
    except Exception as error:
        log_failure(str(error), error)
        return False
    return True


def log_failure(message: str, error: Exception) -> None:
    """Only an error that nobody foresaw gets a traceback."""
    log.error("%s", message, exc_info=not isinstance(error, BlogrollError))
