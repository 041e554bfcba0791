"""Caches. A key is a digest of all that its value depends on, so nothing is ever invalidated."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from blogroll.errors import InvalidError
from blogroll.settings import Settings

V = TypeVar("V")

EXPIRY_SECONDS = 600
_MEMORY_BYTES = 8 * 2**20
_ENTRY_BYTES = 200  # what a key and its place in the table take
_REDIS_TIMEOUT_SECONDS = 0.1
_REDIS_REST_SECONDS = 2.0

log = logging.getLogger(__name__)


class Cache(Protocol):
    """Thread-safe, and free to forget. A failure is a miss."""

    remote: bool

    def get(self, key: bytes) -> bytes | None: ...

    def put(self, key: bytes, value: bytes) -> None: ...


class MemoryCache(Generic[V]):
    """Keeps the values used most recently, up to a fixed number of bytes."""

    remote = False

    def __init__(self, size_of: Callable[[V], int], capacity: int = _MEMORY_BYTES) -> None:
        self._size_of = size_of
        self._room = capacity
        self._values: OrderedDict[bytes, V] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: bytes) -> V | None:
        with self._lock:
            value = self._values.get(key)
            if value is not None:
                self._values.move_to_end(key)
            return value

    def put(self, key: bytes, value: V) -> None:
        with self._lock:
            if key in self._values:
                self._room += self._size_of(self._values.pop(key)) + _ENTRY_BYTES
            self._values[key] = value
            self._room -= self._size_of(value) + _ENTRY_BYTES
            while self._room < 0:
                self._room += self._size_of(self._values.popitem(last=False)[1]) + _ENTRY_BYTES


class RedisCache:
    """Shared by all workers. After a failure it rests, so that a hung server slows few requests."""

    remote = True

    def __init__(self, url: str) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            self._client = redis.Redis.from_url(
                url,
                socket_timeout=_REDIS_TIMEOUT_SECONDS,
                socket_connect_timeout=_REDIS_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            # The URL may hold a password, so the message does not repeat it.
            raise InvalidError("BLOGROLL_REDIS_URL must look like redis://:password@host:6379/0") from None
        self._failure = redis.RedisError
        self._resting_until = 0.0

    def get(self, key: bytes) -> bytes | None:
        value = self._attempt(lambda: self._client.get(b"blogroll:" + key))
        return value if isinstance(value, bytes) else None

    def put(self, key: bytes, value: bytes) -> None:
        self._attempt(lambda: self._client.set(b"blogroll:" + key, value, ex=EXPIRY_SECONDS))

    def _attempt(self, command: Callable[[], object]) -> object:
        if time.monotonic() < self._resting_until:
            return None
        try:
            return command()
        except self._failure as error:
            self._resting_until = time.monotonic() + _REDIS_REST_SECONDS
            log.warning("Redis failed, so requests go on without it: %s", error)
            return None


def open_cache(settings: Settings) -> Cache:
    if settings.redis_url is None:
        return MemoryCache[bytes](len)
    return RedisCache(settings.redis_url.get_secret_value())
