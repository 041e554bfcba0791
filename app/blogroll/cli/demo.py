"""`blogroll demo`."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from blogroll.cli.train import train_once

_HOST = "127.0.0.1"
_KEY = "BLOGROLL_API_KEY"


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Picks the community.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the dashboard, if run from a terminal.")] = True,
) -> None:
    """Try it: train on a synthetic community and serve it.

    Works offline, in a temporary home that is removed at the end. Of your settings, only
    BLOGROLL_API_KEY is used.
    """
    from blogroll.api.keys import api_key
    from blogroll.api.server import check_startup, run_server
    from blogroll.dashboard.sessions import Sessions
    from blogroll.dashboard.sign_in import sign_in_link
    from blogroll.demo import community, traffic
    from blogroll.demo.sample_blog import demo_app
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.files.importing import import_folder
    from blogroll.storage.reading import read_site

    with _home_of_its_own() as home:
        settings = Settings()
        check_startup(settings, _HOST, port)
        typer.echo("Making a synthetic community: every user, blog and post in it is generated.\n")
        now = int(time.time())
        tables = community.generate(seed, now=now)
        tables["exposures"] = traffic.exposures(tables, seed, now)
        community.write(tables, home / "community")
        with closing(Database.open(settings)) as database:
            import_folder(database, home / "community")
            with database.read() as connection:
                sessions = Sessions(api_key(settings), read_site(connection).identity)
        train_once(settings, seed)
        # A key of the user's own may be a real one, so it stays off the screen.
        key = f"${_KEY}" if os.environ.get(_KEY, "").strip() else api_key(settings)
        url = f"http://{_HOST}:{port}"
        link = sign_in_link(url, sessions)
        typer.echo(_invitation(url, link, key, tables["users"][0]["id"], tables["blogs"][0]["id"]))
        if browser and sys.stdout.isatty():
            threading.Thread(target=_open_once_served, args=(link, port), daemon=True).start()
        run_server(_HOST, port, workers=1, factory=demo_app)


def _open_once_served(link: str, port: int) -> None:
    while True:
        with suppress(ConnectionError), socket.create_connection((_HOST, port)):
            break
        time.sleep(0.1)
    typer.launch(link)


@contextmanager
def _home_of_its_own() -> Iterator[Path]:
    """Shut out the user's variables and `.env`, which may name a real database or model store."""
    for name in [name for name in os.environ if name.upper().startswith("BLOGROLL_") and name != _KEY]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the home is removed
    with TemporaryDirectory(prefix="blogroll-demo-") as home, chdir(home):
        os.environ.update(BLOGROLL_HOME=home, BLOGROLL_TEXT_MODEL="off", BLOGROLL_LOG_LEVEL="warning")
        yield Path(home)


def _invitation(url: str, link: str, key: str, user: str, blog: str) -> str:
    curl = f'curl -H "Authorization: Bearer {key}"'
    return f"""
Serving at {url} until Ctrl+C. API pages: {url}/docs

The dashboard, signed in, with a playground and a sample blog page:
  {link}

Blogs for a member, blogs for a newcomer, similar blogs, and tags for a draft:
  {curl} "{url}/recommend/blogs/{user}?k=3"
  {curl} "{url}/recommend/blogs?interests=sourdough&k=3"
  {curl} "{url}/similar/blogs/{blog}?k=3"
  {curl} "{url}/recommend/tags?text=frogs+and+newts+among+the+reeds"
"""
