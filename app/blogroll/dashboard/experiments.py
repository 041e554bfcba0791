"""The page of experiments: start, watch, stop."""

from fastapi import Request, Response
from pydantic import BaseModel

from blogroll.dashboard.backend import backend_of
from blogroll.dashboard.guard import ROOT, form_as, pages
from blogroll.dashboard.rendering import go_to, render
from blogroll.serving.switching import begin_experiment
from blogroll.serving.verdicts import Verdict
from blogroll.storage.experiments import read_experiments, stop_experiment

router = pages()

_PAGE = f"{ROOT}/experiments"


class Plan(BaseModel):
    version: str | None = None
    variant: str | None = None
    percent: float = 50


@router.get("/experiments")
def experiments(request: Request, id: str | None = None) -> Response:
    worker = backend_of(request).worker
    with worker.database.read() as connection:
        every = read_experiments(connection)
        chosen = next((each for each in every if id in (None, each.id)), None)
        verdict = Verdict.read(connection, chosen) if chosen else None
    active = worker.store.active()
    return render(
        request,
        "experiments.html",
        verdict=verdict,
        others=[each for each in every if each is not chosen],
        running=any(each.stopped is None for each in every),
        challengers=[version for version in reversed(worker.store.versions()) if version != active],
    )


@router.post("/experiments/start")
def start(request: Request) -> Response:
    worker, plan = backend_of(request).worker, form_as(Plan, request)
    share = plan.percent / 100
    begin_experiment(worker.database, worker.store, share, version=plan.version, variant=plan.variant)
    return go_to(_PAGE)


@router.post("/experiments/stop")
def stop(request: Request) -> Response:
    stop_experiment(backend_of(request).worker.database)
    return go_to(_PAGE)
