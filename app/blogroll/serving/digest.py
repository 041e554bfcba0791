"""Lists for many users at once, by the same rules as over HTTP."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from threadpoolctl import threadpool_limits

from blogroll.ranking.pools import Filters
from blogroll.serving.blogs import BlogLists, BlogQuestion
from blogroll.serving.cache import MemoryCache
from blogroll.serving.cursors import Cursors
from blogroll.serving.replies import reply_id
from blogroll.serving.worker import Worker
from blogroll.settings import Settings
from blogroll.storage.database import Database


def digest(
    database: Database, settings: Settings, users: Iterable[str], count: int, adult: bool, since: float | None
) -> Iterator[dict[str, object]]:
    """Each list has a transaction of its own, so a block during a long run counts from then on."""
    # No list is asked for twice or paged through, so nothing is cached and the cursors are dropped.
    lists = BlogLists(Cursors(""), MemoryCache[bytes](len, 0), settings.shared_ids, lambda hit: None)
    with closing(Worker(database, settings)) as worker, threadpool_limits(1):
        worker.load(worker.store.active())
        while worker.live.unprojected:
            worker.project_batch(worker.live)
        for user in users:
            question = BlogQuestion(user=user, count=count, filters=Filters(adult=adult), unseen_since=since)
            with worker.view() as view:
                found = lists.answer(view, question)
            yield {
                "user": user,
                "id": reply_id(),
                **{name: found[name] for name in ("model", "basis", "blogs")},
            }
