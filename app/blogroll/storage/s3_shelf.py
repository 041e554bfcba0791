"""Where the model store keeps its files: an S3 bucket, with local copies to memory-map."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from blogroll.errors import UnavailableError
from blogroll.storage.manifest import MANIFEST, VERSION_PATTERN
from blogroll.storage.shelf import POINTER, Shelf

_CONFIG = Config(connect_timeout=3, read_timeout=20, retries={"mode": "standard", "total_max_attempts": 2})
_COPIES = 2
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict")


class S3Shelf(Shelf):
    """A version exists once its manifest does, so that goes up last and is deleted first."""

    def __init__(self, url: str, copies: Path) -> None:
        super().__init__(copies)
        self._bucket, _, path = url.removeprefix("s3://").strip("/").partition("/")
        self._prefix = f"{path}/" if path else ""
        with self._reaching():
            self._client = boto3.Session().client("s3", config=_CONFIG)

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}"

    def read(self, name: str) -> bytes | None:
        return self._get(name)[0]

    def update_pointer(self, change: Callable[[bytes | None], bytes]) -> None:
        with self._reaching():
            while True:
                old, condition = self._get(POINTER)
                try:
                    self._client.put_object(**self._address(POINTER), Body=change(old), **condition)
                    return
                except ClientError as error:
                    if error.response["Error"]["Code"] not in _LOST_RACE:
                        raise

    def versions(self) -> list[str]:
        return [version for version, names in self._listing().items() if MANIFEST in names]

    def add(self, version: str, write: Callable[[Path], None]) -> None:
        with self.lock("copies"):
            super().add(version, write)
            with self._reaching():
                for file in sorted((self.folder / version).iterdir(), key=lambda file: file.name == MANIFEST):
                    self._client.upload_file(str(file), **self._address(f"{version}/{file.name}"))

    def fetch(self, version: str, names: Iterable[str]) -> Path:
        def download(folder: Path) -> None:
            with self._reaching():
                for name in names:
                    self._client.download_file(
                        **self._address(f"{version}/{name}"), Filename=str(folder / name)
                    )

        # Workers on one machine wait for the first to download, and then share its copy.
        with self.lock("copies"):
            if not (self.folder / version).exists():
                self._trim_copies()
                super().add(version, download)
        return self.folder / version

    def drop_copy(self, version: str) -> bool:
        with self.lock("copies"):
            super().remove(version)
        return True

    def remove(self, version: str) -> None:
        with self._reaching():
            for name in sorted(self._listing().get(version, ()), key=lambda name: name != MANIFEST):
                self._client.delete_object(**self._address(f"{version}/{name}"))
        self.drop_copy(version)

    def sweep(self) -> None:
        for version, names in self._listing().items():
            if MANIFEST not in names:
                self.remove(version)
        with self.lock("copies"):
            self._trim_copies()

    def _trim_copies(self) -> None:
        """Keep only the latest few copies, and none of a version that was pruned."""
        super().sweep()
        copies = set(super().versions())
        for version in copies.difference(sorted(copies.intersection(self.versions()))[-_COPIES:]):
            super().remove(version)

    def _get(self, name: str) -> tuple[bytes | None, dict[str, str]]:
        """Return an object, and the condition for replacing it only if it is still the same."""
        with self._reaching():
            try:
                reply = self._client.get_object(**self._address(name))
            except self._client.exceptions.NoSuchKey:
                return None, {"IfNoneMatch": "*"}
            return reply["Body"].read(), {"IfMatch": reply["ETag"]}

    def _listing(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        with self._reaching():
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix
            ):
                for item in page.get("Contents", ()):
                    version, _, name = item["Key"].removeprefix(self._prefix).partition("/")
                    if re.match(VERSION_PATTERN, version):
                        found.setdefault(version, []).append(name)
        return found

    def _address(self, name: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (Boto3Error, BotoCoreError, ClientError) as error:
            raise UnavailableError(f"The model store at {self} is unavailable: {error}") from error
