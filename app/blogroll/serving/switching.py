"""An operator's choice of what is served, from the command line or the dashboard."""

from contextlib import suppress

from blogroll import limits
from blogroll.errors import InvalidError, NotFoundError
from blogroll.ranking.model import Model
from blogroll.storage.database import Database
from blogroll.storage.experiments import Experiment, start_experiment, stop_experiment, versions_in_use
from blogroll.storage.model_store import LostHistoryError, ModelStore


def activate(database: Database, store: ModelStore, version: str) -> Experiment | None:
    """Put a version live and pin it. Return the experiment that this ended, if any."""
    ended = _clear_the_way(database, store, version)
    store.pin(version)
    return ended


def roll_back(database: Database, store: ModelStore) -> tuple[str, Experiment | None]:
    """The same for the version that was active before, which is returned too. A restore may rule some out."""
    for version in store.earlier():
        with suppress(LostHistoryError):
            ended = _clear_the_way(database, store, version)
            store.roll_back(version)
            return version, ended
    raise NotFoundError("There is no earlier model to roll back to. See `blogroll models list`.")


def begin_experiment(
    database: Database, store: ModelStore, share: float, *, version: str | None, variant: str | None
) -> Experiment:
    """Try a stored version, or the site's own list, on a share of the users."""
    if not 0 < share < 1:
        raise InvalidError("The share of users in arm B must be above 0 and below 1.")
    if (version is None) == (variant is None):
        raise InvalidError("Name either a model version or a variant to try.")
    if version is None:
        if not variant or len(variant) > limits.ID_CHARACTERS or not variant.isprintable():
            raise InvalidError(f"A variant is printable text of 1 to {limits.ID_CHARACTERS} characters.")
        return start_experiment(database, share, variant=variant)
    # A training that is under way could replace one of the two models, or prune the other.
    with store.sole_trainer(database):
        store.load(Model, version, database)
        active = store.active()
        if active in (None, version):
            raise InvalidError(f"Model {version} needs another, active model to be compared with.")
        return start_experiment(database, share, control=active, challenger=version)


def _clear_the_way(database: Database, store: ModelStore, version: str) -> Experiment | None:
    """Choosing a model settles a comparison of two, so that a rollback reaches every user."""
    store.load(Model, version, database)
    return stop_experiment(database) if versions_in_use(database) else None
