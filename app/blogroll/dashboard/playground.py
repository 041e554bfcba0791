"""The page for trying things. What is followed or dismissed here lives in the URL, and is never stored."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from blogroll import limits
from blogroll.dashboard.backend import backend_of
from blogroll.dashboard.guard import form_as, pages
from blogroll.dashboard.rendering import render
from blogroll.ranking.pools import Filters
from blogroll.serving.blogs import BlogQuestion
from blogroll.serving.tag_authors import Names
from blogroll.serving.tags import TagRequest
from blogroll.serving.worker import View
from blogroll.storage.askers import read_ties
from blogroll.storage.entities import Profile
from blogroll.storage.listings import find_blogs, read_headings
from blogroll.storage.reading import read_profiles
from blogroll.storage.statistics import read_some_users
from blogroll.storage.values import Id, Text

router = pages()

_EXAMPLES = 4
_TAGS = 5
_Ids = Annotated[list[Id], Field(max_length=limits.LIST_LENGTH)]


class Scene(BaseModel):
    user: Text = ""
    interests: Text = ""  # comma-separated
    follow: _Ids = []
    dismiss: _Ids = []
    undo: Id | None = None


class Draft(BaseModel):
    user: Id | None = None
    text: Text = ""


@router.get("/playground")
def playground(request: Request, scene: Annotated[Scene, Query()]) -> Response:
    backend = backend_of(request)
    tags = tuple(filter(None, map(str.strip, scene.interests.split(","))))
    question = BlogQuestion(
        user=scene.user or None,
        filters=Filters(),
        seeds=tuple(id for id in dict.fromkeys(scene.follow) if id != scene.undo),
        dismissals=tuple(id for id in dict.fromkeys(scene.dismiss) if id != scene.undo),
        wishes=Profile(tags=tags) if tags else None,
    )
    with backend.worker.view() as view:
        found = backend.lists.answer(view, question)
        because = [id for blog in found["blogs"] for id in blog["reason"]["blogs"]]
        ties = read_ties(view.connection, scene.user, backend.worker.settings.shared_ids, followers=0)
        topics = view.tags.listing(view.connection, TagRequest(Names())).suggest(_EXAMPLES)
        return render(
            request,
            "playground.html",
            scene=scene,
            question=question,
            found=found,
            titles=_titles(view, [*question.seeds, *question.dismissals, *because]),
            profile=read_profiles(view.connection, [ties.user]).get(ties.user),
            follows=len(ties.follows),
            some_users=read_some_users(view.connection, _EXAMPLES),
            topics=[topic.tag for topic in topics],
        )


@router.post("/playground/tags")
def tags(request: Request) -> Response:
    worker, asked = backend_of(request).worker, form_as(Draft, request)
    # Encoding can be slow, and a view holds up every write's catching up.
    encoded_by = worker.live.tags
    draft = encoded_by.encode(asked.text, ())
    wanted = TagRequest(Names(asked.user), asked.text)
    with worker.view() as view:
        listing = view.tags.listing(view.connection, wanted, draft if view.tags is encoded_by else None)
        return render(request, "tags.html", suggestions=listing.suggest(_TAGS))


def _titles(view: View, ids: list[str]) -> dict[str, str]:
    headings = read_headings(view.connection, find_blogs(view.connection, ids).tolist())
    return {id: title for id, title in headings.values() if title}
