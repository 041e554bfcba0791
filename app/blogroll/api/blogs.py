"""Routes that suggest blogs, and users for a blog."""

from typing import Annotated, NotRequired

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from blogroll import limits
from blogroll.api.access import caller_of
from blogroll.api.paths import id_segment
from blogroll.api.quick_route import QuickRoute
from blogroll.api.replies import Count, Identified, reply
from blogroll.api.services import services_of
from blogroll.ranking.pools import Filters
from blogroll.serving.audience import find_audience
from blogroll.serving.blogs import BlogQuestion
from blogroll.serving.replies import BlogList, UserList, reply_id
from blogroll.spelling import fold_language, fold_tag
from blogroll.storage.entities import Profile
from blogroll.storage.values import Id, Text, Tokens

router = APIRouter(tags=["Blogs"], route_class=QuickRoute)


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Ids = Annotated[list[Id], Field(max_length=limits.NAMED_BLOGS)]
_Choices = Annotated[list[Text], Field(max_length=limits.LIST_LENGTH)]
Choices = Annotated[_Choices, BeforeValidator(_listed, json_schema_input_type=_Choices | Text)]
UserId = Annotated[Id, Path(description="An unknown user is treated as a visitor.", examples=["mira"])]
BlogId = Annotated[Id, Path(examples=["pond-notes"])]


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    k: Count = 10
    cursor: Text | None = Field(None, description="The last reply's `next`.")
    exclude: Ids | None = Field(None, description="Blogs to leave out.")
    language: Choices | None = Field(None, description="Only blogs in one of these languages.")
    tag: Choices | None = Field(
        None, description="Only blogs with one of these tags, or a public post with one."
    )
    adult: bool | None = Field(None, description="Include adult blogs.")


class BlogsRequest(Paging):
    model_config = ConfigDict(json_schema_extra={"examples": [{"k": 5, "interests": ["ponds", "painting"]}]})

    among: Ids | None = Field(None, description="Rank only these blogs.")
    interests: Tokens | None = Field(None, description="Tags that the asker likes. Not stored.")
    seeds: Ids | None = Field(None, description="Blogs to treat as followed. Not stored.")
    about: Text | None = Field(None, description="Text about the asker. Not stored.")


class SimilarRequest(Paging):
    user: Id | None = Field(None, description="Whose exclusions apply.")


class Blogs(Identified, BlogList):
    """A page of blogs, best first."""

    variant: NotRequired[
        Annotated[str, Field(description="In an experiment: show this user your own list of this name.")]
    ]


class Users(Identified, UserList):
    """Users, best first."""


@router.get(f"/recommend/blogs/{id_segment('user')}", response_model=Blogs)
async def recommend_blogs(
    request: Request, user: UserId, asked: Annotated[BlogsRequest, Query()]
) -> Response:
    """Blogs for a user to follow."""
    return await _recommend(request, user, asked)


@router.post(f"/recommend/blogs/{id_segment('user')}", response_model=Blogs)
async def recommend_blogs_by_body(
    request: Request, user: UserId, asked: BlogsRequest | None = None
) -> Response:
    """The same, for lists too long for a URL."""
    return await _recommend(request, user, asked or BlogsRequest())


@router.get("/recommend/blogs", response_model=Blogs)
async def recommend_blogs_to_visitor(request: Request, asked: Annotated[BlogsRequest, Query()]) -> Response:
    """Blogs for someone with no account: from `interests`, `seeds` and `about`, or else popular ones."""
    return await _recommend(request, None, asked)


@router.post("/recommend/blogs", response_model=Blogs)
async def recommend_blogs_to_visitor_by_body(request: Request, asked: BlogsRequest | None = None) -> Response:
    """The same, for lists too long for a URL."""
    return await _recommend(request, None, asked or BlogsRequest())


@router.get(f"/similar/blogs/{id_segment('blog')}", response_model=Blogs)
async def similar_blogs(
    request: Request, blog: BlogId, asked: Annotated[SimilarRequest, Query()]
) -> Response:
    """Blogs like this one, by who follows them and by what they post."""
    return await _list(request, asked.user, asked, like=blog)


@router.get(f"/recommend/users/{id_segment('blog')}", response_model=Users)
async def recommend_users(request: Request, blog: BlogId, k: Count = 10, adult: bool = False) -> Response:
    """Users who might like a blog, and to whom it could be suggested. An adult blog needs `adult`."""
    worker = services_of(request).worker
    shared_ids = worker.settings.shared_ids
    found = await worker.answer(lambda view: find_audience(view, blog, k, adult, shared_ids), heavy=True)
    return reply({"id": reply_id(), **found})


async def _recommend(request: Request, user: str | None, asked: BlogsRequest) -> Response:
    if asked.among is not None:
        caller_of(request).require_site("among")
    wishes = None
    if asked.about or asked.interests:
        wishes = Profile(text=asked.about or "", tags=tuple(asked.interests or ()))
    among = None if asked.among is None else tuple(asked.among)
    return await _list(request, user, asked, among=among, seeds=tuple(asked.seeds or ()), wishes=wishes)


async def _list(
    request: Request,
    user: str | None,
    asked: Paging,
    *,
    like: str | None = None,
    among: tuple[str, ...] | None = None,
    seeds: tuple[str, ...] = (),
    wishes: Profile | None = None,
) -> Response:
    caller, services = caller_of(request), services_of(request)
    question = BlogQuestion(
        user=caller.user_for(user),
        like=like,
        count=asked.k,
        cursor=asked.cursor,
        filters=Filters(
            adult=caller.adult_for(asked.adult),
            languages=frozenset(filter(None, map(fold_language, asked.language or ()))),
            tags=frozenset(filter(None, map(fold_tag, asked.tag or ()))),
        ),
        exclude=tuple(asked.exclude or ()),
        among=among,
        seeds=seeds,
        wishes=wishes,
        trusted=caller.is_site,
    )
    arm = services.arms.assign(question.user if like is None else None)
    found = await arm.worker.answer(lambda view: services.lists.answer(view, question))
    services.metrics.count_list(found["basis"])
    return reply(arm.label(found))
