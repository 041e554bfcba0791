"""Every failure as an RFC 9457 problem document."""

import json
import time
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from blogroll.errors import BlogrollError

MEDIA_TYPE = "application/problem+json"
_FAULTS_LISTED = 20
_LONGEST_FIELD = 200


class Fault(BaseModel):
    field: str = Field(examples=["events.3.blog"])
    detail: str = Field(examples=["Field required"])


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["k: Input should be less than or equal to 100"])
    field: str | None = Field(None, description="The first field at fault.", examples=["k"])
    errors: list[Fault] | None = Field(None, description="The first fields that failed validation.")


def problem(
    status: int,
    detail: str,
    field: str | None = None,
    errors: list[Fault] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field, errors=errors)
    usual = {
        401: {"www-authenticate": "Bearer"},
        429: {"retry-after": str(60 - int(time.time()) % 60)},
        503: {"retry-after": "2"},
    }
    text = json.dumps(body.model_dump(exclude_none=True))
    return Response(text, status, {**usual.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def problem_of(error: BlogrollError) -> Response:
    named = error.field is None or str(error).startswith(error.field)
    return problem(error.status, str(error) if named else f"{error.field}: {error}", error.field)


def render_problems(app: FastAPI) -> None:
    @app.exception_handler(BlogrollError)
    async def ours(_: Request, error: BlogrollError) -> Response:
        return problem_of(error)

    @app.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [_fault(each) for each in error.errors()[:_FAULTS_LISTED]]
        return problem(422, f"{faults[0].field}: {faults[0].detail}", faults[0].field, faults)


def _fault(error: Mapping[str, Any]) -> Fault:
    """The input stays out of it: it may be huge, or not JSON."""
    if error["type"] == "json_invalid":
        return Fault(field="body", detail=f"not JSON: {error['ctx']['error']} at {error['loc'][1]}")
    if isinstance(error.get("input"), bytes):
        return Fault(field="body", detail="send JSON, with the header `Content-Type: application/json`")
    return Fault(field=_name(error["loc"]), detail=error["msg"].removeprefix("Value error, "))


def _name(location: Sequence[str | int]) -> str:
    return ".".join(map(str, location[1:] or location))[:_LONGEST_FIELD]
