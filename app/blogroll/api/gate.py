"""What happens before a request reaches a route: its caller is identified, and its body is bounded."""

import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blogroll import limits
from blogroll.api.access import Access
from blogroll.api.problems import problem_of
from blogroll.errors import BlogrollError, ForbiddenError, TooLargeError

# Both are lists of what is allowed, so that a new route needs the key until it is named here.
OPEN = r"/(healthz|readyz|docs|redoc|openapi\.json|static/.*)"
FOR_TOKENS = r"(?s)/(recommend/blogs(/.*)?|recommend/tags|similar/blogs/.*|events)"
# Each of its routes checks for itself, since it takes a cookie as well as the key.
DASHBOARD = r"/dashboard(/.*)?"


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access
        self._is_open = re.compile(OPEN).fullmatch
        self._is_for_tokens = re.compile(FOR_TOKENS).fullmatch
        self._is_dashboard = re.compile(DASHBOARD).fullmatch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] == "http" and not self._is_open(path):
            headers = dict(scope["headers"])
            try:
                if not self._is_dashboard(path):
                    caller = scope["caller"] = self._access.identify(headers.get(b"authorization", b""))
                    if not caller.is_site and not self._is_for_tokens(path):
                        raise ForbiddenError("This route needs the API key, not a browser token.")
                if scope["method"] != "GET":
                    receive = await _buffer(receive, int(headers.get(b"content-length", 0)))
            except BlogrollError as error:
                await problem_of(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)


async def _buffer(receive: Receive, declared: int) -> Receive:
    """Read the body, refusing it as soon as it is known to be too long, whether declared so or chunked."""
    _check_length(declared)
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        _check_length(len(body))
        if not message.get("more_body"):
            break
    unread = [{**message, "body": bytes(body)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _check_length(length: int) -> None:
    if length > limits.BODY_BYTES:
        raise TooLargeError(f"body: may be at most {limits.BODY_BYTES // 2**20} MB", field="body")
