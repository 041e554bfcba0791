"""Experiments: which one is running, who is in which arm, and what each arm's users did."""

import secrets
import time
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Double, case, cast, func, select

from blogroll.arrays import NO_KEY
from blogroll.errors import ConflictError
from blogroll.storage.database import Database
from blogroll.storage.schema import experiments, exposures, users

Arm = Literal["a", "b"]


@dataclass(frozen=True, slots=True)
class Experiment:
    """Arm A gets the active model. Arm B gets the model `challenger`, or the site's own list `variant`."""

    id: str
    started: float
    stopped: float | None
    share: float  # of the users, in arm B
    control: str | None  # the model that stays active while there is a challenger
    challenger: str | None
    variant: str | None
    tallies: str | None = None  # see `settle_experiments`

    @property
    def versions(self) -> list[str]:
        """The models that the experiment cannot do without."""
        return [version for version in (self.control, self.challenger) if version]

    def arm_of(self, user: str) -> Arm:
        """The same on every worker, and independent from one experiment to the next."""
        draw = blake2b(user.encode(), digest_size=8, key=self.id.encode()).digest()
        return "b" if int.from_bytes(draw) < self.share * 2**64 else "a"

    def mark(self, arm: Arm) -> str:
        """The start of the id of an arm's replies, by which the events that they lead to are recognised."""
        return f"{self.id}-{arm}-"


@dataclass(frozen=True, slots=True)
class Tally:
    """Sums over an arm's users, where n is a user's impressions and f the shown blogs that they followed."""

    users: int = 0
    impressions: int = 0  # Σn
    follows: int = 0  # Σf
    nn: int = 0  # Σn²
    nf: int = 0  # Σnf
    ff: int = 0  # Σf²


TALLIES = TypeAdapter(tuple[Tally, Tally])


def start_experiment(
    database: Database,
    share: float,
    *,
    control: str | None = None,
    challenger: str | None = None,
    variant: str | None = None,
) -> Experiment:
    experiment = Experiment(secrets.token_hex(4), time.time(), None, share, control, challenger, variant)
    with database.write() as connection:
        if running := read_running(connection):
            raise ConflictError(f"Experiment {running.id} is still running. Stop it first.")
        connection.execute(experiments.insert(), asdict(experiment))
    return experiment


def stop_experiment(database: Database) -> Experiment | None:
    """Return the experiment that was stopped, if one was running."""
    stop = experiments.update().where(experiments.c.stopped.is_(None)).values(stopped=time.time())
    with database.write() as connection:
        row = connection.execute(stop.returning(experiments)).first()
    return Experiment(**row._asdict()) if row else None


def read_running(connection: Connection) -> Experiment | None:
    row = connection.execute(select(experiments).where(experiments.c.stopped.is_(None))).first()
    return Experiment(*row) if row else None


def read_experiments(connection: Connection) -> list[Experiment]:
    """Return all of them, the latest first."""
    latest_first = select(experiments).order_by(experiments.c.started.desc())
    return [Experiment(*row) for row in connection.execute(latest_first)]


def versions_in_use(database: Database) -> list[str]:
    with database.read() as connection:
        running = read_running(connection)
    return running.versions if running else []


def settle_experiments(database: Database, stopped_before: float) -> None:
    """Store the figures of old experiments, which then no longer need their exposures."""
    unsettled = experiments.c.tallies.is_(None)
    with database.read() as connection:
        rows = connection.execute(
            select(experiments).where(unsettled, experiments.c.stopped < stopped_before)
        )
        due = [Experiment(*row) for row in rows]
        figures = {
            each.id: (read_tally(connection, each, "a"), read_tally(connection, each, "b")) for each in due
        }
    for id, tallies in figures.items():
        with database.write() as connection:
            settle = experiments.update().where(unsettled, experiments.c.id == id)
            connection.execute(settle.values(tallies=TALLIES.dump_json(tallies).decode()))


def read_tally(connection: Connection, experiment: Experiment, arm: Arm) -> Tally:
    """A follow counts once, and only if the arm showed the user that blog. Visitors are in neither arm."""
    if experiment.tallies is not None:
        a, b = TALLIES.validate_json(experiment.tallies)
        return a if arm == "a" else b
    impressions = func.count().filter(exposures.c.kind == "impression")
    followed = func.max(case((exposures.c.kind == "follow", 1), else_=0))
    by_blog = (
        select(exposures.c.user, impressions.label("n"), followed.label("f"))
        .join(users, users.c.key == exposures.c.user)
        .where(exposures.c.time.between(experiment.started, experiment.stopped or float("inf")))
        .where(_belongs(experiment, arm), exposures.c.blog != NO_KEY, ~users.c.deleted)
        .group_by(exposures.c.user, exposures.c.blog)
        .having(impressions > 0)
        .subquery()
    )
    sums = (cast(func.sum(column), Double) for column in (by_blog.c.n, by_blog.c.f))
    n, f = select(*sums).group_by(by_blog.c.user).subquery().c
    totals = select(func.count(), *map(func.sum, (n, f, n * n, n * f, f * f)))
    return Tally(*(round(total or 0) for total in connection.execute(totals).one()))


def _belongs(experiment: Experiment, arm: Arm) -> ColumnElement[bool]:
    if arm == "b" and experiment.variant is not None:
        return exposures.c.variant == experiment.variant
    return exposures.c.recommendation.startswith(experiment.mark(arm)) & (exposures.c.variant == "")
