"""Whole requests to `blogroll serve`, one at a time over one connection, against `/healthz` on the same."""

import json
import socket
import time
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np
from sqlalchemy import func, select

from benchmarks.harness import Row
from benchmarks.product import KEY, Installation
from benchmarks.workload import Workload
from blogroll.storage.schema import blogs, follows, posts, users

SAMPLE = 500


class Client:
    """A bare socket: the cost of an HTTP library would be added to both sides, and flatter every ratio."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._replies = connection.makefile("rb")

    def seconds(self, path: str, body: object = None) -> float:
        method, content = ("GET", "") if body is None else ("POST", json.dumps(body))
        headers = f"Authorization: Bearer {KEY}\r\nContent-Type: application/json\r\n"
        headers += f"Content-Length: {len(content)}"
        request = f"{method} {path} HTTP/1.1\r\nHost: blogroll\r\n{headers}\r\n\r\n{content}".encode()
        start = time.perf_counter()
        self._connection.sendall(request)
        status, length = self._replies.readline(), 0
        while line := self._replies.readline().strip():
            if line.startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        reply = self._replies.read(length)
        if b" 200 " not in status:
            raise SystemExit(f"{path}: {reply!r}")
        return time.perf_counter() - start

    def against_health(self, what: str, target: float, requests: Iterable[tuple[str, object]]) -> list[Row]:
        """The two alternate, so that both meet the same machine."""
        pairs = np.array([(self.seconds("/healthz"), self.seconds(*request)) for request in requests]) * 1000
        (health, median), tail = np.median(pairs, axis=0), np.percentile(pairs[:, 1], 99)
        return [
            Row(what, median / health, target, f"{median:.2f} ms against {health:.2f} ms", at_most=True),
            Row(f"{what}, p99", tail / median, 4, f"{tail:.2f} ms against {median:.2f} ms", at_most=True),
        ]


def run(workload: Workload) -> Iterator[Row]:
    yield from measure(workload.trained)


def measure(site: Installation) -> Iterator[Row]:
    sample = _sample(site)
    with site.serving() as server, socket.create_connection(("127.0.0.1", server.port)) as connection:
        client = Client(connection)
        yield from client.against_health(
            "first request", 12, ((_for(user), None) for user in sample["users"])
        )
        if drafts := sample["drafts"]:
            about = (("/recommend/blogs/new", {"interests": tags, "about": text}) for _, text, tags in drafts)
            yield from client.against_health("new user", 12, about)
            asked = [{"blog": blog, "text": text} for blog, text, _ in drafts]
            yield from client.against_health(
                "tags for a draft", 12, (("/recommend/tags", body) for body in asked)
            )
            prefixes = (asked[-1] | {"prefix": tags[0][:4]} for _, _, tags in drafts if tags)
            typed = ((f"/recommend/tags?{urlencode(body)}", None) for body in prefixes)
            yield client.against_health("tag prefix", 4, typed)[0]
        yield client.against_health("repeated request", 4, [(_for(sample["users"][0]), None)] * SAMPLE)[0]

        # A different `k` each time keeps these out of the caches.
        usual = np.median([client.seconds(_for(user, k=11)) for user in sample["users"]])
        for what, paths in {
            "most follows": [_for(sample["keenest"], k=k) for k in range(5, 16)],
            "the hub's owner": [_for(sample["hub"], k=k) for k in range(5, 16)],
            "the hub's followers": [_for(user, k=12) for user in sample["fans"]],
            "narrow filter": [_for(user, language=sample["language"] or "zz") for user in sample["users"]],
        }.items():
            median = np.median([client.seconds(path) for path in paths])
            yield Row(
                what, median / usual, 5, f"{1000 * median:.2f} ms against {1000 * usual:.2f} ms", at_most=True
            )


def _for(user: str, **query: object) -> str:
    return f"/recommend/blogs/{quote(user, safe='')}?{urlencode(query)}"


def _sample(site: Installation) -> dict[str, Any]:
    def most(column: Any) -> Any:
        return select(column).group_by(column).order_by(func.count().desc()).limit(1).scalar_subquery()

    with site.database() as database, database.read() as connection:
        hub = connection.scalar(select(most(follows.c.blog)))
        step = max(1, connection.scalar(select(func.count()).select_from(users)) // SAMPLE)  # type: ignore[operator]
        fans = select(users.c.id).join(follows, follows.c.user == users.c.key).where(follows.c.blog == hub)
        drafts = select(blogs.c.id, posts.c.text, posts.c.tags).join(posts, posts.c.blog == blogs.c.key)
        rarest = select(blogs.c.language).group_by(blogs.c.language).order_by(func.count()).limit(1)
        return {
            "users": connection.scalars(select(users.c.id).where(users.c.key % step == 0)).all(),
            "keenest": connection.scalar(select(users.c.id).where(users.c.key == most(follows.c.user))),
            "hub": connection.scalar(select(blogs.c.id).where(blogs.c.key == hub)),
            "fans": connection.scalars(fans.limit(SAMPLE)).all(),
            "drafts": connection.execute(drafts.where(posts.c.text != "").limit(SAMPLE)).all(),
            "language": connection.scalar(rarest),
        }
