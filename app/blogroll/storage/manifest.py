"""The two documents of the model store: a version's manifest, and the pointer to the active version."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

import xxhash
from pydantic import BaseModel, StringConstraints

FORMAT = 1
MANIFEST = "manifest.json"
VERSION_PATTERN = r"^[0-9]{8}-[0-9]{6}-[0-9a-f]{4}$"
# Linux caches a file in pieces no larger than its reads, and a model in huge pages answers faster.
_HUGE_PAGE = 2**21

Version = Annotated[str, StringConstraints(pattern=VERSION_PATTERN)]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.]*$")]


class Checksum(BaseModel, frozen=True):
    size: int
    xxh3: str  # fast enough to check gigabytes whenever a worker starts

    @classmethod
    def of(cls, file: Path) -> Self:
        digest = xxhash.xxh3_64()
        with file.open("rb") as stream:
            while block := stream.read(_HUGE_PAGE):
                digest.update(block)
        return cls(size=file.stat().st_size, xxh3=digest.hexdigest())


class Provenance(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """What a model was trained on, how, and with what result."""

    database: str
    change: int
    seed: int
    settings: dict[str, Any] = {}
    counts: dict[str, int] = {}
    reports: dict[str, Any] = {}


class Manifest(Provenance, frozen=True):
    format: int
    version: Version
    created: datetime
    files: dict[FileName, Checksum]

    def first_damaged(self, folder: Path) -> str | None:
        """Return the name of a file that the folder lacks or holds altered, if there is one."""
        for name, checksum in self.files.items():
            if not (folder / name).is_file() or Checksum.of(folder / name) != checksum:
                return name
        return None


class Pointer(BaseModel, frozen=True):
    active: Version | None = None
    pinned: bool = False  # training leaves a pinned version active
    previous: tuple[Version, ...] = ()  # those that were active before, latest first

    def moved_to(self, version: str, *, pinned: bool) -> "Pointer":
        previous = [other for other in (self.active, *self.previous) if other and other != version]
        return Pointer(active=version, pinned=pinned, previous=tuple(previous[:20]))
