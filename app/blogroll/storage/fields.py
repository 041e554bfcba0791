"""The fields of records and events: the bodies of requests, and the columns of files."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from blogroll import limits
from blogroll.storage.values import EventTime, Id, Text, Time, Tokens, Vector

Entity = Literal["users", "blogs", "posts"]
EventKind = Literal[
    "follow", "unfollow", "like", "unlike", "reblog", "tag",
    "block", "unblock", "mute", "unmute", "dismiss", "impression", "click",
]  # fmt: skip

_ATTRIBUTES = "Any categorical tokens."
_VECTOR = "The site's own embedding, of one length for the whole table."


class RecordFields(BaseModel):
    """A null stands for the field's default."""

    model_config = ConfigDict(extra="forbid")

    id: Id | None = Field(None, description="If given, the same as in the path.", examples=[None])


class UserFields(RecordFields):
    bio: Text | None = Field(None, examples=["I keep newts and paint them badly."])
    interests: Tokens | None = Field(None, description="Tags picked at sign-up.", examples=[["ponds"]])
    language: Text | None = Field(None, examples=["en"])
    attributes: Tokens | None = Field(None, description=_ATTRIBUTES, examples=[["country:NZ"]])
    vector: Vector | None = Field(None, description=_VECTOR, examples=[None])


class BlogFields(RecordFields):
    owner: Id | None = Field(None, description="Deleting the owner deletes the blog.", examples=["mira"])
    title: Text | None = Field(None, examples=["Pond Notes"])
    description: Text | None = Field(None, examples=["A year in the life of a garden pond."])
    language: Text | None = Field(None, examples=["en"])
    tags: Tokens | None = Field(None, examples=[["ponds", "wildlife"]])
    attributes: Tokens | None = Field(None, description=_ATTRIBUTES, examples=[["country:NZ"]])
    vector: Vector | None = Field(None, description=_VECTOR, examples=[None])
    adult: bool | None = Field(False, description="Suggested only to those who ask for adult blogs.")
    discoverable: bool | None = Field(True, description="If false, nothing of it reaches anyone else.")
    primary: bool | None = Field(False, description="The blog that stands for an owner who has several.")


class PostFields(RecordFields):
    blog: Id | None = Field(None, description="Required, except when patching.", examples=["pond-notes"])
    time: Time | None = Field(None, examples=["2024-03-01T09:30:00Z"])
    text: Text | None = Field(None, description="Plain or HTML.", examples=["First frogspawn of the year!"])
    tags: Tokens | None = Field(None, examples=[["frogs", "spring"]])
    images: list[str] | None = Field(
        None, max_length=limits.PICTURES, description="In base64; replies give digests.", examples=[[]]
    )
    private: bool | None = Field(False, description="If true, nothing of it reaches anyone else.")


FIELDS: dict[Entity, type[RecordFields]] = {"users": UserFields, "blogs": BlogFields, "posts": PostFields}


class Event(BaseModel):
    """Something that a user did. Of two events about the same thing, the later `time` wins."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"kind": "follow", "user": "mira", "blog": "pond-notes"}]},
    )

    kind: EventKind
    user: Id | None = Field(None, description="Optional only for impressions and clicks.")
    blog: Id | None = None
    post: Id | None = None
    tags: Tokens | None = Field(None, description="All of the user's tags on a post, or tags to dismiss.")
    time: EventTime | None = Field(None, description="By default, the moment of arrival.")
    id: Id | None = Field(None, description="An event whose id was seen before is ignored.")
    recommendation: Id | None = Field(None, description="The id of the reply that led to the event.")
    variant: Id | None = Field(None, description="A label for a list that the site made itself.")

    def lacks(self) -> str | None:
        """Return the field that an event of this kind needs and this one has not, if any."""
        kind = self.kind
        if self.user is None and kind not in ("impression", "click"):
            return "user"
        if kind == "tag":
            return "post" if self.post is None else "tags" if self.tags is None else None
        if self.blog is not None:
            return None
        if kind in ("like", "unlike", "reblog"):
            return "post" if self.post is None else None
        return None if kind in ("dismiss", "impression", "click") and self.tags else "blog"
