"""`blogroll experiments`."""

from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from blogroll.errors import NotFoundError

if TYPE_CHECKING:
    from blogroll.serving.verdicts import Verdict


def experiment_commands() -> typer.Typer:
    app = typer.Typer(help="Try a model, or your own list, on some of the users.", rich_markup_mode=None)
    for command in (start, show, stop):
        app.command()(command)
    return app


def start(
    version: Annotated[
        str | None, typer.Argument(help="A version from `blogroll models list`, to try in arm B.")
    ] = None,
    variant: Annotated[
        str | None, typer.Option(metavar="NAME", help="Try the site's own list of this name instead.")
    ] = None,
    share: Annotated[float, typer.Option(help="The share of users in arm B.")] = 0.5,
) -> None:
    """Split the users between the active model (arm A) and a rival (arm B)."""
    from blogroll.serving.switching import begin_experiment
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.model_store import ModelStore

    settings = Settings()
    with closing(Database.open(settings)) as database:
        begun = begin_experiment(database, ModelStore.open(settings), share, version=version, variant=variant)
    typer.echo(f"Experiment {begun.id} is running. See it with `blogroll experiments show`.")


def show(
    id: Annotated[str | None, typer.Argument(help="An earlier experiment; by default the latest.")] = None,
) -> None:
    """Print each arm's follows per impression, with 95% intervals."""
    from blogroll.serving.verdicts import Verdict
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.experiments import read_experiments

    with closing(Database.open(Settings())) as database, database.read() as connection:
        experiments = read_experiments(connection)
        chosen = next((each for each in experiments if id in (None, each.id)), None)
        if chosen is None:
            raise NotFoundError(f"There is no experiment {id or 'yet'}.")
        _print(Verdict.read(connection, chosen))
    if others := [each.id for each in experiments if each is not chosen]:
        typer.echo(f"Other experiments: {', '.join(others)}")


def stop() -> None:
    """End the experiment. Everyone gets the active model again, and the figures are kept."""
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.experiments import stop_experiment

    with closing(Database.open(Settings())) as database:
        stopped = stop_experiment(database)
    if stopped is None:
        raise NotFoundError("No experiment is running.")
    show(stopped.id)


def _print(verdict: "Verdict") -> None:
    experiment = verdict.experiment
    end = "still running" if experiment.stopped is None else f"stopped {_moment(experiment.stopped)}"
    typer.echo(f"Experiment {experiment.id}: started {_moment(experiment.started)}, {end}")
    for letter, arm in (("A", verdict.a), ("B", verdict.b)):
        tally, rate = arm.tally, arm.rate
        counts = f"{tally.users:,} users, {tally.impressions:,} impressions, {tally.follows:,} follows"
        interval = f": {rate.value:.2%} ({rate.low:.2%} to {rate.high:.2%})" if rate else ""
        typer.echo(f"{letter}  {arm.name}  {counts}{interval}")
    typer.echo(verdict.summary)


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
