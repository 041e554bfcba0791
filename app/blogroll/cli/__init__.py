"""The command line: parse, call, render. Commands import what is heavy only when they run."""

import sys

import typer

from blogroll.cli.demo import demo
from blogroll.cli.evaluate import evaluate
from blogroll.cli.experiments import experiment_commands
from blogroll.cli.export import export
from blogroll.cli.failures import explain
from blogroll.cli.import_ import import_
from blogroll.cli.migrate import migrate
from blogroll.cli.models import model_commands
from blogroll.cli.recommend import recommend
from blogroll.cli.serve import serve
from blogroll.cli.train import train


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_overview)
    app.command()(demo)
    app.command("import")(import_)
    app.command()(export)
    app.command()(train)
    app.command()(serve)
    app.command()(recommend)
    app.command()(evaluate)
    app.add_typer(model_commands(), name="models")
    app.add_typer(experiment_commands(), name="experiments")
    app.command()(migrate)
    return app


def _overview(context: typer.Context) -> None:
    """Blog and tag recommendations for blogging sites.

    Settings come from BLOGROLL_* variables or a .env file.
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. A failure is one line on standard error."""
    try:
        return build_app()(arguments, prog_name="blogroll", standalone_mode=False) or 0
    except Exception as error:
        print("blogroll:", *explain(error).split(), file=sys.stderr)
        return error.exit_code if isinstance(error, typer.TyperException) else 1
