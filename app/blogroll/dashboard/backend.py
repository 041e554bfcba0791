"""What the dashboard needs of the service that it is part of."""

from collections.abc import Callable
from dataclasses import dataclass

from fastapi import Request

from blogroll.dashboard.sessions import Sessions
from blogroll.serving.blogs import BlogLists
from blogroll.serving.upkeep import Upkeep
from blogroll.serving.worker import Worker


@dataclass(frozen=True)
class Backend:
    sessions: Sessions
    worker: Worker
    upkeep: Upkeep
    lists: BlogLists
    metrics: Callable[[], bytes]  # in Prometheus's text format


def backend_of(request: Request) -> Backend:
    return request.scope["state"]["dashboard"]
