"""Pictures: checked on the way in, and stored once each under their digest."""

import base64
import hashlib
import io
import warnings
from collections.abc import Collection

from sqlalchemy import Connection, select

from blogroll import limits
from blogroll.errors import InvalidError, TooLargeError
from blogroll.storage.schema import pictures

# Pillow's other readers are rarely used on blogs, and one of them runs Ghostscript.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")


def decode_picture(encoded: str, field: str = "images") -> bytes:
    """Return the checked bytes of a picture in base64, bare or as a `data:` URL."""
    payload = encoded.partition(",")[2] if encoded.startswith("data:") else encoded
    try:
        data = base64.b64decode("".join(payload.split()), validate=True)
    except ValueError:
        raise InvalidError("a picture must be in base64; URLs are never fetched", field=field) from None
    check_picture(data, field)
    return data


def check_picture(data: bytes, field: str = "images") -> None:
    """Refuse anything but a whole picture within the limit, which is checked before any pixel is decoded."""
    from PIL import Image

    too_large = TooLargeError(f"a picture may have {limits.PICTURE_PIXELS // 10**6} megapixels", field=field)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > limits.PICTURE_PIXELS:
                raise too_large
            image.draft(None, (1, 1))
            image.load()
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise InvalidError(f"not a whole picture in one of {', '.join(FORMATS)}", field=field) from None


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_pictures(connection: Connection, digests: Collection[str]) -> dict[str, bytes]:
    """Return the bytes of those pictures that are stored, by digest."""
    rows = connection.execute(select(pictures).where(pictures.c.digest.in_(digests)))
    return {row.digest: row.data for row in rows}
