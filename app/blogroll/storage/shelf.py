"""Where the model store keeps its files: a folder."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

from blogroll.storage.manifest import VERSION_PATTERN

POINTER = "active.json"
_PARTIAL = ".partial-"


class Shelf:
    """Versions appear and disappear by renaming, so that none is ever seen in part."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __str__(self) -> str:
        return str(self.folder)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def update_pointer(self, change: Callable[[bytes | None], bytes]) -> None:
        """Replace the pointer, with no other update between reading and writing it."""
        with self.lock("pointer"):
            draft = self.folder / f".{POINTER}"
            draft.write_bytes(change(self.read(POINTER)))
            _sync(draft)
            draft.replace(self.folder / POINTER)
            _sync(self.folder)

    def lock(self, name: str) -> FileLock:
        """Return a lock that dies with its process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / f".{name}.lock")

    def versions(self) -> list[str]:
        return [path.name for path in self.folder.glob("*") if re.match(VERSION_PATTERN, path.name)]

    def add(self, version: str, write: Callable[[Path], None]) -> None:
        """Have `write` fill an empty folder, and make that the version once all of it is on disk."""
        draft = self.folder / f"{_PARTIAL}{version}"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700, parents=True)  # as private as the database, whose follows it holds
        try:
            write(draft)
            for path in (*draft.iterdir(), draft):
                _sync(path)
            draft.rename(self.folder / version)
            _sync(self.folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def fetch(self, version: str, names: Iterable[str]) -> Path:
        """Return a local folder that has the version's files."""
        return self.folder / version

    def drop_copy(self, version: str) -> bool:
        """Remove the local files if they are only a copy, and return whether they were."""
        return False

    def remove(self, version: str) -> None:
        """Workers that have mapped its files keep them until they let go."""
        if (self.folder / version).exists():
            shutil.rmtree((self.folder / version).rename(self.folder / f"{_PARTIAL}{version}"))

    def sweep(self) -> None:
        """Remove what a killed trainer left behind. Only the one trainer may call this."""
        for path in self.folder.glob(f"{_PARTIAL}*"):
            shutil.rmtree(path, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
