"""`blogroll models`."""

from contextlib import closing
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from blogroll.cli.durations import parse_duration

if TYPE_CHECKING:
    from blogroll.storage.database import Database
    from blogroll.storage.experiments import Experiment
    from blogroll.storage.model_store import ModelStore


def model_commands() -> typer.Typer:
    app = typer.Typer(help="List, switch and remove model versions.", rich_markup_mode=None)
    app.command("list")(list_models)
    for command in (activate, rollback, unpin, prune):
        app.command()(command)
    return app


def list_models() -> None:
    """Show the stored versions, newest first, with their validation figures."""
    from blogroll.storage.model_store import UnusableModelError

    store = _store()
    versions = store.versions()
    try:
        pointer = store.pointer()
        states = {pointer.active: "active, pinned" if pointer.pinned else "active"}
    except UnusableModelError as error:
        typer.echo(error, err=True)
        states = {}
    if not versions:
        typer.echo("There are no models yet. Run `blogroll train`.")
    for version in reversed(versions):
        typer.echo(f"{version}  {states.get(version, ''):14}  {_describe(store, version)}")


def activate(version: Annotated[str, typer.Argument(help="A version from `blogroll models list`.")]) -> None:
    """Put a version live and pin it, so that training does not replace it."""
    from blogroll.serving import switching

    with _database() as database:
        _announce(version, switching.activate(database, _store(), version))


def rollback() -> None:
    """Go back to the version that was active before, and pin it."""
    from blogroll.serving import switching

    with _database() as database:
        _announce(*switching.roll_back(database, _store()))


def unpin() -> None:
    """Let the next training replace the active version."""
    _store().unpin()
    typer.echo("No model is pinned. The next training may replace the active one.")


def prune(
    older_than: Annotated[
        timedelta | None,
        typer.Option(parser=parse_duration, metavar="TIME", help="Only versions older than this: 12h, 7d."),
    ] = None,
) -> None:
    """Remove all versions but the active one, one to roll back to, and one in an experiment."""
    from blogroll.storage.experiments import versions_in_use

    store = _store()
    # A version that a trainer has stored and is about to activate must not go.
    with _database() as database, store.sole_trainer(database):
        removed = store.prune(older_than or timedelta(), versions_in_use(database))
    typer.echo(f"Removed {', '.join(removed)}." if removed else "There was nothing to remove.")


def _store() -> "ModelStore":
    from blogroll.settings import Settings
    from blogroll.storage.model_store import ModelStore

    return ModelStore.open(Settings())


def _database() -> "closing[Database]":
    from blogroll.settings import Settings
    from blogroll.storage.database import Database

    return closing(Database.open(Settings()))


def _announce(version: str, ended: "Experiment | None") -> None:
    if ended:
        typer.echo(f"Experiment {ended.id} is stopped.")
    typer.echo(f"Model {version} is active, and pinned until `blogroll models unpin`.")


def _describe(store: "ModelStore", version: str) -> str:
    from blogroll.storage.model_store import UnusableModelError
    from blogroll.training.report import reports_of

    try:
        manifest = store.manifest(version)
    except UnusableModelError:
        return "corrupt"
    megabytes = sum(file.size for file in manifest.files.values()) / 1e6
    figures = [
        f"{part} {figure.measure} {figure.value:.3f} (popularity {figure.popular:.3f})"
        for part, report in reports_of(manifest.reports).items()
        for figure in report.figures[:1]
    ]
    return "  ".join([f"{megabytes:8,.1f} MB", *figures])
