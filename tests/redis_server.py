"""A real Redis server on loopback, for tests and benchmarks."""

import socket
import subprocess
from pathlib import Path


class RedisServer:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--dir", str(folder)]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.PIPE, text=True)
        if not any("Ready to accept connections" in line for line in self.process.stdout or ()):
            raise RuntimeError("redis-server did not start")

    def close(self) -> None:
        with self.process:
            self.process.kill()
