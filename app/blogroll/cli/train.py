"""`blogroll train`."""

import gc
import time
from contextlib import closing, nullcontext
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from blogroll.cli.durations import parse_duration
from blogroll.cli.failures import explain
from blogroll.cli.options import Seed

if TYPE_CHECKING:
    from blogroll.settings import Settings


def train(
    every: Annotated[
        timedelta | None,
        typer.Option(
            parser=parse_duration, metavar="TIME", help="Keep running, and train this often: 30m, 6h, 1d."
        ),
    ] = None,
    seed: Seed = 0,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Encode and fit on the Ray cluster whose head is at HOST:PORT."),
    ] = None,
) -> None:
    """Train a model on the stored data, validate it and put it live."""
    from blogroll.settings import Settings

    settings = Settings()
    if every is None:
        train_once(settings, seed, ray)
        return
    while True:
        due = time.monotonic() + every.total_seconds()
        try:
            train_once(settings, seed, ray)
        except Exception as error:  # the schedule outlives an outage
            typer.echo(f"blogroll: {explain(error)}", err=True)
        gc.collect()
        pause = max(0, due - time.monotonic())
        typer.echo(
            f"The next training starts at {datetime.now() + timedelta(seconds=pause):%Y-%m-%d %H:%M:%S}."
        )
        time.sleep(pause)


def train_once(settings: "Settings", seed: int, ray: str | None = None) -> None:
    from blogroll.cli.training_summary import show_outcome, shown_progress
    from blogroll.models.cluster import LOCAL
    from blogroll.storage.database import Database
    from blogroll.training import pipeline
    from blogroll.training.ray_cluster import ray_cluster

    # A snapshot is millions of small objects with no cycles, which the collector would keep rescanning.
    gc.set_threshold(100_000)
    with (
        closing(Database.open(settings)) as database,
        nullcontext(LOCAL) if ray is None else ray_cluster(ray) as cluster,
        shown_progress() as progress,
    ):
        outcome = pipeline.train(database, settings, seed, progress, cluster)
    show_outcome(outcome)
