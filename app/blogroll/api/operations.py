"""Routes for load balancers and monitoring. They keep off the worker's threads, which may all be waiting."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from typing_extensions import TypedDict

from blogroll.api.replies import reply
from blogroll.api.services import Services, services_of
from blogroll.errors import BlogrollError, UnavailableError
from blogroll.serving.replies import Version
from blogroll.storage.reading import read_site

router = APIRouter(tags=["Operations"])


class Health(TypedDict):
    status: str


class Readiness(Health):
    model: Version


@router.get("/healthz", response_model=Health, openapi_extra={"security": []})
async def health() -> Response:
    """The process is running."""
    return reply({"status": "ok"})


@router.get("/readyz", response_model=Readiness, openapi_extra={"security": []})
async def readiness(request: Request) -> Response:
    """The database answers, and a model is loaded if there is one."""
    services = services_of(request)
    return reply({"status": "ready", "model": await asyncio.to_thread(_check, services)})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, summed over the workers."""
    services = services_of(request)
    failed = services.upkeep.model_problem is not None
    text = await asyncio.to_thread(services.metrics.render, services.worker.manifest, failed)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


def _check(services: Services) -> str | None:
    """Anyone may ask, so the details of a failure go to the log alone."""
    worker = services.worker
    try:
        with worker.database.read() as connection:
            read_site(connection)
        # An older model keeps a worker ready, or one bad model would take every replica out at once.
        waiting = worker.manifest is None and worker.store.active() is not None
    except BlogrollError:
        raise UnavailableError("The database or the model store does not answer. See the log.") from None
    if waiting:
        raise UnavailableError("The active model is not loaded. See the log.")
    return worker.manifest.version if worker.manifest else None
