"""The routes: the median of a few requests each, about other users and blogs every time, to miss caches."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, islice
from statistics import median
from urllib.parse import urlencode

from benchmarks.client import Call, Client, at, client_of, get, list_for
from benchmarks.growth.comparison import WHOLE_SITE, Timing, compare
from benchmarks.harness import Row
from benchmarks.sample import Sample
from benchmarks.sites import trained_copy
from benchmarks.workload import Workload

SAMPLE = 2_000
REPEATS, SECONDS_A_ROUTE = 15, 1.0  # whichever comes first
NAMED_BLOGS, BATCH = 200, 1_000

Calls = dict[str, Callable[[], Call]]


def run(workload: Workload) -> Iterator[Row]:
    return compare(workload, _measure)


def _measure(workload: Workload) -> Iterator[Timing]:
    sample = Sample.of(workload.trained, SAMPLE)
    with trained_copy(workload) as site, client_of(site) as client:
        tour = _Tour(client, sample)
        yield Timing("first GET /dashboard", client.seconds(get("/dashboard")), WHOLE_SITE)
        for what, call in (tour.lists() | tour.tags() | tour.others()).items():
            yield Timing(what, tour.medians(call)[0])
        # The first request for a tag lists every blog that has it.
        yield Timing("list, tag", tour.medians(tour.tagged_list)[0], WHOLE_SITE)
        for what, call in tour.writes().items():
            write, then = tour.medians(call, tour.next_list)
            yield from (Timing(what, write), Timing("  the next list", then))
        # Its followers grow with the site. The reply waits a second at most for their edges to go.
        hub = Call("DELETE", at("/blogs", sample.hub))
        yield Timing("DELETE /blogs, the hub", client.seconds(hub), WHOLE_SITE)
        yield Timing("  the next list", client.seconds(list_for(sample.fans[-1])))


class _Tour:
    def __init__(self, client: Client, sample: Sample) -> None:
        self._client, self._sample, self._numbers = client, sample, count()
        # The hub's owner is left out, so that the hub is deleted last.
        self._users = cycle(id for id in sample.users if id != sample.hub)
        self._blogs = cycle(id for id in sample.blogs if id != sample.hub)
        self._drafts, self._profiles = cycle(sample.drafts), cycle(sample.profiles)
        self._writer: str | None = None

    def medians(self, *steps: Callable[[], Call]) -> list[float]:
        rounds: list[list[float]] = []
        while len(rounds) < REPEATS and sum(map(sum, rounds)) < SECONDS_A_ROUTE:
            rounds.append([self._client.seconds(step()) for step in steps])
        return list(map(median, zip(*rounds, strict=True)))

    def next_list(self) -> Call:
        """Ask for the user whom the last write was about, if it was about one."""
        user, self._writer = self._writer or next(self._users), None
        return list_for(user)

    def tagged_list(self) -> Call:
        return list_for(next(self._users), tag=next(self._drafts).tags[0])

    def lists(self) -> Calls:
        users, blogs, drafts = self._users, self._blogs, self._drafts

        def naming(field: str, how_many: int) -> Call:
            return Call("POST", at("/recommend/blogs", next(users)), {field: list(islice(blogs, how_many))})

        return {
            "list": lambda: list_for(next(users)),
            "list, k=100": lambda: list_for(next(users), k=100),
            "list, cursor": self._second_page,
            "list, among": lambda: naming("among", NAMED_BLOGS),
            "list, exclude": lambda: naming("exclude", NAMED_BLOGS),
            "list, seeds": lambda: naming("seeds", 3),
            "list, common language": lambda: list_for(next(users), language="en"),
            "list, rare language": lambda: list_for(next(users), language=self._sample.language),
            "list, adult": lambda: list_for(next(users), adult=True),
            "list, visitor": lambda: get("/recommend/blogs", exclude=next(blogs)),
            "list, visitor's interests": lambda: get("/recommend/blogs", interests=next(drafts).tags),
            "similar blogs": lambda: get("/similar/blogs", next(blogs), user=next(users)),
            "users for a blog": lambda: get("/recommend/users", next(blogs)),
        }

    def tags(self) -> Calls:
        def about(*fields: str) -> Call:
            draft = next(self._drafts)
            known = draft._asdict() | {"user": next(self._users), "prefix": draft.tags[0][:4]}
            return Call("POST", "/recommend/tags", {field: known[field] for field in fields})

        return {
            "tags, draft": lambda: about("blog", "text"),
            "tags, some chosen": lambda: about("blog", "text", "tags"),
            "tags, stored post": lambda: about("user", "post"),
            "tags, prefix": lambda: about("user", "prefix"),
        }

    def others(self) -> Calls:
        pages = (
            "/healthz",
            "/readyz",
            "/metrics",
            "/dashboard",
            "/dashboard/models",
            "/dashboard/experiments",
        )
        return {f"GET {page}": partial(get, page) for page in pages} | {
            "GET /dashboard/playground": lambda: get("/dashboard/playground", user=next(self._users)),
            "POST /dashboard/playground/tags": lambda: Call(
                "POST", "/dashboard/playground/tags", urlencode({"text": next(self._drafts).text})
            ),
            "POST /tokens": lambda: Call("POST", "/tokens", {"user": next(self._users)}),
            "GET /users": lambda: get("/users", next(self._users)),
            "GET /blogs": lambda: get("/blogs", next(self._blogs)),
            "GET /posts": lambda: get("/posts", next(self._drafts).post),
        }

    def writes(self) -> Calls:
        """In an order in which nothing is named after it was deleted."""
        blogs, drafts, banned = self._blogs, self._drafts, []

        def new_post() -> Call:
            _, blog, text, tags = next(drafts)
            return Call("PUT", at("/posts", self._new_id()), {"blog": blog, "text": text, "tags": tags})

        def ban() -> Call:
            banned.append(next(drafts).tags[0])
            return Call("PUT", at("/banned-tags", banned[-1]))

        return {
            "PUT /users": lambda: Call("PUT", at("/users", self._as(self._new_id())), next(self._profiles)),
            "PUT /blogs": lambda: Call(
                "PUT", at("/blogs", self._new_id()), {"description": next(drafts).text}
            ),
            "PUT /posts": new_post,
            "PATCH /users": lambda: Call(
                "PATCH", at("/users", self._as(next(self._users))), {"bio": next(drafts).text}
            ),
            "PATCH /blogs": lambda: Call("PATCH", at("/blogs", next(blogs)), {"tags": next(drafts).tags}),
            "PATCH /posts": lambda: Call("PATCH", at("/posts", next(drafts).post), {"private": True}),
            "PUT /banned-tags": ban,
            "DELETE /banned-tags": lambda: Call(
                "DELETE", at("/banned-tags", banned[next(self._numbers) % len(banned)])
            ),
            **{
                f"POST /events, one {kind}": partial(self._events, kind, 1)
                for kind in ("follow", "like", "block")
            },
            **{
                f"POST /events, {BATCH:,} {kind}s": partial(self._events, kind, BATCH)
                for kind in ("follow", "impression")
            },
            "DELETE /posts": lambda: Call("DELETE", at("/posts", next(drafts).post)),
            "DELETE /blogs": lambda: Call("DELETE", at("/blogs", next(blogs))),
            "DELETE /users": lambda: Call("DELETE", at("/users", next(self._users))),
        }

    def _second_page(self) -> Call:
        user = next(self._users)
        self._client.seconds(list_for(user))
        return list_for(user, cursor=json.loads(self._client.reply)["next"])

    def _events(self, kind: str, how_many: int) -> Call:
        next(self._blogs)  # so that a later round pairs the same users with other blogs
        events = [
            {"kind": kind, "user": self._as(next(self._users)), "blog": blog}
            for blog in islice(self._blogs, how_many)
        ]
        return Call("POST", "/events", {"events": events})

    def _as(self, user: str) -> str:
        self._writer = user
        return user

    def _new_id(self) -> str:
        return f"new-{next(self._numbers)}"
