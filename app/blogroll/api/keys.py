"""The API key."""

import secrets

from filelock import FileLock

from blogroll.settings import Settings

KEY_FILE = "api_key"


def api_key(settings: Settings) -> str:
    """Return the key from the settings, or else the one kept in the home, which is made on first use."""
    if settings.api_key is not None and (key := settings.api_key.get_secret_value().strip()):
        return key
    file = settings.home / KEY_FILE
    settings.home.mkdir(parents=True, exist_ok=True)
    # Processes that start together must end up with one key.
    with FileLock(settings.home / f".{KEY_FILE}.lock"):
        if not file.exists() or not file.read_text().strip():
            file.touch(mode=0o600)
            file.chmod(0o600)
            file.write_text(secrets.token_urlsafe(32) + "\n")
        return file.read_text().strip()
