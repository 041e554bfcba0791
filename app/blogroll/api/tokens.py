"""The route that issues browser tokens."""

import time

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from blogroll import limits
from blogroll.api.services import services_of
from blogroll.storage.values import Id, iso_time

router = APIRouter(tags=["Tokens"])


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user: Id | None = Field(None, description="Leave out for a visitor.", examples=["mira"])
    seconds: int = Field(3600, ge=1, le=limits.TOKEN_SECONDS)
    adult: bool = False


class Token(BaseModel):
    token: str
    expires: str = Field(json_schema_extra={"format": "date-time"})


@router.post("/tokens")
async def issue_token(request: Request, asked: TokenRequest | None = None) -> Token:
    """A token lets a browser get one user's suggestions, and report dismissals, impressions and clicks."""
    asked = asked or TokenRequest()
    expires = time.time() + asked.seconds
    token = services_of(request).access.issue(asked.user, asked.adult, expires)
    return Token(token=token, expires=iso_time(expires))
