"""Who is calling, and what they may ask for."""

import hmac
import json
import secrets
import time
from collections import Counter
from dataclasses import dataclass

from fastapi import Request

from blogroll.errors import BlogrollError, ForbiddenError, UnauthorizedError
from blogroll.serving.signing import Signer


class TooManyRequestsError(BlogrollError):
    status = 429


@dataclass(frozen=True, slots=True)
class Caller:
    """The site's own server, or a browser with a token for one user or for a visitor."""

    is_site: bool
    user: str | None = None
    adult: bool = False

    def user_for(self, named: str | None) -> str | None:
        if self.is_site:
            return named
        if named is not None and named != self.user:
            raise ForbiddenError("this token is for someone else", field="user")
        return self.user

    def adult_for(self, asked: bool | None) -> bool:
        """A browser can decline adult content, but cannot get more than its token was issued for."""
        return bool(asked) if self.is_site else self.adult and asked is not False

    def require_site(self, field: str) -> None:
        if not self.is_site:
            raise ForbiddenError("needs the API key, not a browser token", field=field)


class Access:
    """Used from the event loop alone."""

    def __init__(self, key: str, requests_a_minute: int) -> None:
        self._key = key.encode()
        self._signer = Signer(key, "token")
        self._limit = requests_a_minute
        self._minute = 0
        self._requests: Counter[tuple[str | None, str | None]] = Counter()

    def issue(self, user: str | None, adult: bool, expires: float) -> str:
        visitor = secrets.token_hex(8) if user is None else None
        return self._signer.sign(json.dumps([user, visitor, adult, expires]).encode())

    def identify(self, authorization: bytes) -> Caller:
        scheme, _, credential = authorization.partition(b" ")
        credential = credential.strip()
        if scheme.lower() != b"bearer" or not credential:
            raise UnauthorizedError("Send the header `Authorization: Bearer KEY`.")
        if hmac.compare_digest(credential, self._key):
            return Caller(is_site=True)
        payload = self._signer.open(credential.decode("latin-1"))
        if payload is None:
            raise UnauthorizedError("That is neither the API key nor a token.")
        user, visitor, adult, expires = json.loads(payload)
        if time.time() >= expires:
            raise UnauthorizedError("The token has expired.")
        self._count(user, visitor)
        return Caller(is_site=False, user=user, adult=adult)

    def _count(self, user: str | None, visitor: str | None) -> None:
        """A user's tokens share one allowance, so that fetching another gains nothing."""
        minute = int(time.time()) // 60
        if minute != self._minute:
            self._minute, self._requests = minute, Counter()
        self._requests[user, visitor] += 1
        if self._requests[user, visitor] > self._limit:
            raise TooManyRequestsError(f"A token may make {self._limit:,} requests a minute.")


def caller_of(request: Request) -> Caller:
    return request.scope["caller"]
