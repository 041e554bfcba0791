"""A progress bar for steps that count rows. It shows only on a terminal, and leaves nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from blogroll.storage.files import tables


@contextmanager
def progress_bars() -> Iterator[tables.Progress]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[rows]}"),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(step: str, done: int, total: int | None) -> None:
            if not bars.tasks or bars.tasks[0].description != step:
                for task in bars.task_ids:
                    bars.remove_task(task)
                bars.add_task(step, total=total, rows="")
            bars.update(bars.task_ids[0], completed=done, rows=f"{done:,} rows" if done else "")

        yield show
