"""Staying signed in. A ticket is a signed expiry time, so that a browser never has to keep the key."""

import hmac
import secrets
import time

from blogroll.serving.signing import Signer

COOKIE = "blogroll_dashboard"
SESSION_SECONDS = 12 * 3600


class Sessions:
    def __init__(self, key: str, database: str) -> None:
        """A ticket is good for one database, so the demo's cannot open a real site that shares its key."""
        self._key = key
        self._tickets = Signer(key, f"dashboard of {database}")
        self._forms = Signer(key, "dashboard form")

    def is_key(self, text: str) -> bool:
        return _same(text.strip(), self._key)

    def issue(self) -> str:
        return self._tickets.sign(f"{int(time.time()) + SESSION_SECONDS} {secrets.token_hex(8)}".encode())

    def is_ticket(self, text: str) -> bool:
        payload = self._tickets.open(text)
        return payload is not None and time.time() < int(payload.split()[0])

    def proof_for(self, ticket: str) -> str:
        """Return what a form must send with the cookie. Another site cannot read it, nor derive it."""
        return self._forms.sign(hmac.digest(self._key.encode(), ticket.encode(), "sha256"))

    def is_proof(self, text: str, ticket: str) -> bool:
        return _same(text, self.proof_for(ticket))


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
