"""Running uvicorn's workers, and replacing one as soon as it dies."""

from contextlib import suppress

from uvicorn import Config, Server
from uvicorn.supervisors import Multiprocess


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # uvicorn keeps both ends of each worker's pipe open. It would so miss the end of a worker that died
        # during a health check, and replace no worker until that check's long timeout.
        for process in self.processes:
            process.child_conn.close()
        super().keep_subprocess_alive()


def supervise(config: Config) -> None:
    """Return when told to stop."""
    with suppress(KeyboardInterrupt):
        if config.workers > 1:
            _Supervisor(config, [config.bind_socket()]).run()
        else:
            config.load_app()
            Server(config).run()
