"""Filling in templates. Every value is escaped."""

import time
from datetime import UTC, datetime
from functools import cache
from math import floor, log10

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(
    request: Request, template: str, *, status: int = 200, package: str = __package__, **values: object
) -> Response:
    """`package` may bring templates of its own, which can extend the dashboard's."""
    frame = {
        "tabs": request.app.state.tabs,
        "notice": request.app.state.notice,
        "path": request.url.path,
        "proof": request.state.proof,
    }
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return HTMLResponse(_environment(package).get_template(template).render(frame | values), status, headers)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def _axis_end(largest: float) -> float:
    """Return a round number that is no less than `largest`, and whose half is round too."""
    if largest <= 0:
        return 1
    unit = 10 ** floor(log10(largest))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= largest)


def _age(moment: datetime) -> str:
    seconds = time.time() - moment.timestamp()
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (count := int(seconds // length)) >= 1:
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "show": format,
        "age": _age,
        "axis_end": _axis_end,
        "moment": lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%d %b %Y, %H:%M} UTC",
    }
    return environment
