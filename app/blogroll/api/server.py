"""Running the application in one or more processes."""

import gc
import logging
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from logging.config import dictConfig
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import uvicorn
from starlette.types import ASGIApp

from blogroll.api.keys import KEY_FILE, api_key
from blogroll.api.logs import log_config
from blogroll.api.supervisor import supervise
from blogroll.errors import UnavailableError
from blogroll.serving.cache import open_cache
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore

if TYPE_CHECKING:
    from fastapi import FastAPI

_DRAIN_SECONDS = 20
_UNRESPONSIVE_SECONDS = 120  # after which a worker is replaced; compiling kernels can take a while
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

log = logging.getLogger(__name__)


def worker_app() -> "FastAPI":
    from threadpoolctl import threadpool_limits

    from blogroll.api.app import create_app

    threadpool_limits(1)
    app = create_app(Settings())
    gc.freeze()  # what was imported never becomes garbage, so collections need not pause to look at it
    return app


def run_server(host: str, port: int, workers: int, factory: Callable[[], ASGIApp] = worker_app) -> None:
    """Serve with the settings of the environment, which is how workers get them, until told to stop."""
    # Requests are too short to gain from threads; workers are what uses more cores.
    os.environ.update(dict.fromkeys(_THREAD_POOLS, "1"))
    settings = Settings()
    check_port(host, port)
    _check_settings(settings)
    config = log_config(settings.log_level)
    dictConfig(config)
    if (file := settings.home / KEY_FILE).exists() and file.read_text().strip() == api_key(settings):
        log.info("The API key is in %s", file)
    with ExitStack() as stack:
        if workers > 1:
            folder = stack.enter_context(TemporaryDirectory(prefix="blogroll-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        options = uvicorn.Config(
            f"{factory.__module__}:{factory.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            ws="none",
            log_config=config,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a load balancer's usual minute
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=_UNRESPONSIVE_SECONDS,
        )
        supervise(options)


def check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UnavailableError(f"Cannot listen on {host}:{port}: {cause}.") from error


def _check_settings(settings: Settings) -> None:
    """Fail here with one clear line, and not in every worker with a traceback."""
    api_key(settings)
    open_cache(settings)
    with closing(Database.open(settings)):
        ModelStore.open(settings)
