"""Text that only a holder of the API key can have written, so that workers need share nothing else."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b

_SIGNATURE_BYTES = 16


class Signer:
    def __init__(self, key: str, purpose: str) -> None:
        """What is signed for one purpose is worthless for another."""
        self._secret = hmac.digest(key.encode(), purpose.encode(), "sha256")

    def sign(self, payload: bytes) -> str:
        signature = blake2b(payload, key=self._secret, digest_size=_SIGNATURE_BYTES).digest()
        return urlsafe_b64encode(signature + payload).decode().rstrip("=")

    def open(self, text: str) -> bytes | None:
        """Return the payload, or None unless the text is exactly what `sign` made."""
        try:
            payload = urlsafe_b64decode(text + "==")[_SIGNATURE_BYTES:]
        except ValueError:
            return None
        return payload if hmac.compare_digest(self.sign(payload), text) else None
