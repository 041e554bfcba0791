"""Immutable model versions, and one pointer to the active one. model_store/README.md has the format."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from filelock import Timeout
from pydantic import ValidationError

from blogroll.errors import BlogrollError, ConflictError, InvalidError, NotFoundError, UnavailableError
from blogroll.settings import Settings
from blogroll.storage import bundle
from blogroll.storage.database import Database
from blogroll.storage.history import has_been_through
from blogroll.storage.manifest import FORMAT, MANIFEST, Checksum, Manifest, Pointer, Provenance
from blogroll.storage.reading import read_site
from blogroll.storage.shelf import POINTER, Shelf

_TIME_IN_NAME = "%Y%m%d-%H%M%S"
_TRAINER_LOCK = int.from_bytes(b"training")
_RETRAIN = "Run `blogroll train` for a new model, or `blogroll models rollback`."


class UnusableModelError(BlogrollError):
    """Trying to load this version again will not help."""


class LostHistoryError(UnusableModelError):
    """The model saw writes that a restore has undone, so its keys may now mean other users and blogs."""


class ModelStore:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf

    @classmethod
    def open(cls, settings: Settings) -> Self:
        local, place = settings.home / "model_store", settings.model_store
        if place is None or "://" not in place:
            return cls(Shelf(Path(place).expanduser() if place else local))
        if not place.startswith("s3://"):
            raise InvalidError("BLOGROLL_MODEL_STORE must be a folder or look like s3://bucket/path")
        if not find_spec("boto3"):
            raise InvalidError("A model store on S3 needs the `s3` extra: install blogroll[s3].")
        from blogroll.storage.s3_shelf import S3Shelf

        return cls(S3Shelf(place, local / "s3"))

    def active(self) -> str | None:
        """Return the active version. This reads one tiny file, so workers can poll it."""
        return self.pointer().active

    def pointer(self) -> Pointer:
        try:
            return Pointer.model_validate_json(self.shelf.read(POINTER) or "{}")
        except ValidationError as error:
            repair = "Run `blogroll models activate VERSION` or `blogroll train`."
            raise UnusableModelError(f"{POINTER} in {self.shelf} is corrupt. {repair}") from error

    def versions(self) -> list[str]:
        """Return the stored versions, oldest first."""
        return sorted(self.shelf.versions())

    def manifest(self, version: str) -> Manifest:
        if version not in self.shelf.versions():
            raise NotFoundError(f"There is no model {version} in {self.shelf}. See `blogroll models list`.")
        try:
            return Manifest.model_validate_json(self.shelf.read(f"{version}/{MANIFEST}") or "")
        except ValidationError as error:
            raise UnusableModelError(
                f"Model {version} is corrupt: {MANIFEST} is unreadable. {_RETRAIN}"
            ) from error

    def load(self, kind: type[bundle.Root], version: str, database: Database) -> bundle.Root:
        """Return a version that belongs to this database, once every byte of it has been checked."""
        manifest = self.manifest(version)
        outdated = UnusableModelError(f"Model {version} was made by another release of blogroll. {_RETRAIN}")
        if manifest.format != FORMAT:
            raise outdated
        _check_origin(manifest, database)
        with self._disk_errors():
            folder = self.shelf.fetch(version, manifest.files)
            damaged = manifest.first_damaged(folder)
            if damaged and self.shelf.drop_copy(version):
                damaged = manifest.first_damaged(self.shelf.fetch(version, manifest.files))
            if damaged:
                raise UnusableModelError(
                    f"Model {version} is corrupt: {damaged} is missing or altered. {_RETRAIN}"
                )
            try:
                return bundle.load(kind, folder)
            except (KeyError, TypeError, ValueError) as error:
                raise outdated from error

    @contextmanager
    def sole_trainer(self, database: Database) -> Iterator[None]:
        """Keep other trainers out: on this machine by a file, and on others through Postgres."""
        busy = ConflictError("A `blogroll train` is already running. Wait for it to finish.")
        with self._disk_errors():
            try:
                held = self.shelf.lock("trainer").acquire(blocking=False)
            except Timeout:
                raise busy from None
        with held, database.session_lock(_TRAINER_LOCK, busy):
            self.shelf.sweep()
            yield

    def publish(self, model: object, provenance: Provenance) -> Manifest:
        """Store a new version, durably, without activating it."""
        created = datetime.now(UTC)
        # The suffix follows the clock, so that names sort by age even within a second.
        version = f"{created:{_TIME_IN_NAME}}-{created.microsecond * 0x10000 // 1_000_000:04x}"

        def write(folder: Path) -> None:
            bundle.save(model, folder)
            files = {file.name: Checksum.of(file) for file in sorted(folder.iterdir())}
            manifest = Manifest(
                **dict(provenance), format=FORMAT, version=version, created=created, files=files
            )
            (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")

        with self._disk_errors():
            self.shelf.add(version, write)
        return self.manifest(version)

    def promote(self, version: str) -> bool:
        """Activate a version unless another is pinned, and return whether that happened."""
        moved = self._move(lambda old: old if old.pinned else old.moved_to(version, pinned=False))
        return moved.active == version

    def pin(self, version: str) -> None:
        self._move(lambda old: old.moved_to(version, pinned=True))

    def unpin(self) -> None:
        self._move(lambda old: Pointer(active=old.active, previous=old.previous))

    def earlier(self) -> list[str]:
        """Return the stored versions that were active before, latest first."""
        stored = self.shelf.versions()
        return [version for version in self.pointer().previous if version in stored]

    def roll_back(self, version: str) -> None:
        """Pin an earlier version. The one left is forgotten, so that rolling back again goes further back."""
        self._move(lambda old: Pointer(previous=old.previous).moved_to(version, pinned=True))

    def prune(self, older_than: timedelta, in_use: Iterable[str] = (), most: int | None = None) -> list[str]:
        """Remove and return old versions, and all but the latest `most`.

        The active one, one to roll back to and those in use are spared.
        """
        cutoff = f"{datetime.now(UTC) - older_than:{_TIME_IN_NAME}}"
        versions, spared = self.versions(), (self.active(), *self.earlier()[:1], *in_use)
        latest = [version for version in versions[::-1][:most] if version[: len(cutoff)] > cutoff]
        doomed = [version for version in versions if version not in (*latest, *spared)]
        with self._disk_errors():
            for version in doomed:
                self.shelf.remove(version)
        return doomed

    def _move(self, change: Callable[[Pointer], Pointer]) -> Pointer:
        moved = Pointer()

        def rewrite(stored: bytes | None) -> bytes:
            nonlocal moved
            try:
                old = Pointer.model_validate_json(stored or "{}")
            except ValidationError:
                old = Pointer()  # writing a new pointer is how a corrupt one gets repaired
            moved = change(old)
            return moved.model_dump_json(indent=1).encode()

        with self._disk_errors():
            self.shelf.update_pointer(rewrite)
        return moved

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # numpy reports a short write with no error number.
            cause = error.strerror or "No space left on device"
            raise UnavailableError(
                f"The model store at {self.shelf.folder} failed: {cause}. The active model is unchanged."
            ) from error


def _check_origin(manifest: Manifest, database: Database) -> None:
    with database.read() as connection:
        if manifest.database != read_site(connection).identity:
            raise UnusableModelError(f"Model {manifest.version} was trained on another database. {_RETRAIN}")
        if not has_been_through(connection, manifest.change):
            raise LostHistoryError(
                f"Model {manifest.version} saw writes that the database lacks, as after a restore. {_RETRAIN}"
            )
