"""Whole requests to `blogroll serve`, one at a time over one connection, against `/healthz` on the same."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext

import numpy as np

from benchmarks.client import Call, Client, at, client_of, get, list_for
from benchmarks.harness import Row, ceiling
from benchmarks.sample import SIZE, Sample
from benchmarks.sites import trained_copy
from benchmarks.workload import Workload


def run(workload: Workload) -> Iterator[Row]:
    sample = Sample.of(workload.trained)
    in_place = sample.drafts and not workload.on_postgres  # nothing is written then
    with (
        nullcontext(workload.trained) if in_place else trained_copy(workload) as site,
        client_of(site) as client,
    ):
        yield from _against_health(client, "first request", 12, map(list_for, sample.users))
        if sample.drafts or sample.profiles:
            yield from _against_health(client, "new user", 12, _newcomers(client, sample))
        if drafts := [{"blog": draft.blog, "text": draft.text} for draft in sample.drafts]:
            asked = (Call("POST", "/recommend/tags", draft) for draft in drafts)
            yield from _against_health(client, "tags for a draft", 12, asked)
            typed = (get("/recommend/tags", **drafts[-1], prefix=each.tags[0][:4]) for each in sample.drafts)
            yield _against_health(client, "tag prefix", 4, typed)[0]
        yield _against_health(client, "repeated request", 4, [list_for(sample.users[0])] * SIZE)[0]

        # A different `k` each time keeps these out of the caches.
        usual = _median(client, (list_for(user, k=11) for user in sample.users))
        for what, calls in {
            "most follows": [list_for(sample.keenest, k=k) for k in range(5, 16)],
            "the hub's owner": [list_for(sample.hub, k=k) for k in range(5, 16)],
            "the hub's followers": [list_for(user, k=12) for user in sample.fans],
            "narrow filter": [list_for(user, language=sample.language) for user in sample.users],
        }.items():
            yield ceiling(what, _median(client, calls), usual, 5)


def _newcomers(client: Client, sample: Sample) -> Iterator[Call]:
    """Each describes themselves by a post or, on a site without posts, has just stored someone's profile."""
    for draft in sample.drafts:
        yield Call("POST", at("/recommend/blogs", "newcomer"), {"interests": draft.tags, "about": draft.text})
    for number, profile in enumerate([] if sample.drafts else sample.profiles):
        client.seconds(Call("PUT", at("/users", f"newcomer-{number}"), profile))
        yield list_for(f"newcomer-{number}")


def _against_health(client: Client, what: str, target: float, calls: Iterable[Call]) -> list[Row]:
    """The two alternate, so that both meet the same machine."""
    pairs = np.array([(client.seconds(call), client.seconds(get("/healthz"))) for call in calls])
    (median, health), tail = np.median(pairs, axis=0), float(np.percentile(pairs[:, 0], 99))
    return [ceiling(what, median, health, target), ceiling(f"{what}, p99", tail, median, 4)]


def _median(client: Client, calls: Iterable[Call]) -> float:
    return float(np.median([client.seconds(call) for call in calls]))
