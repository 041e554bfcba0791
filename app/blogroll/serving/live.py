"""One model, together with everything that has changed since it was trained."""

import time
from uuid import uuid4

import numpy as np
from sqlalchemy import Connection

from blogroll.arrays import Keys, no_keys
from blogroll.errors import UnavailableError
from blogroll.features.space import Encoder
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.ranking.blogs.warming import warm_up
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.eligible import Eligible
from blogroll.ranking.model import Model
from blogroll.ranking.pools import Filters, LiveCatalogue
from blogroll.serving.backlog import Backlog
from blogroll.serving.lock import SharedLock
from blogroll.serving.tags import LiveTags
from blogroll.settings import Settings
from blogroll.storage.changes import read_changed_blogs, read_changed_posts, read_post_keys
from blogroll.storage.entities import Content
from blogroll.storage.history import has_been_through
from blogroll.storage.listings import count_followers, read_admirers, read_last_blog_change
from blogroll.storage.live_contents import read_blog_contents
from blogroll.storage.reading import Site, read_blogs

# Requests wait for this many changed blogs and posts. The rest of a big import follows in batches.
_PROJECTED_AT_ONCE = 500
_COUNTED_AT_ONCE, _COUNTED_A_BATCH = 2_000, 250
# With no model, follows are counted again after every write while there are few, and else now and then.
_FEW_FOLLOWS = 50_000
_RECOUNT_SECONDS = 60


class ReplacedError(UnavailableError):
    """The database is not the one that the state was built from, or was restored to an earlier moment."""


class Live:
    """Reading needs a share of `lock`, and changing needs all of it."""

    def __init__(
        self, identity: str, settings: Settings, model: Model | None, encoder: Encoder | None
    ) -> None:
        self.lock = SharedLock()
        self.identity = identity
        self.trained_to = self.change = model.change if model else -1
        self.catalogue = LiveCatalogue(model.catalogue if model else Catalogue.of([]))
        self.ranker = BlogRanker(model.blogs, encoder) if model and model.blogs and encoder else None
        self.popular = self.ranker.popular if self.ranker else no_keys()
        self.tags = LiveTags(model.tags if model else None, encoder, self.catalogue, settings)
        self.unprojected = Backlog()
        self.blog_change = -1
        self.revision = uuid4().hex  # names this object as it is now, unlike any other
        self._shared_ids = settings.shared_ids
        self._blog_model, self._encoder = model.blogs if model else None, encoder
        self._post_count = len(model.catalogue.post_blog) if model else 0
        self._follows_counted = 0
        self._counted = (-1, 0.0)  # at which change, and when

    def is_current(self, site: Site) -> bool:
        return site.change == self.change and site.identity == self.identity

    def catch_up(self, connection: Connection, site: Site) -> None:
        """Safe to repeat after a failure, since `change` moves last."""
        if site.identity != self.identity or not (
            self.change < 0 or has_been_through(connection, self.change)
        ):
            raise ReplacedError("The database was replaced, and the service is adjusting. Try again.")
        blogs = read_changed_blogs(connection, self._shared_ids, self.change)
        posts = read_changed_posts(connection, self.change)
        recast = read_post_keys(connection, self.catalogue.recast_by(blogs))
        self.tags.doubt(recast)
        if len(blogs.keys) or len(posts.keys):
            self.catalogue.update(blogs, posts)
            self.blog_change = read_last_blog_change(connection)
        self.tags.note(connection, posts, self._post_count)
        if self.ranker is None:
            if self._follows_counted < _FEW_FOLLOWS:
                self.count_follows(connection, site)
        elif len(blogs.keys):
            latest = blogs.keys[-_PROJECTED_AT_ONCE:]
            self.unprojected.add(blogs.keys)
            self._project(connection, site, latest)
            # Otherwise they come round again, once their new pictures and sentences are encoded.
            if not self.tags.uses_networks:
                self.unprojected.remove(latest)
        # The backlog of an earlier import is not for every later write to work on.
        if noted := len(posts.keys) + len(recast):
            self.tags.recount(connection, min(noted, _COUNTED_AT_ONCE))
        self._post_count, self.change = site.posts, site.change
        self.revision = uuid4().hex

    def count_batch(self, connection: Connection) -> None:
        self.tags.recount(connection, _COUNTED_A_BATCH)
        self.revision = uuid4().hex

    def prepare_batch(self, connection: Connection, batch: Keys) -> None:
        """Encode the pictures and sentences of blogs that are about to be projected. Needs no lock."""
        if self._encoder and self.tags.uses_networks:
            self._encoder.encode(self._contents(connection, batch), "blog")

    def project_batch(self, connection: Connection, site: Site, batch: Keys, prepared_at: int) -> None:
        if len(batch):
            self._project(connection, site, batch)
        changed_since = read_changed_blogs(connection, self._shared_ids, prepared_at).keys
        self.unprojected.remove(np.setdiff1d(batch, changed_since))
        self.revision = uuid4().hex

    def recount_is_due(self) -> bool:
        change, moment = self._counted
        return self.ranker is None and change < self.change and time.monotonic() > moment + _RECOUNT_SECONDS

    def count_follows(self, connection: Connection, site: Site) -> None:
        """Slow on a big site, so it needs no lock."""
        popular, self._follows_counted = count_followers(connection)
        self.popular = popular[popular < len(self.catalogue.suggestible)]
        self._counted = (site.change, time.monotonic())
        self.revision = uuid4().hex

    def warm(self) -> None:
        """Load the compiled kernels now, so that no request waits for them."""
        self.tags.warm()
        Eligible(self.catalogue.pools(Filters()).live, no_keys()).keep(no_keys())
        if self._blog_model and self._encoder:
            warm_up(self._blog_model, self._encoder)

    def _project(self, connection: Connection, site: Site, keys: Keys) -> None:
        """Requests are waiting, so no network runs here."""
        assert self.ranker and self._encoder
        keys = np.sort(keys)
        features = self._encoder.from_memory().encode(self._contents(connection, keys), "blog")
        self.ranker.admit_encoded(keys, features, read_admirers(connection, keys, site.users))

    def _contents(self, connection: Connection, keys: Keys) -> list[Content]:
        """In the order of key."""
        return read_blog_contents(connection, read_blogs(connection, self._shared_ids, keys=keys.tolist()))
