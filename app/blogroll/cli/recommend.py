"""`blogroll recommend`."""

import json
import sys
import time
from contextlib import closing
from typing import Annotated

import typer

from blogroll import limits


def recommend(
    users: Annotated[
        typer.FileText,
        typer.Option(encoding="utf-8-sig", help="A file with one user id a line, or - for stdin."),
    ],
    unseen_days: Annotated[
        float | None,
        typer.Option(min=0, help="Skip blogs that a user was shown in the last N days.", metavar="N"),
    ] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1, max=limits.LIST_LENGTH, help="Blogs a user.")] = 10,
    adult: Annotated[bool, typer.Option("--adult", help="Include adult blogs.")] = False,
) -> None:
    """Print blogs for many users as JSON Lines, for a digest."""
    from blogroll.serving.digest import digest
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.expiry import DAY, check_remembered

    settings = Settings()
    ids = filter(None, (line.rstrip("\r\n") for line in users))
    since = None if unseen_days is None else time.time() - unseen_days * DAY
    with closing(Database.open(settings)) as database:
        check_remembered(database, unseen_days or 0, settings.impression_days)
        for line in digest(database, settings, ids, k, adult, since):
            sys.stdout.write(json.dumps(line) + "\n")
