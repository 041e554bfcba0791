"""`blogroll evaluate`."""

import json
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blogroll.cli.options import Seed
from blogroll.errors import InvalidError
from blogroll.evaluation.plan import FOLDS, Plan

if TYPE_CHECKING:
    from blogroll.evaluation.report.document import Document


class SplitKind(StrEnum):
    RANDOM = "random"
    TEMPORAL = "temporal"


def evaluate(
    report: Annotated[
        Path | None,
        typer.Option(dir_okay=False, metavar="FILE.html", help="Write the full report, with plots."),
    ] = None,
    json_file: Annotated[
        Path | None,
        typer.Option("--json", dir_okay=False, metavar="FILE", help="Write every figure as JSON."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Only these, such as served,global,bimc; or blogs, or tags."),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            metavar="FILE",
            help="Also score your present lists: a CSV of user and blog, best first, or JSON Lines.",
        ),
    ] = None,
    split: Annotated[SplitKind, typer.Option(help="Hide random follows, or the latest.")] = SplitKind.RANDOM,
    since: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat, metavar="DATE", help="Split by time, at this date (UTC)."
        ),
    ] = None,
    folds: Annotated[int, typer.Option(min=1, max=FOLDS, help="How many folds to run.")] = Plan.folds,
    questions: Annotated[
        int, typer.Option(min=1, help="The most lists to judge a case and fold.")
    ] = Plan.questions,
    seed: Seed = Plan.seed,
) -> None:
    """Compare the served model with published methods, on the stored data."""
    for file in (report, json_file):
        if file and not file.parent.is_dir():
            raise InvalidError(f"There is no folder {file.parent} to write {file.name} in.")

    from blogroll.cli.training_summary import shown_progress
    from blogroll.evaluation import run
    from blogroll.evaluation.report.document import Document
    from blogroll.settings import Settings
    from blogroll.storage.database import Database

    plan = Plan(
        methods=frozenset(" ".join(methods or ()).replace(",", " ").lower().split()),
        temporal=split is SplitKind.TEMPORAL or since is not None,
        since=since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else None,
        folds=folds,
        questions=questions,
        baseline=baseline,
        seed=seed,
    )
    settings = Settings()
    with closing(Database.open(settings)) as database, shown_progress() as progress:
        results = run.evaluate(database, settings, plan, progress)
    document = Document.of(results)
    _print(document)
    if json_file:
        json_file.write_text(json.dumps(asdict(results), indent=1, allow_nan=False) + "\n", encoding="utf-8")
    if report:
        from blogroll.evaluation.report.page import render_page

        report.write_text(render_page(document), encoding="utf-8")
        typer.echo(f"The full report is at {report.resolve().as_uri()}")


def _print(document: "Document") -> None:
    from rich.console import Console
    from rich.table import Table

    # Never narrower than the widest table, since cutting figures short would misstate them.
    console = Console(markup=False, highlight=False, width=max(Console().width, 110))
    console.print(f"\nData: {document.data}")
    for section in (section for section in document.sections if section.main):
        for table in section.tables:
            console.print(f"\n{section.title}. {table.caption}, with 95% intervals.", style="bold")
            shown = Table(table.columns[0], box=None, pad_edge=False)
            for column in table.columns[1:]:
                shown.add_column(column, justify="right")
            for row in table.texts():
                shown.add_row(*row)
            console.print(shown)
    console.print()
    for line in document.findings:
        console.print(line, soft_wrap=True)
    for line in document.notes:
        console.print(line, style="yellow", soft_wrap=True)
