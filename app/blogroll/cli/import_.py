"""`blogroll import`."""

import os
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blogroll.errors import InvalidError

if TYPE_CHECKING:
    from blogroll.storage.files.importing import Summary

_FILES_NAMED = 20


def import_(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder with a file for each table.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Also remove older rows that a table lacks.")
    ] = False,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="For --replace: when the dump began. Later writes stay."),
    ] = None,
    skip_bad: Annotated[
        bool,
        typer.Option(
            "--skip-bad", help="Load the good rows, and write the others to rejects.jsonl in the home."
        ),
    ] = False,
) -> None:
    """Load tables of follows, users, blogs, posts and more.

    Each is NAME.csv, .tsv, .jsonl (also .gz) or .parquet, where NAME is follows, users, blogs, posts,
    activity, taggings or blocks. An import is all or nothing, and repeating it changes nothing.
    """
    from blogroll.cli.progress_bars import progress_bars
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.files.importing import import_folder

    if replace != (as_of is not None):
        raise InvalidError("--replace and --as-of TIME go together.")
    seconds = None if as_of is None else _seconds(as_of)
    settings = Settings()
    rejects_path = settings.home / "rejects.jsonl"
    settings.home.mkdir(parents=True, exist_ok=True)
    with (
        closing(Database.open(settings)) as database,
        open(rejects_path, "w", opener=partial(os.open, mode=0o600))
        if skip_bad
        else nullcontext() as rejects,
        progress_bars() as progress,
    ):
        summary = import_folder(database, folder, as_of=seconds, rejects=rejects, progress=progress)
    _print(summary)
    if any(file.bad for file in summary.files.values()):
        typer.echo(f"The bad rows are in {rejects_path}")
    elif skip_bad:
        rejects_path.unlink()


def _seconds(text: str) -> float:
    from pydantic import TypeAdapter, ValidationError

    from blogroll.storage.values import EventTime

    try:
        return TypeAdapter(EventTime).validate_python(text)
    except ValidationError as error:
        raise InvalidError(f"--as-of: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None


def _print(summary: "Summary") -> None:
    for file in summary.files.values():
        remarks = [f"{file.rows:,} rows"]
        if file.repeated:
            remarks.append(f"{file.repeated:,} passed over for a later row with the same id")
        if file.ignored:
            remarks.append(f"{file.ignored:,} ignored because they name something deleted")
        if file.bad:
            remarks.append(f"{file.bad:,} bad rows skipped")
        if file.unknown_columns:
            remarks.append(f"unknown columns left out: {repr(file.unknown_columns)[1:-1]}")
        typer.echo(f"{file.name}: {'; '.join(remarks)}")
    if summary.unknown_files:
        more = len(summary.unknown_files) - _FILES_NAMED
        named = ", ".join(summary.unknown_files[:_FILES_NAMED]) + (f" and {more:,} more" if more > 0 else "")
        typer.echo(f"Unknown files left out: {named}")
    typer.echo(f"{summary.written:,} rows added or changed, {summary.removed:,} removed.")
    if summary.blogs_without_records:
        typer.echo(
            f"{summary.blogs_without_records:,} blogs have no record, and are not suggested until they do."
        )
