"""Gives each request an id, a log line and a timing, and turns a crash into a problem document."""

import logging
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blogroll.api.metrics import Metrics
from blogroll.api.problems import problem

_PROBES = ("/healthz", "/readyz")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))

log = logging.getLogger("blogroll.requests")


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._is_request_id = re.compile(rb"[\w.-]{1,64}").fullmatch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 0
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given.decode() if self._is_request_id(given) else secrets.token_hex(8)

        async def watched(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, watched)
        except Exception:
            log.exception("A request failed", extra={"fields": {"request_id": request_id}})
            if not status:
                apology = problem(500, f"An unexpected failure; see request {request_id} in the log.")
                await apology(scope, receive, watched)
        self._record(scope, request_id, status, time.perf_counter() - began)

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float) -> None:
        """Only the route's pattern is kept, because a URL holds ids, drafts and whatever was pasted in."""
        route = scope["route"].path_format if "route" in scope else "other"
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.time_request(method, route, status, seconds)
        if route not in _PROBES or status != 200:
            fields = {"request_id": request_id, "method": method, "route": route, "status": status}
            level = logging.WARNING if status >= 500 else logging.INFO
            log.log(level, "Request", extra={"fields": {**fields, "ms": round(1000 * seconds, 2)}})
