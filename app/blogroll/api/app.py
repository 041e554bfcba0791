"""The application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from blogroll.api import blogs, events, operations, tags, tokens
from blogroll.api.access import Access
from blogroll.api.gate import Gate
from blogroll.api.keys import api_key
from blogroll.api.metrics import Metrics
from blogroll.api.observer import Observer
from blogroll.api.openapi import describe
from blogroll.api.problems import render_problems
from blogroll.api.records import records_router
from blogroll.api.services import Services, open_services
from blogroll.dashboard.backend import Backend
from blogroll.dashboard.routes import add_dashboard
from blogroll.dashboard.sessions import Sessions
from blogroll.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    key = api_key(settings)
    access, metrics = Access(key, settings.token_requests_per_minute), Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Services | Backend]]:
        with open_services(settings, key, access, metrics) as services:
            sessions, counted = Sessions(key, services.worker.database), partial(metrics.render, None, False)
            dashboard = Backend(sessions, services.worker, services.upkeep, services.lists, counted)
            yield {"services": services, "dashboard": dashboard}

    app = FastAPIOffline(
        title="blogroll",
        version=version("blogroll"),
        lifespan=lifespan,
        static_url="/static/openapi",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.openapi = partial(describe, app)  # type: ignore[method-assign]
    render_problems(app)
    routers = blogs.router, tags.router, events.router, records_router(), tokens.router, operations.router
    for router in routers:
        app.include_router(router)
    add_dashboard(app)

    # The last one added sees a request first.
    app.add_middleware(Gate, access=access)
    app.add_middleware(Observer, metrics=metrics)
    if origins := [origin.rstrip("/") for origin in settings.cors_origins.replace(",", " ").split()]:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After", "X-Request-ID"],
            max_age=7200,
        )
    return app
