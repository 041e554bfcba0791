"""What the routes work with: opened when the app starts, and closed when it stops."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from fastapi import Request

from blogroll.api.access import Access
from blogroll.api.metrics import Metrics
from blogroll.serving.blogs import BlogLists
from blogroll.serving.cache import open_cache
from blogroll.serving.cursors import Cursors
from blogroll.serving.experiments import Arms
from blogroll.serving.housekeeping import housekeeping
from blogroll.serving.upkeep import Upkeep
from blogroll.serving.worker import Worker
from blogroll.settings import Settings
from blogroll.storage.database import Database


@dataclass(frozen=True)
class Services:
    worker: Worker
    upkeep: Upkeep
    arms: Arms
    lists: BlogLists
    access: Access
    metrics: Metrics


@contextmanager
def open_services(settings: Settings, key: str, access: Access, metrics: Metrics) -> Iterator[Services]:
    lists = BlogLists(Cursors(key), open_cache(settings), settings.shared_ids, metrics.count_lookup)
    with closing(Database.open(settings)) as database, closing(Worker(database, settings)) as worker:
        upkeep, arms = Upkeep(worker, worker.store.active), Arms(worker)
        upkeep.start(arms.follow_experiment)
        try:
            with housekeeping(database, settings):
                yield Services(worker, upkeep, arms, lists, access, metrics)
        finally:
            upkeep.stop()
            arms.close()


def services_of(request: Request) -> Services:
    return request.scope["state"]["services"]


def worker_of(request: Request) -> Worker:
    return services_of(request).worker
