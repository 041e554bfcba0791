"""`blogroll serve`."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes, which share the model's memory.")] = 1,
) -> None:
    """Serve the HTTP API. New models go live by themselves."""
    from blogroll.api.server import run_server

    run_server(host, port, workers)
