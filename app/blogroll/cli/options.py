"""Options that several commands take."""

from typing import Annotated

import typer

Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seeds every random choice.")]
