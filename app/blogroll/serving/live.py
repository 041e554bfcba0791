"""One model, together with everything that has changed since it was trained."""

import time
from collections.abc import Sequence
from uuid import uuid4

import numpy as np
from sqlalchemy import Connection

from blogroll.arrays import no_keys
from blogroll.features.space import Encoder
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.eligible import Eligible
from blogroll.ranking.model import Model
from blogroll.ranking.pools import Filters, LiveCatalogue
from blogroll.serving.lock import SharedLock
from blogroll.serving.tags import LiveTags
from blogroll.settings import Settings
from blogroll.storage.entities import Blog, Content, Profile
from blogroll.storage.listings import count_followers, read_admirers, read_last_blog_change
from blogroll.storage.live_contents import read_blog_contents
from blogroll.storage.reading import Site, read_blogs, read_posts

# Requests wait while this many changed blogs are projected. The rest of a big import follows in batches.
_PROJECTED_AT_ONCE = 500
_PROJECTED_A_BATCH = 50
# With no model, follows are counted again after every write while there are few, and else now and then.
_FEW_FOLLOWS = 50_000
_RECOUNT_SECONDS = 60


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
        self.tags = LiveTags(model.tags if model else None, encoder, settings)
        self.unprojected = no_keys()
        self.blog_change = -1
        self.revision = uuid4().hex  # names this object as it is now, unlike any other
        self._shared_ids = settings.shared_ids
        self._follows_counted = 0
        self._counted = (-1, 0.0)  # at which change, and when

    def serves(self, site: Site) -> bool:
        """False once the database has been replaced, or restored to an earlier state."""
        return site.identity == self.identity and site.change >= self.change

    def catch_up(self, connection: Connection, site: Site) -> None:
        """Safe to repeat after a failure, since `change` moves last."""
        blog_change = read_last_blog_change(connection)
        blogs = (
            read_blogs(connection, self._shared_ids, since=self.change) if blog_change > self.change else []
        )
        posts = read_posts(connection, since=self.change)
        if blogs or posts:
            self.catalogue.update(blogs, posts)
        if self.ranker is None:
            if self._follows_counted < _FEW_FOLLOWS:
                self.count_follows(connection, site)
        elif blogs:
            self._project(connection, site, blogs[-_PROJECTED_AT_ONCE:])
            later = np.array([blog.key for blog in blogs[:-_PROJECTED_AT_ONCE]], np.int32)
            if len(later):
                self.unprojected = np.union1d(self.unprojected, later)
        self.tags.catch_up(connection, self.change, blogs)
        self.blog_change, self.change = blog_change, site.change
        self.revision = uuid4().hex

    def project_batch(self, connection: Connection, site: Site) -> None:
        batch = self.unprojected[-_PROJECTED_A_BATCH:]
        self._project(connection, site, read_blogs(connection, self._shared_ids, keys=batch.tolist()))
        self.unprojected = self.unprojected[:-_PROJECTED_A_BATCH]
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
        eligible = Eligible(self.catalogue.pools(Filters()).live, no_keys())
        if self.ranker is None or not len(self.popular):
            return
        some = np.sort(self.popular[:3])
        profile = Content(Profile(text="warm", tags=("warm",)))
        for asker in (Asker(), Asker(user=0, follows=some, dismissed=some[:1], content=profile)):
            ranking = self.ranker.rank(asker, eligible, 10)
            ranking.reasons(ranking.keys)
            self.ranker.rank_among(asker, some)
        self.ranker.similar(int(some[0]), eligible, 10)
        self.ranker.audience(int(some[0]), 10)

    def _project(self, connection: Connection, site: Site, blogs: Sequence[Blog]) -> None:
        assert self.ranker is not None
        keys = np.array([blog.key for blog in blogs], np.int32)
        self.ranker.admit(
            keys, read_blog_contents(connection, blogs), read_admirers(connection, keys, site.users)
        )
