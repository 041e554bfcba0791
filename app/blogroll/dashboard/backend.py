"""What the dashboard needs of the service that it is part of."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fastapi import Request

from blogroll.dashboard.sessions import Sessions
from blogroll.serving.blogs import BlogLists
from blogroll.serving.upkeep import Upkeep
from blogroll.serving.worker import Worker
from blogroll.storage.statistics import Counts


@dataclass(frozen=True)
class Backend:
    sessions: Sessions
    worker: Worker
    upkeep: Upkeep
    lists: BlogLists
    metrics: Callable[[], bytes]  # in Prometheus's text format
    counts: Counts = field(default_factory=Counts)


def backend_of(request: Request) -> Backend:
    return request.scope["state"]["dashboard"]
