"""The threads that keep a worker current between requests."""

import logging
import threading
import time
from collections.abc import Callable

from blogroll.serving.chores import Chore, attempt, repeat
from blogroll.serving.following import ModelFollower
from blogroll.serving.live import ReplacedError
from blogroll.serving.worker import Worker
from blogroll.storage.reading import read_site

_POLL_SECONDS = 0.25
_STOP_SECONDS = 5.0

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, worker: Worker, wanted: Callable[[], str | None]) -> None:
        """`wanted` returns the version that the worker should serve."""
        self._worker = worker
        self._follower = ModelFollower(worker, wanted)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    @property
    def model_problem(self) -> str | None:
        return self._follower.problem

    def start(self, *more_chores: Chore) -> None:
        """Return once there is something to serve."""
        self._follower.load_afresh()
        for chore in more_chores:
            attempt(chore)
        self._threads = [
            threading.Thread(target=repeat, args=(chore, _POLL_SECONDS, self._stopping), daemon=True)
            for chore in (self._follower.follow, self._work_off_backlog, *more_chores)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)

    def _work_off_backlog(self) -> None:
        worker, live = self._worker, self._worker.live
        with worker.database.read() as connection:
            site = read_site(connection)
            if live.recount_is_due():
                live.count_follows(connection, site)
        if not live.is_current(site):
            self._catch_up()
        while (live.tags.backlog or live.unprojected) and live is worker.live:
            began = time.monotonic()
            (worker.count_batch if live.tags.backlog else worker.project_batch)(live)
            # Requests get at least as much time as the backlog.
            if self._stopping.wait(time.monotonic() - began):
                return

    def _catch_up(self) -> None:
        try:
            with self._worker.view():
                return
        except ReplacedError:
            log.warning("The database was replaced or restored, so the model is loaded afresh.")
        self._follower.load_afresh()
