"""Keeping a worker on the model that it should serve, or on the best stand-in."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from blogroll.serving.chores import RETRY_SECONDS, attempt, log_failure
from blogroll.serving.worker import Worker

log = logging.getLogger(__name__)


class ModelFollower:
    def __init__(self, worker: Worker, wanted: Callable[[], str | None]) -> None:
        """`wanted` returns the version that the worker should serve."""
        self._worker = worker
        self._wanted = wanted
        self._switching = threading.Lock()
        self._refused: tuple[str | None, float] = (None, 0.0)  # a version, and when to try it again
        self.problem: str | None = None  # why the wanted model is not the one in service

    def follow(self) -> None:
        with self._switching:
            wanted, manifest = self._wanted(), self._worker.manifest
            refused, until = self._refused
            if wanted == (manifest.version if manifest else None):
                self.problem = None
            elif wanted and (wanted != refused or time.monotonic() >= until):
                self._switch(wanted)

    def load_afresh(self) -> None:
        """Neither a bad new model nor a restore may become an outage, so an earlier model will do."""
        with self._switching:
            before = self._worker.manifest
            attempt(self._load_any_model)
            if self._worker.manifest is before:
                self._worker.load(None)

    def _load_any_model(self) -> None:
        wanted, store = self._wanted(), self._worker.store
        if wanted is None or self._switch(wanted):
            return
        for version in (store.active(), *store.earlier()):
            if version not in (None, wanted) and attempt(partial(self._worker.load, version)):
                return

    def _switch(self, version: str) -> bool:
        try:
            self._worker.load(version)
        except Exception as error:
            self._refused = (version, time.monotonic() + RETRY_SECONDS)
            self.problem = f"Model {version} was not loaded: {error}"
            log_failure(self.problem, error)
            return False
        self._refused, self.problem = (None, 0.0), None
        log.info("Serving model %s", version)
        gc.collect()  # the old model's files stay mapped for as long as a cycle holds on to it
        return True
