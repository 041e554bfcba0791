"""The page of model versions: compare, activate, roll back."""

from contextlib import suppress

from fastapi import Request, Response

from blogroll.dashboard.backend import backend_of
from blogroll.dashboard.guard import ROOT, pages
from blogroll.dashboard.rendering import go_to, render
from blogroll.errors import NotFoundError
from blogroll.serving import switching
from blogroll.storage.experiments import versions_in_use
from blogroll.storage.manifest import Manifest, Pointer
from blogroll.storage.model_store import ModelStore, UnusableModelError
from blogroll.training.report import figures_of, reports_of

router = pages()

_PAGE = f"{ROOT}/models"


@router.get("/models")
def models(request: Request, compare: str | None = None) -> Response:
    worker = backend_of(request).worker
    store = worker.store
    manifests = {version: _readable(store, version) for version in reversed(store.versions())}
    figures = {version: figures_of(reports_of(each.reports)) for version, each in manifests.items() if each}
    pointer, earlier = Pointer(), None
    with suppress(UnusableModelError):  # activating a version from this page repairs the pointer
        pointer, earlier = store.pointer(), next(iter(store.earlier()), None)
    rivals = [version for version in (compare, earlier, *figures) if version != pointer.active]
    return render(
        request,
        "models.html",
        manifests=manifests,
        figures=figures,
        pointer=pointer,
        earlier=earlier,
        rival=next((version for version in rivals if version in figures), None),
        in_use=versions_in_use(worker.database),
        problem=backend_of(request).upkeep.model_problem,
    )


@router.post("/models/activate")
def activate(request: Request) -> Response:
    worker = backend_of(request).worker
    switching.activate(worker.database, worker.store, request.state.form.get("version", ""))
    return go_to(_PAGE)


@router.post("/models/rollback")
def roll_back(request: Request) -> Response:
    worker = backend_of(request).worker
    switching.roll_back(worker.database, worker.store)
    return go_to(_PAGE)


@router.post("/models/unpin")
def unpin(request: Request) -> Response:
    backend_of(request).worker.store.unpin()
    return go_to(_PAGE)


def _readable(store: ModelStore, version: str) -> Manifest | None:
    try:
        return store.manifest(version)
    except (NotFoundError, UnusableModelError):
        return None
