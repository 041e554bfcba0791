"""Everything that the dashboard adds to the application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from blogroll.dashboard import experiments, models, overview, playground, sign_in


def add_dashboard(app: FastAPI) -> None:
    for part in (sign_in, overview, playground, models, experiments):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(packages=[("blogroll.dashboard", "static")]))
    app.state.tabs = {
        "Overview": "/dashboard",
        "Playground": "/dashboard/playground",
        "Models": "/dashboard/models",
        "Experiments": "/dashboard/experiments",
    }
    app.state.notice = None
