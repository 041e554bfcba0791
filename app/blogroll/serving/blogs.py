"""Lists of blogs: for a user or a visitor, or like another blog."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b

import numpy as np
from pydantic import TypeAdapter, ValidationError

from blogroll import limits
from blogroll.arrays import Keys, no_keys, union
from blogroll.errors import NotFoundError
from blogroll.ranking.blogs.question import FOLLOWERS_READ, Reason
from blogroll.ranking.eligible import Eligible
from blogroll.ranking.pools import Filters
from blogroll.serving.askers import describe_asker
from blogroll.serving.cache import Cache, MemoryCache
from blogroll.serving.cursors import Cursors
from blogroll.serving.pages import Page, Sources, compose_page, rank_given
from blogroll.serving.replies import BlogList, BlogReason, SuggestedBlog
from blogroll.serving.worker import View
from blogroll.storage.askers import Ties, read_ties
from blogroll.storage.entities import Profile
from blogroll.storage.listings import find_blogs, read_headings, read_shown, read_unexposed

_BYTES_A_BLOG = 700  # of a remembered list, apart from titles
_FEW_NAMES = 200
_FEW_CHARACTERS = 2_000


@dataclass(frozen=True, slots=True, kw_only=True)
class BlogQuestion:
    user: str | None = None
    like: str | None = None  # the blog to find others like
    count: int = 10
    cursor: str | None = None
    filters: Filters
    exclude: tuple[str, ...] = ()
    among: tuple[str, ...] | None = None
    seeds: tuple[str, ...] = ()
    dismissals: tuple[str, ...] = ()  # blogs to treat as dismissed, as seeds are treated as followed
    wishes: Profile | None = None
    unseen_since: float | None = None  # leave out blogs shown to the user since then
    trusted: bool = True  # may name blogs that are not public

    def is_long(self) -> bool:
        wishes = self.wishes
        if wishes and len(wishes.text) + sum(map(len, wishes.tags)) > _FEW_CHARACTERS:
            return True
        return len(self.exclude) + len(self.seeds) + len(self.among or ()) > _FEW_NAMES


class BlogLists:
    def __init__(
        self, cursors: Cursors, cache: Cache, shared_ids: bool, on_lookup: Callable[[bool], None]
    ) -> None:
        """`on_lookup` is told of each list whether it came from a cache."""
        self._cache = cache
        self._cursors = cursors
        self._shared_ids = shared_ids
        self._on_lookup = on_lookup
        self._pages = TypeAdapter(Page)
        # While nothing at all is written, the same question has the same answer.
        self._unchanged = MemoryCache(_size_of)

    def answer(self, view: View, question: BlogQuestion) -> BlogList:
        asked = repr(question).encode(errors="backslashreplace")
        key = _digest(asked, str(view.live.revision).encode())
        if (found := self._unchanged.get(key)) is not None:
            self._on_lookup(True)
            return found
        found = self._answer(view, question, asked)
        self._unchanged.put(key, found)
        return found

    def _answer(self, view: View, question: BlogQuestion, asked: bytes) -> BlogList:
        connection, live = view.connection, view.live
        if self._cache.remote or question.is_long():
            view.before_slow_work()
        served = self._cursors.read(question.cursor) if question.cursor else no_keys()
        served = served[served < view.site.blogs]  # the cursor may predate a restored database
        user = question.user
        ties = Ties() if user is None else read_ties(connection, user, self._shared_ids, FOLLOWERS_READ)
        if question.dismissals:
            keys = find_blogs(connection, question.dismissals)
            ties = replace(ties, closed=union(ties.closed, keys), dismissed=union(ties.dismissed, keys))
        named = _Named.find(view, question)
        skipped = [served, named.excluded, named.seeds, named.like]
        if question.unseen_since is not None and ties.change >= 0:
            skipped.append(read_shown(connection, ties.user, question.unseen_since))
        excluded = union(ties.closed, *skipped) if any(map(len, skipped)) else ties.closed
        eligible = Eligible(live.catalogue.pools(question.filters).every, excluded)

        # Without a model the order follows other people's follows, which the key knows nothing of.
        cached = live.ranker is not None
        key = _page_key(view, asked, ties, excluded)
        page = self._recall(view, key, eligible) if cached else None
        hit = page is not None
        if page is None:
            page = self._compose(view, question, ties, named, eligible, len(served))
            if cached:
                self._cache.put(key, self._pages.dump_json(page))
        self._on_lookup(hit)

        left = (eligible.count() if named.among is None else len(eligible.keep(named.among))) - len(page.keys)
        more = left > 0 and len(served) + len(page.keys) < limits.PAGED_BLOGS
        return BlogList(
            model=view.version,
            basis=page.basis,
            blogs=_present(view, page),
            next=self._cursors.write(np.array(served.tolist() + page.keys, np.int32)) if more else None,
        )

    def _recall(self, view: View, key: bytes, eligible: Eligible) -> Page | None:
        """Whatever a cache says, a page is used only if every blog on it is eligible now."""
        stored = self._cache.get(key)
        if stored is None:
            return None
        try:
            page = self._pages.validate_json(stored)
        except ValidationError:
            return None
        if not eligible.allows(np.array(page.keys, np.int32)).all():
            return None
        if page.promoted and len(read_unexposed(view.connection, page.promoted)) < len(page.promoted):
            return None
        return page

    def _compose(
        self,
        view: View,
        question: BlogQuestion,
        ties: Ties,
        named: "_Named",
        eligible: Eligible,
        position: int,
    ) -> Page:
        live, rank = view.live, None
        if live.ranker is not None and len(named.like):
            rank = partial(live.ranker.similar, int(named.like[0]))
        elif live.ranker is not None:
            asker = describe_asker(view, ties, named.seeds, question.wishes, self._shared_ids)
            rank = partial(live.ranker.rank, asker)
        if named.among is not None:
            keys = eligible.keep(named.among)
            ranking = live.ranker.rank_among(asker, keys) if live.ranker and len(keys) else None
            return rank_given(ranking, live.popular, keys, question.count)
        sources = Sources(rank, live.popular, live.catalogue.owner, partial(read_unexposed, view.connection))
        pools = live.catalogue.pools(question.filters)
        return compose_page(sources, pools, eligible.excluded, question.count, position)


@dataclass(frozen=True, slots=True)
class _Named:
    """The blogs that a question names, as sorted keys. Unknown ids are dropped."""

    like: Keys
    excluded: Keys
    seeds: Keys
    among: Keys | None

    @classmethod
    def find(cls, view: View, question: BlogQuestion) -> "_Named":
        def keys(ids: tuple[str, ...], *, public: bool = False) -> Keys:
            if not ids:
                return no_keys()
            found = find_blogs(view.connection, ids)
            return found[view.live.catalogue.suggestible[found]] if public else found

        like = keys(() if question.like is None else (question.like,), public=not question.trusted)
        if question.like is not None and not len(like):
            raise NotFoundError(f"{question.like!r} is unknown", field="blog")
        among = None if question.among is None else keys(question.among)
        seeds = keys(question.seeds, public=not question.trusted)
        if len(like) or len(seeds) or among is not None:
            view.before_ranking(union(like, seeds, no_keys() if among is None else among))
        return cls(like, keys(question.exclude), seeds, among)


def _page_key(view: View, asked: bytes, ties: Ties, excluded: Keys) -> bytes:
    """Everything that a page depends on, and so not other people's follows, impressions or profiles."""
    live = view.live
    state = (view.version, live.blog_change, len(live.unprojected), ties.user, ties.change, ties.blog)
    arrays = (excluded, ties.follows, ties.dismissed, ties.followers)
    sizes = [len(keys) for keys in arrays]
    return _digest(asked, repr((state, sizes)).encode(), *(keys.tobytes() for keys in arrays))


def _digest(*parts: bytes) -> bytes:
    return blake2b(b"".join(parts), digest_size=16).digest()


def _present(view: View, page: Page) -> list[SuggestedBlog]:
    """Names are looked up last, so that no cache holds on to what was deleted, renamed or banned."""
    headings = read_headings(
        view.connection, {*page.keys, *(key for why in page.reasons for key in why.blogs)}
    )

    def explain(reason: Reason) -> BlogReason:
        blogs = [headings[key][0] for key in reason.blogs if key in headings]
        return {"kind": reason.kind, "blogs": blogs, "tags": view.tags.for_reason(reason.tags)}

    return [
        {"id": headings[key][0], "score": score, "title": headings[key][1], "reason": explain(reason)}
        for key, score, reason in zip(page.keys, page.scores, page.reasons, strict=True)
    ]


def _size_of(found: BlogList) -> int:
    return len(found["next"] or "") + sum(_BYTES_A_BLOG + len(blog["title"] or "") for blog in found["blogs"])
