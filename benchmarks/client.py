"""Timed requests over one connection."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import quote, urlencode

from benchmarks.product import KEY, Installation


class Call(NamedTuple):
    method: str
    path: str
    body: object = None  # JSON, or text for a form


def at(route: str, id: str | None = None, **query: object) -> str:
    path = route if id is None else f"{route}/{quote(id, safe='')}"
    return f"{path}?{urlencode(query, doseq=True)}" if query else path


def get(route: str, id: str | None = None, **query: object) -> Call:
    return Call("GET", at(route, id, **query))


def list_for(user: str, **query: object) -> Call:
    return get("/recommend/blogs", user, **query)


class Client:
    """A bare socket: the cost of an HTTP library would be added to both sides, and flatter every ratio."""

    def __init__(self, port: int) -> None:
        self._connection = socket.create_connection(("127.0.0.1", port))
        self._replies = self._connection.makefile("rb")
        self.reply = b""  # the last one

    def seconds(self, call: Call) -> float:
        if isinstance(call.body, str):
            kind, content = "x-www-form-urlencoded", call.body
        else:
            kind, content = "json", "" if call.body is None else json.dumps(call.body)
        request = (
            f"{call.method} {call.path} HTTP/1.1\r\nHost: blogroll\r\nAuthorization: Bearer {KEY}\r\n"
            f"Content-Type: application/{kind}\r\nContent-Length: {len(content)}\r\n\r\n{content}"
        ).encode()
        start = time.perf_counter()
        self._connection.sendall(request)
        status, length = self._replies.readline(), 0
        while line := self._replies.readline().strip():
            if line.startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        self.reply = self._replies.read(length)
        if not status.startswith(b"HTTP/1.1 2"):
            raise SystemExit(f"{call.method} {call.path}: {status!r} {self.reply!r}")
        return time.perf_counter() - start

    def close(self) -> None:
        self._replies.close()
        self._connection.close()


@contextmanager
def client_of(site: Installation) -> Iterator[Client]:
    with site.serving() as server, closing(Client(server.port)) as client:
        yield client
