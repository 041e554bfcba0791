"""One training, from the database to the model store."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from importlib.metadata import version as release_of

from threadpoolctl import threadpool_limits

from blogroll.errors import InvalidError, NotFoundError
from blogroll.features.fitting import add_networks, fit_space
from blogroll.features.media import Media
from blogroll.features.space import Encoder
from blogroll.models.cluster import LOCAL, Cluster
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.model import Model
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.experiments import versions_in_use
from blogroll.storage.history import keep_for_model
from blogroll.storage.manifest import Manifest, Provenance
from blogroll.storage.model_store import ModelStore, UnusableModelError
from blogroll.storage.snapshot import Snapshot
from blogroll.storage.snapshot_reader import read_snapshot
from blogroll.training import gate
from blogroll.training.blogs import train_blogs
from blogroll.training.memory import release_freed_memory, releasing_memory
from blogroll.training.report import Progress, Report, reports_of
from blogroll.training.tags import train_tags

KEPT_FOR = timedelta(days=30)
MOST_KEPT = 10
# On smaller sites the threads of BLAS and FAISS mostly wait for each other, and on a busy machine for long.
_THREADED_ROWS = 500_000


@dataclass(frozen=True)
class Outcome:
    version: str
    counts: dict[str, int]
    reports: dict[str, Report]  # for features, blogs and tags
    objection: str | None  # why the version was stored but not activated
    pruned: list[str]

    @property
    def activated(self) -> bool:
        return self.objection is None


def train(
    database: Database,
    settings: Settings,
    seed: int = 0,
    progress: Progress = lambda step: None,
    cluster: Cluster = LOCAL,
) -> Outcome:
    """Fit, validate and store a model, activate it unless there is an objection, and prune old ones."""
    store = ModelStore.open(settings)
    with store.sole_trainer(database):
        manifest = _fit_and_publish(database, settings, store, seed, releasing_memory(progress), cluster)
        release_freed_memory()
        store.load(Model, manifest.version, database)  # workers must not be pointed at what they cannot load
        reports = reports_of(manifest.reports)
        objection = gate.below_popularity(reports) or gate.far_below(
            reports, _active_reports(store, database)
        )
        in_use = versions_in_use(database)
        if objection is None and in_use:
            objection = f"models {' and '.join(in_use)} are being compared until `blogroll experiments stop`"
        if objection is None and not store.promote(manifest.version):
            objection = f"model {store.active()} is pinned until `blogroll models unpin`"
        pruned = store.prune(KEPT_FOR, in_use, MOST_KEPT)
        return Outcome(manifest.version, manifest.counts, reports, objection, pruned)


def _fit_and_publish(
    database: Database, settings: Settings, store: ModelStore, seed: int, progress: Progress, cluster: Cluster
) -> Manifest:
    progress("Reading the database")
    snapshot = read_snapshot(database, settings.shared_ids)
    if not (snapshot.users or snapshot.blogs or snapshot.posts):
        raise InvalidError("There is nothing to train on. Load data with `blogroll import DIR` first.")
    keep_for_model(database, snapshot.change)
    catalogue = Catalogue.of(snapshot.blogs, snapshot.posts)

    encoder, notes = fit_encoder(snapshot, database, settings, seed, progress)
    space = encoder.space
    with threads_for(snapshot):
        blogs, blog_report = train_blogs(snapshot, catalogue, encoder, seed, progress, cluster)
        tags, tag_report = train_tags(snapshot, encoder, seed, progress)

    progress("Storing the model")
    reports = {"features": Report(notes=notes), "blogs": blog_report, "tags": tag_report}
    provenance = Provenance(
        database=snapshot.database,
        change=snapshot.change,
        seed=seed,
        settings={
            "release": release_of("blogroll"),
            "shared_ids": settings.shared_ids,
            **{source.block: source.model for source, _ in space.networks},
        },
        counts=count_records(snapshot),
        reports={part: asdict(report) for part, report in reports.items()},
    )
    return store.publish(Model(snapshot.database, snapshot.change, catalogue, space, blogs, tags), provenance)


def fit_encoder(
    snapshot: Snapshot, database: Database, settings: Settings, seed: int, progress: Progress
) -> tuple[Encoder, list[str]]:
    """Also return notes on the feature sources that were left out."""
    progress("Learning the vocabulary and its topics")
    media = Media.of(settings, database, live=False)
    space, notes = add_networks(fit_space(snapshot, seed), snapshot, media, settings, seed, progress)
    return Encoder(space, media), notes


def threads_for(snapshot: Snapshot) -> threadpool_limits:
    rows = len(snapshot.users) + len(snapshot.blogs) + len(snapshot.posts)
    return threadpool_limits(1 if rows < _THREADED_ROWS else None)


def count_records(snapshot: Snapshot) -> dict[str, int]:
    return {
        "users": len(snapshot.users),
        "blogs": len(snapshot.blogs),
        "follows": len(snapshot.follows),
        "posts": len(snapshot.posts),
        "likes and reblogs": len(snapshot.activity),
        "taggings": len(snapshot.taggings),
    }


def _active_reports(store: ModelStore, database: Database) -> dict[str, Report]:
    """Return the figures to match. An active model that workers cannot load sets no standard."""
    try:
        if version := store.active():
            store.load(Model, version, database)
            return reports_of(store.manifest(version).reports)
    except (NotFoundError, UnusableModelError):
        pass
    return {}
