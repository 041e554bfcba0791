"""`blogroll export`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this user's record, blogs, posts and actions.")
    ] = None,
    format: Annotated[Literal["parquet", "jsonl"], typer.Option(help="The format of the files.")] = "parquet",
) -> None:
    """Write all data out as tables that `import` reads back."""
    from blogroll.cli.progress_bars import progress_bars
    from blogroll.settings import Settings
    from blogroll.storage.database import Database
    from blogroll.storage.files.exporting import export_folder

    with closing(Database.open(Settings())) as database, progress_bars() as progress:
        counts = export_folder(database, folder, user=user, format=format, progress=progress)
    for name, rows in counts.items():
        typer.echo(f"{name}: {rows:,} rows")
