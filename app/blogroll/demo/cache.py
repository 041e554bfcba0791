"""The last trained demo, kept in the user's cache folder so that the next run need not train."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path


def archive_for(seed: int) -> Path:
    """An archive is good for one seed and one state of the code, and for a day, as the charts end today."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    return user_cache_path("blogroll") / f"demo-{datetime.now(UTC):%Y%m%d}-{seed}-{digest}.zip"


def keep(home: Path, archive: Path) -> None:
    """Replace any earlier archive. The demo goes on without one if the folder cannot be written."""
    with suppress(OSError):
        archive.parent.mkdir(parents=True, exist_ok=True)
        for earlier in archive.parent.glob("demo-*.zip"):
            earlier.unlink()
        with TemporaryDirectory(dir=archive.parent) as draft:
            Path(shutil.make_archive(f"{draft}/demo", "zip", home)).replace(archive)


def restore(archive: Path, home: Path) -> bool:
    """Return False if there is no such archive, or it was cut short."""
    try:
        shutil.unpack_archive(archive, home)
    except shutil.ReadError:
        return False
    return True
