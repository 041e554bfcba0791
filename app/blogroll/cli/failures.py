"""What to tell the user when a command fails."""

import typer

from blogroll.errors import BlogrollError


def explain(error: Exception) -> str:
    from pydantic import ValidationError

    match error:
        case BlogrollError():
            return str(error)
        case typer.TyperException():
            return f"{error.format_message()} (see --help)"
        case ValidationError(title="Settings"):
            # The values stay out of it: they may be secrets.
            problems = error.errors()
            return "; ".join(f"BLOGROLL_{str(each['loc'][0]).upper()}: {each['msg']}" for each in problems)
        case OSError(strerror=str(cause)):
            return f"{error.filename}: {cause}" if error.filename else cause
        case MemoryError():
            return "Out of memory."
        case _:
            return f"Unexpected {type(error).__name__}: {error}"
