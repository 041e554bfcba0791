"""Sending answers. Routes declare their shape for the OpenAPI document, and skip its validation."""

from typing import Annotated

from fastapi import Response
from pydantic import Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from blogroll import limits

Count = Annotated[int, Field(ge=1, le=limits.LIST_LENGTH, description="How many to return.")]


class Identified(TypedDict):
    id: Annotated[str, Field(description="Send it as `recommendation` with the events that it leads to.")]


def reply(body: object) -> Response:
    """Answers are personal and change with every write, so nothing on the way may keep them."""
    return Response(to_json(body), media_type="application/json", headers={"cache-control": "no-store"})
