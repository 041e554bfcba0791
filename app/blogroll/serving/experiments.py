"""Answering each user from their arm of the running experiment."""

import gc
from dataclasses import dataclass

from blogroll.serving.replies import BlogList, reply_id
from blogroll.serving.upkeep import Upkeep
from blogroll.serving.worker import Worker
from blogroll.storage.experiments import Experiment, read_running


@dataclass(frozen=True, slots=True)
class Assignment:
    """Where a user's list comes from, and how it is labelled."""

    worker: Worker
    mark: str = ""
    version: str | None = None  # the model that the arm is meant to try
    variant: str | None = None

    def label(self, found: BlogList) -> dict[str, object]:
        if self.variant is not None:
            return {"id": reply_id(), **found, "variant": self.variant}
        # A list from a stand-in, as after a failed load, must not count for the arm.
        counts = self.version is None or self.version == found["model"]
        return {"id": self.mark + reply_id() if counts else reply_id(), **found}


@dataclass(frozen=True, slots=True)
class _Split:
    experiment: Experiment
    a: Assignment
    b: Assignment


class Arms:
    """A challenger gets a whole worker of its own, so that it keeps every rule by the same code."""

    def __init__(self, worker: Worker) -> None:
        self._outside = Assignment(worker)
        self._split: _Split | None = None
        self._upkeep: Upkeep | None = None

    def assign(self, user: str | None) -> Assignment:
        split = self._split
        if split is None or user is None:
            return self._outside
        return split.b if split.experiment.arm_of(user) == "b" else split.a

    def follow_experiment(self) -> None:
        """Called between requests, which therefore never read the experiment themselves."""
        with self._outside.worker.database.read() as connection:
            running = read_running(connection)
        if running != (self._split.experiment if self._split else None):
            self.close()
            self._split = self._open(running) if running else None

    def close(self) -> None:
        """Requests under way keep the challenger, whose threads and files go with the last of them."""
        upkeep, self._split, self._upkeep = self._upkeep, None, None
        if upkeep is not None:
            upkeep.stop()
            del upkeep
            gc.collect()

    def _open(self, experiment: Experiment) -> _Split:
        worker = self._outside.worker
        a = Assignment(worker, experiment.mark("a"), experiment.control)
        if experiment.challenger is None:
            return _Split(experiment, a, Assignment(worker, variant=experiment.variant))
        rival = Worker(worker.database, worker.settings)
        self._upkeep = Upkeep(rival, lambda: experiment.challenger)
        self._upkeep.start()
        return _Split(experiment, a, Assignment(rival, experiment.mark("b"), experiment.challenger))
