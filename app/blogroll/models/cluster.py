"""Where the shards of a large job run. A shard is a run of rows, and shards are independent."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from blogroll.models.arrays import Offsets

Result = TypeVar("Result")


class Cluster:
    """The cluster of one: a job stays whole, in this process, and nothing is copied."""

    def cut(self, indptr: Offsets) -> list[slice]:
        """Return the shards, at least one, of rows whose entries lie between these offsets."""
        return [slice(0, len(indptr) - 1)]

    def share(self, value: object) -> object:
        """Return what to give `map` in place of a value that many calls read, so that it travels once."""
        return value

    def map(self, work: Callable[..., Result], calls: Iterable[tuple[object, ...]]) -> list[Result]:
        """Return `work(*call)` for each call. It may run twice, and get its arrays read-only."""
        return [work(*call) for call in calls]


LOCAL = Cluster()
