"""The route that suggests tags."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from blogroll import limits
from blogroll.api.access import caller_of
from blogroll.api.quick_route import QuickRoute
from blogroll.api.replies import Count, Identified, reply
from blogroll.api.services import worker_of
from blogroll.errors import InvalidError
from blogroll.features.networks import missing_extra
from blogroll.ranking.tags.question import ReasonKind, Suggestion
from blogroll.serving.replies import Version, reply_id
from blogroll.serving.tag_authors import Names
from blogroll.serving.tags import TagRequest
from blogroll.serving.worker import View
from blogroll.spelling import fold_prefix, fold_tag
from blogroll.storage.pictures import decode_picture, digest_of
from blogroll.storage.values import Id, Text, Tokens

router = APIRouter(tags=["Tags"], route_class=QuickRoute)

# A draft longer than this is encoded off the event loop.
_LIGHT_CHARACTERS = 5_000


class TagsRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"blog": "pond-notes", "text": "First frogspawn!", "tags": ["ponds"]}]
        },
    )

    user: Id | None = Field(None, description="Who is tagging. An unknown user is treated as a visitor.")
    blog: Id | None = Field(None, description="The blog that the draft is for.")
    post: Id | None = Field(None, description="A stored post. An unknown one is treated as a draft.")
    text: Text | None = Field(None, description="The draft, plain or HTML. Not stored.")
    images: list[str] | None = Field(None, max_length=limits.PICTURES, description="In base64. Not stored.")
    tags: Tokens | None = Field(None, description="Tags already chosen.")
    prefix: Text | None = Field(None, description="The start of the tag that is being typed.")
    adult: bool | None = Field(None, description="Include tags that are used mostly by adult blogs.")
    k: Count | Literal["auto"] = Field("auto", description="How many, or `auto` for as many as serve best.")


class TagReason(TypedDict):
    kind: ReasonKind
    blogs: Annotated[list[str], Field(description="Always empty.")]
    tags: Annotated[list[str], Field(description="For `related`, the chosen tags that it goes with.")]


class SuggestedTag(TypedDict):
    tag: Annotated[str, Field(examples=["frogs"])]
    score: Annotated[
        float, Field(description="From 0 to 1: about the chance that it is taken.", examples=[0.6])
    ]
    reason: TagReason


class Tags(Identified):
    """Tags, best first."""

    model: Version
    tags: list[SuggestedTag]


@router.post("/recommend/tags", response_model=Tags)
async def recommend_tags(request: Request, asked: TagsRequest | None = None) -> Response:
    """Tags for a draft or a post, completions of a prefix, or with no input, topics for a sign-up page."""
    return await _recommend(request, asked or TagsRequest())


@router.get("/recommend/tags", response_model=Tags)
async def recommend_tags_by_query(request: Request, asked: Annotated[TagsRequest, Query()]) -> Response:
    """The same, for questions that fit in a URL."""
    return await _recommend(request, asked)


async def _recommend(request: Request, asked: TagsRequest) -> Response:
    caller, worker = caller_of(request), worker_of(request)
    names = Names(caller.user_for(asked.user), asked.blog, asked.post, trusted=caller.is_site)
    text, prefix = asked.text or "", fold_prefix(asked.prefix or "")
    count = None if asked.k == "auto" else asked.k
    uploads = await worker.in_thread(lambda: _decode(asked.images or [])) if asked.images else {}
    chosen = tuple(filter(None, map(fold_tag, asked.tags or ())))
    wanted = TagRequest(names, text, tuple(uploads), chosen, caller.adult_for(asked.adult))

    # Slow encoding is done first, since a view holds up every write's catching up.
    tags, draft = worker.live.tags, None
    if uploads or len(text) > _LIGHT_CHARACTERS or (text and tags.uses_networks):
        draft = await worker.in_thread(lambda: tags.encode(text, wanted.pictures, uploads))

    def respond(view: View) -> Tags:
        ready = draft if view.tags is tags else view.tags.encode(text, wanted.pictures, uploads)
        listing = view.tags.listing(view.connection, wanted, ready)
        found = listing.suggest(count, prefix)
        return {"id": reply_id(), "model": view.version, "tags": [*map(_suggested, found)]}

    heavy = (
        len(text) > _LIGHT_CHARACTERS
        or len(chosen) > limits.LIST_LENGTH
        or bool(asked.post and tags.uses_networks)
    )
    return reply(await worker.answer(respond, heavy=heavy))


def _suggested(suggestion: Suggestion) -> SuggestedTag:
    tag, score, kind, companions = suggestion
    reason = TagReason(kind=kind, blogs=[], tags=[*companions])
    return {"tag": tag, "score": round(score, 6), "reason": reason}


def _decode(images: list[str]) -> dict[str, bytes]:
    pictures = [decode_picture(image) for image in images]
    if message := missing_extra("pictures"):
        raise InvalidError(message, field="images")
    return {digest_of(picture): picture for picture in pictures}
