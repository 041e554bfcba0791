"""The shapes of answers. They are plain dictionaries, so sending one needs no second validation."""

import secrets
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from blogroll.ranking.blogs.question import Basis, ReasonKind

Version = Annotated[str | None, Field(description="The model's version; null until there is one.")]


def reply_id() -> str:
    return secrets.token_hex(12)


class BlogReason(TypedDict):
    kind: ReasonKind
    blogs: Annotated[list[str], Field(description="Only blogs that the asker follows or seeded.")]
    tags: list[str]


class SuggestedBlog(TypedDict):
    id: Annotated[str, Field(examples=["pond-notes"])]
    score: Annotated[float, Field(description="From 0 to 1, for comparing within one page.", examples=[0.82])]
    title: Annotated[str | None, Field(examples=["Pond Notes"])]
    reason: BlogReason


class BlogList(TypedDict):
    model: Version
    basis: Annotated[Basis, Field(description="What the list rests on. `popular` is not personal.")]
    blogs: list[SuggestedBlog]
    next: Annotated[str | None, Field(description="The `cursor` of the next page; null at the end.")]


class SuggestedUser(TypedDict):
    id: Annotated[str, Field(examples=["mira"])]
    score: Annotated[float, Field(description="0 for a user who only fills up the list.", examples=[0.4])]


class UserList(TypedDict):
    model: Version
    users: list[SuggestedUser]
