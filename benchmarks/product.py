"""The product as its users run it: commands and servers in processes of their own."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.model_store import ModelStore

KEY = "benchmark"
# The process reports its own peak: the figure that its parent could read includes the parent's size.
_MEASURED = """
import sys
from blogroll.cli import main
status = main(sys.argv[1:])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    seconds_to_start: float


@dataclass(frozen=True)
class Installation:
    home: Path
    database_url: str = ""
    redis_url: str = ""

    def run(self, *arguments: str | Path) -> Cost:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _MEASURED, *arguments],
            env=self._environment(),
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(done.stderr)
        return Cost(time.perf_counter() - start, int(done.stdout.split()[-1]) / 2**20)

    @contextmanager
    def serving(self, workers: int = 1) -> Iterator[Server]:
        command = [str(Path(sys.executable).with_name("blogroll")), "serve", "--workers", str(workers)]
        with listening(command, self._environment(), self.home / "serve.log", workers) as server:
            yield server

    def settings(self) -> Settings:
        url = SecretStr(self.database_url) if self.database_url else None
        return Settings(home=self.home, database_url=url, model_store=None)

    def database(self) -> closing[Database]:
        return closing(Database.open(self.settings()))

    def active_model(self) -> str | None:
        return self._store().active()

    def train_afresh(self) -> Cost:
        shutil.rmtree(self.home / "model_store", ignore_errors=True)
        for cache in self.home.glob("encodings.db*"):
            cache.unlink()
        cost = self.run("train")
        if not self.active_model():  # it validated badly, but without it only popular lists would be timed
            self.run("models", "activate", *self._store().versions())
        return cost

    def _store(self) -> ModelStore:
        return ModelStore.open(self.settings())

    def _environment(self) -> dict[str, str]:
        """Blank values also override a `.env` file."""
        return os.environ | {
            "BLOGROLL_HOME": str(self.home),
            "BLOGROLL_API_KEY": KEY,
            "BLOGROLL_DATABASE_URL": self.database_url,
            "BLOGROLL_MODEL_STORE": "",
            "BLOGROLL_REDIS_URL": self.redis_url,
        }


@contextmanager
def listening(
    command: list[str], environment: dict[str, str], log: Path, workers: int = 1
) -> Iterator[Server]:
    """Start a uvicorn server that takes `--port`, and wait until all its workers answer."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start = time.perf_counter()
    with (
        log.open("w") as output,
        subprocess.Popen([*command, "--port", str(port)], env=environment, stderr=output) as process,
    ):
        try:
            while log.read_text().count("startup complete") < workers or not _accepts(port):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.02)
            yield Server(port, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()


def _accepts(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
