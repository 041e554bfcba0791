"""`blogroll demo`."""

import os
import shlex
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from blogroll.cli.options import Seed
from blogroll.cli.train import train_once

if TYPE_CHECKING:
    from blogroll.settings import Settings

_HOST = "127.0.0.1"
_KEY = "BLOGROLL_API_KEY"


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    seed: Seed = 0,
    browser: Annotated[bool, typer.Option(help="Open the dashboard, if run from a terminal.")] = True,
) -> None:
    """Try it: train on a synthetic community and serve it.

    Works offline, in a temporary home that is removed at the end. A second run on the same day starts
    from a cached copy. Of your settings, only BLOGROLL_API_KEY is used.
    """
    typer.echo("Starting a demo on a synthetic community: every user, blog and post in it is generated.")

    from blogroll.api.keys import api_key
    from blogroll.api.server import check_port, run_server
    from blogroll.dashboard.sessions import Sessions
    from blogroll.dashboard.sign_in import sign_in_link
    from blogroll.demo import cache
    from blogroll.demo.sample_blog import demo_app
    from blogroll.settings import Settings
    from blogroll.storage.database import Database

    check_port(_HOST, port)
    with _home_of_its_own() as home:
        settings, archive = Settings(), cache.archive_for(seed)
        if cache.restore(archive, home):
            typer.echo(f"It was trained earlier today, and kept in {archive.parent}.")
        else:
            _populate(settings, seed)
            train_once(settings, seed)
            cache.keep(home, archive)
        url, key = f"http://{_HOST}:{port}", api_key(settings)
        with closing(Database.open(settings)) as database:
            link = sign_in_link(url, Sessions(key, database))
        # A key of the user's own may be a real one, so it stays off the screen.
        typer.echo(_invitation(url, link, f"${_KEY}" if os.environ.get(_KEY, "").strip() else key, home))
        if browser and sys.stdout.isatty():
            threading.Thread(target=_open_once_served, args=(link, port), daemon=True).start()
        run_server(_HOST, port, workers=1, factory=demo_app)


def _populate(settings: "Settings", seed: int) -> None:
    from blogroll.demo import community, traffic
    from blogroll.storage.database import Database
    from blogroll.storage.files.importing import import_folder

    now = int(time.time())
    tables = community.generate(seed, now=now)
    tables["exposures"] = traffic.exposures(tables, seed, now)
    with TemporaryDirectory() as folder, closing(Database.open(settings)) as database:
        community.write(tables, Path(folder))
        import_folder(database, Path(folder))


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


def _invitation(url: str, link: str, key: str, home: Path) -> str:
    curl = f'curl -H "Authorization: Bearer {key}"'
    return f"""
Serving at {url} until Ctrl+C. API pages: {url}/docs

The dashboard, signed in, with a playground and a sample blog page:
  {link}

A second model, to compare and to experiment with:
  BLOGROLL_HOME={shlex.quote(str(home))} {shlex.quote(sys.argv[0])} train --seed 1

Blogs for a member, blogs for a newcomer, similar blogs, and tags for a draft:
  {curl} "{url}/recommend/blogs/user-1?k=3"
  {curl} "{url}/recommend/blogs?interests=sourdough&k=3"
  {curl} "{url}/similar/blogs/notes-on-socks?k=3"
  {curl} "{url}/recommend/tags?text=frogs+and+newts+among+the+reeds&k=5"
"""
