"""How a training looks in the terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event
from rich.console import Console
from rich.table import Table

from blogroll.training.pipeline import Outcome
from blogroll.training.report import Figure, Progress, figures_of


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Explains the pause when numba finds a kernel missing from its cache."""

    def __init__(self, show: Progress) -> None:
        self._show = show
        self._shown = False

    def on_start(self, _: event.Event) -> None:
        if not self._shown:
            self._shown = True
            self._show(
                "Compiling numeric kernels as they are needed. Later runs reuse them, and are quicker."
            )

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Print each step with the time at which it began, under a spinner if there is a terminal."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    started = time.monotonic()

    def show(step: str) -> None:
        console.print(f"{time.monotonic() - started:6.1f} s  {step}", style="dim")

    with console.status("Training"), event.install_listener("numba:compile", _FirstCompilation(show)):
        yield show
    show("Done")


def show_outcome(outcome: Outcome) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(
        "\nData: " + ", ".join(f"{name} {count:,}" for name, count in outcome.counts.items() if count)
    )
    if figures := figures_of(outcome.reports):
        console.print()
        console.print(_table(figures))
    console.print()
    for part, report in outcome.reports.items():
        if report.chosen:
            console.print(
                f"Chosen for {part}: "
                + ", ".join(f"{name} {value:g}" for name, value in report.chosen.items())
            )
        if report.gains:
            gains = ", ".join(f"{source} {gain:+z.3f}" for source, gain in report.gains.items())
            console.print(f"What each source added for {part}: {gains}")
        for note in report.notes:
            console.print(note, style="yellow")
    if outcome.pruned:
        console.print(f"Removed old models: {', '.join(outcome.pruned)}.")
    if outcome.activated:
        console.print(f"Model {outcome.version} is active.", style="bold green")
    else:
        console.print(
            f"Model {outcome.version} is stored but not activated: {outcome.objection}.", style="bold yellow"
        )
        console.print(f"To use it anyway: blogroll models activate {outcome.version}")


def _table(figures: dict[str, Figure]) -> Table:
    table = Table("Validation", "Measure", box=None, pad_edge=False)
    for heading in ("Model", "Popularity", "Questions"):
        table.add_column(heading, justify="right")
    for name, figure in figures.items():
        scores = (f"{figure.value:.3f}", f"{figure.popular:.3f}", f"{figure.questions:,}")
        table.add_row(name, figure.measure, *scores)
    return table
