"""Staying signed in. A browser keeps a signed ticket, and never the key.

Only signing out writes to the database, so that one can sign in while an import holds it.
"""

import hmac
import secrets
import time

from sqlalchemy import Connection

from blogroll.serving.signing import Signer
from blogroll.storage.database import Database
from blogroll.storage.ended_sessions import end_session, has_ended
from blogroll.storage.reading import read_site

COOKIE = "blogroll_dashboard"
SESSION_SECONDS = 12 * 3600


class Sessions:
    def __init__(self, key: str, database: Database) -> None:
        self._key = key
        self._database = database
        self._forms = Signer(key, "dashboard form")

    def is_key(self, text: str) -> bool:
        return _same(text.strip(), self._key)

    def issue(self) -> str:
        payload = f"{secrets.token_hex(8)} {int(time.time()) + SESSION_SECONDS}"
        with self._database.read() as connection:
            return self._signer(connection).sign(payload.encode())

    def is_ticket(self, text: str) -> bool:
        return self._session(text) is not None

    def end(self, ticket: str) -> None:
        """Make every copy of a ticket worthless, on every worker."""
        if session := self._session(ticket):
            end_session(self._database, *session)

    def proof_for(self, ticket: str) -> str:
        """Return what a form must send with the cookie. Another site cannot read it, nor derive it."""
        return self._forms.sign(hmac.digest(self._key.encode(), ticket.encode(), "sha256"))

    def is_proof(self, text: str, ticket: str) -> bool:
        return _same(text, self.proof_for(ticket))

    def _session(self, ticket: str) -> tuple[str, int] | None:
        """Return its id and when it expires, if the ticket is still good."""
        with self._database.read() as connection:
            if (payload := self._signer(connection).open(ticket)) is None:
                return None
            id, expires = payload.decode().split()
            return None if time.time() >= int(expires) or has_ended(connection, id) else (id, int(expires))

    def _signer(self, connection: Connection) -> Signer:
        """A ticket is good for one database, so the demo's cannot open a real site that shares its key."""
        return Signer(self._key, f"dashboard of {read_site(connection).identity}")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
