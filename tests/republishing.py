"""A second model version, for tests and benchmarks that switch between two."""

from contextlib import closing

from blogroll.ranking.model import Model
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.manifest import Provenance
from blogroll.storage.model_store import ModelStore


def republish(settings: Settings) -> str:
    """Store the active model again as a new version, which is quicker than training one."""
    store = ModelStore.open(settings)
    active = store.active()
    assert active
    with closing(Database.open(settings)) as database:
        model = store.load(Model, active, database)
    return store.publish(model, Provenance(**dict(store.manifest(active)))).version
