"""The state of one serving process, and the way that requests get a current view of it."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection

from blogroll.arrays import Keys
from blogroll.features.media import Media
from blogroll.features.space import Encoder
from blogroll.ranking.model import Model
from blogroll.serving.live import Live
from blogroll.serving.tags import LiveTags, RecountingError
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.manifest import Manifest
from blogroll.storage.model_store import ModelStore
from blogroll.storage.reading import Site, read_site

T = TypeVar("T")

_READING_THREADS = 8
_COUNTED_BEFORE_START = 20_000
_PROJECTED_A_BATCH = 50
_ENCODED_A_BATCH = 8  # blogs: as many as have their latest picture encoded in one call
_NAMED_PATIENCE_SECONDS = 2.0
_RECOUNT_PATIENCE_SECONDS, _RECOUNT_POLL_SECONDS = 10.0, 0.05


@dataclass(frozen=True, slots=True)
class View:
    """The database at one moment, and live state that has caught up with exactly that moment."""

    connection: Connection
    site: Site
    live: Live
    version: str | None
    patient: bool  # false on the event loop
    last_attempt: bool

    @property
    def tags(self) -> LiveTags:
        return self.live.tags

    def before_slow_work(self) -> None:
        """On the event loop, give up this attempt at an answer; it starts again in a thread."""
        if not self.patient:
            raise _MustWait

    def before_ranking(self, named: Keys) -> None:
        """Give up this attempt if it is about blogs in the backlog; it starts again once they are placed."""
        if not self.last_attempt and len(waiting := self.live.unprojected.among(named)):
            raise _MustProject(waiting)


class _MustWait(Exception):
    """Going on would block the event loop."""


@dataclass
class _MustProject(Exception):
    blogs: Keys


class Worker:
    def __init__(self, database: Database, settings: Settings) -> None:
        """Starts with no state: call `load` first."""
        self.database = database
        self.settings = settings
        self.store = ModelStore.open(settings)
        self._serving: tuple[Live, Manifest | None] | None = None
        # Writes have threads of their own, so that writes waiting for an import cannot starve reads.
        self._threads = ThreadPoolExecutor(_READING_THREADS, "reading")
        self._projecting = threading.Semaphore(_READING_THREADS // 2)  # the others stay free for lists

    @property
    def live(self) -> Live:
        return self._current()[0]

    @property
    def manifest(self) -> Manifest | None:
        return self._serving[1] if self._serving else None

    def load(self, version: str | None) -> None:
        """Prepare a model beside the one in service, then switch. A failure changes nothing."""
        with self.database.read() as connection:
            site = read_site(connection)
        model, encoder, manifest = None, None, None
        if version is not None:
            manifest = self.store.manifest(version)
            model = self.store.load(Model, version, self.database)
            encoder = Encoder(model.features, Media.of(self.settings, self.database))
        live = Live(site.identity, self.settings, model, encoder)
        with self.database.read() as connection:
            live.catch_up(connection, read_site(connection))
            # While another model answers, there is no hurry.
            while live.tags.backlog and (self._serving or live.tags.backlog <= _COUNTED_BEFORE_START):
                live.count_batch(connection)
        live.warm()
        self._serving = live, manifest

    @contextmanager
    def view(self, *, wait: bool = True, last_attempt: bool = True) -> Iterator[View]:
        # The lock comes before the transaction, so that the state is never ahead of the snapshot.
        live, manifest = self._current()
        version = manifest.version if manifest else None
        if not live.lock.acquire_shared(wait=wait):
            raise _MustWait
        try:
            with self.database.read() as connection:
                site = read_site(connection)
                if live.is_current(site):
                    yield View(connection, site, live, version, wait, last_attempt)
                    return
        finally:
            live.lock.release_shared()
        if not wait:
            raise _MustWait
        with self._alone(live) as (connection, site, share):
            share()
            yield View(connection, site, live, version, wait, last_attempt)

    def count_batch(self, live: Live) -> None:
        with self._alone(live) as (connection, _, _):
            live.count_batch(connection)

    def project_batch(self, live: Live, chosen: Keys | None = None) -> None:
        """Place some blogs of the backlog: of the chosen ones, or else the next."""
        size = _ENCODED_A_BATCH if live.tags.uses_networks else _PROJECTED_A_BATCH
        with self.database.read() as connection:
            prepared_at = read_site(connection).change
            batch = live.unprojected.next(size) if chosen is None else live.unprojected.among(chosen)[:size]
            live.prepare_batch(connection, batch)
        with self._alone(live) as (connection, site, _):
            live.project_batch(connection, site, batch, prepared_at)

    @contextmanager
    def _alone(self, live: Live) -> Iterator[tuple[Connection, Site, Callable[[], None]]]:
        """Hold the state alone, caught up. Calling the third value lets readers back in."""
        live.lock.acquire()
        with ExitStack() as sharing, ExitStack() as alone:
            sharing.callback(live.lock.release_shared)
            alone.callback(live.lock.downgrade)
            connection = sharing.enter_context(self.database.read())
            site = read_site(connection)
            if not live.is_current(site):
                live.catch_up(connection, site)
            yield connection, site, alone.close

    async def answer(self, respond: Callable[[View], T], *, heavy: bool = False) -> T:
        """A request that waits for tags to be counted holds no thread, so that lists of blogs go on."""
        deadline = time.monotonic() + _RECOUNT_PATIENCE_SECONDS
        while True:
            try:
                return await self._attempt(respond, heavy)
            except RecountingError:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_RECOUNT_POLL_SECONDS)

    async def _attempt(self, respond: Callable[[View], T], heavy: bool) -> T:
        """Run on the event loop, which saves a hop, unless the work is heavy or would have to wait."""
        if self.database.embedded and not heavy:
            try:
                with self.view(wait=False, last_attempt=False) as view:
                    return respond(view)
            except (_MustWait, _MustProject):
                pass
        return await self.in_thread(lambda: self._answer_patiently(respond))

    def _answer_patiently(self, respond: Callable[[View], T]) -> T:
        """Two attempts at most, so that a stream of edits to one blog cannot hold a request."""
        with self.view(last_attempt=False) as view:
            try:
                return respond(view)
            except _MustProject as waiting:  # caught here, since a rollback would drop Postgres's plans
                blogs = waiting.blogs
        self._project_named(view.live, blogs)
        with self.view() as view:
            return respond(view)

    def _project_named(self, live: Live, blogs: Keys) -> None:
        if not self._projecting.acquire(blocking=False):
            return
        try:
            deadline = time.monotonic() + _NAMED_PATIENCE_SECONDS
            while len(live.unprojected.among(blogs)):
                self.project_batch(live, blogs)
                if time.monotonic() > deadline:
                    return
        finally:
            self._projecting.release()

    async def in_thread(self, read: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, read)

    def close(self) -> None:
        self._threads.shutdown()

    def _current(self) -> tuple[Live, Manifest | None]:
        assert self._serving is not None
        return self._serving
