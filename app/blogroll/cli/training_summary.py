"""How a training looks in the terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table

from blogroll.training.pipeline import Outcome
from blogroll.training.report import Progress, Report


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Print each step with the time at which it began, under a spinner if there is a terminal."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    started = time.monotonic()

    def show(step: str) -> None:
        console.print(f"{time.monotonic() - started:6.1f} s  {step}", style="dim")

    with console.status("Training"):
        yield show
    show("Done")


def show_outcome(outcome: Outcome) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(
        "\nData: " + ", ".join(f"{name} {count:,}" for name, count in outcome.counts.items() if count)
    )
    if any(report.figures for report in outcome.reports.values()):
        console.print()
        console.print(_figures(outcome.reports))
    console.print()
    for part, report in outcome.reports.items():
        if report.chosen:
            console.print(
                f"Chosen for {part}: "
                + ", ".join(f"{name} {value:g}" for name, value in report.chosen.items())
            )
        if report.gains:
            gains = ", ".join(f"{source} {gain:+.3f}" for source, gain in report.gains.items())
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


def _figures(reports: dict[str, Report]) -> Table:
    table = Table("Validation", "Measure", box=None, pad_edge=False)
    for heading in ("Model", "Popularity", "Questions"):
        table.add_column(heading, justify="right")
    for part, report in reports.items():
        for figure in report.figures:
            scores = (f"{figure.value:.3f}", f"{figure.popular:.3f}", f"{figure.questions:,}")
            table.add_row(f"{part}: {figure.task}", figure.measure, *scores)
    return table
