"""What a worker does between requests: follow the active model, and work off the backlog of big writes."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from blogroll.errors import BlogrollError
from blogroll.serving.live import ReplacedError
from blogroll.serving.worker import Worker
from blogroll.storage.reading import read_site

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 15.0
_STOP_SECONDS = 5.0

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, worker: Worker, wanted: Callable[[], str | None]) -> None:
        """`wanted` returns the version that the worker should serve."""
        self._worker = worker
        self._wanted = wanted
        self._stopping = threading.Event()
        self._switching = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._refused: tuple[str, float] | None = None  # a version, and when to try it again
        self.model_problem: str | None = None  # why the active model is not the one in service

    def start(self, *more_chores: Callable[[], None]) -> None:
        """Return once there is something to serve."""
        self._load_afresh()
        for chore in more_chores:
            self._attempt(chore)
        chores = (self.follow_model, self._work_off_backlog, *more_chores)
        self._threads = [
            threading.Thread(target=self._repeat, args=(chore,), daemon=True) for chore in chores
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)

    def follow_model(self) -> None:
        with self._switching:
            active, manifest = self._wanted(), self._worker.manifest
            if active == (manifest.version if manifest else None):
                self.model_problem = None
            elif active and not (
                self._refused and self._refused[0] == active and time.monotonic() < self._refused[1]
            ):
                self._switch(active)

    def _load_afresh(self) -> None:
        """Neither a bad new model nor a restore may become an outage, so an earlier model will do."""
        with self._switching:
            self._refused = None
            before = self._worker.manifest
            self._attempt(self._load_any_model)
            if self._worker.manifest is before:
                self._worker.load(None)

    def _load_any_model(self) -> None:
        wanted, store = self._wanted(), self._worker.store
        if wanted is None or self._switch(wanted):
            return
        for version in (store.active(), *store.earlier()):
            if version not in (None, wanted) and self._attempt(partial(self._worker.load, version)):
                return

    def _switch(self, version: str) -> bool:
        try:
            self._worker.load(version)
        except Exception as error:
            self._refused = (version, time.monotonic() + _RETRY_SECONDS)
            self.model_problem = f"Model {version} was not loaded: {error}"
            log.error(self.model_problem, exc_info=not isinstance(error, BlogrollError))
            return False
        self._refused = self.model_problem = None
        log.info("Serving model %s", version)
        gc.collect()  # the old model's files stay mapped for as long as a cycle holds on to it
        return True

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
        self._load_afresh()

    def _repeat(self, chore: Callable[[], None]) -> None:
        pause = _POLL_SECONDS
        while not self._stopping.wait(pause):
            pause = _POLL_SECONDS if self._attempt(chore) else min(2 * pause, _RETRY_SECONDS)

    def _attempt(self, chore: Callable[[], None]) -> bool:
        try:
            chore()
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, BlogrollError))
            return False
        return True
