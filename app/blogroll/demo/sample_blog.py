"""The demo's application: the usual one, and a blog page that embeds the web components as a site would."""

import time

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from blogroll.api.server import worker_app
from blogroll.api.services import services_of, worker_of
from blogroll.dashboard.guard import ROOT, form_as, pages
from blogroll.dashboard.rendering import render
from blogroll.dashboard.sessions import SESSION_SECONDS
from blogroll.features.text import visible
from blogroll.storage.events import apply_events
from blogroll.storage.fields import Event
from blogroll.storage.listings import find_blogs, read_headings
from blogroll.storage.live_contents import read_blog_contents
from blogroll.storage.reading import read_blogs
from blogroll.storage.records import get_record
from blogroll.storage.values import Id

READER = "user-1"
_POSTS = 2

router = pages()


class Follow(BaseModel):
    blog: Id
    recommendation: Id


def demo_app() -> FastAPI:
    app = worker_app()
    app.include_router(router)
    app.mount(f"{ROOT}/sample/static", StaticFiles(packages=[("blogroll.demo", "static")]))
    app.state.tabs["Sample"] = f"{ROOT}/sample"
    app.state.notice = "A synthetic community: its users, blogs, posts and past traffic are generated."
    return app


@router.get("/sample")
def sample(request: Request, blog: Id | None = None) -> Response:
    services = services_of(request)
    database = services.worker.database
    with database.read() as connection:
        blog = blog or read_headings(connection, [0])[0][0]
        record = get_record(database, "blogs", blog)
        found = read_blogs(connection, True, keys=find_blogs(connection, [blog]).tolist())
        (content,) = read_blog_contents(connection, found)
    return render(
        request,
        "sample_blog.html",
        package=__package__,
        blog=record,
        posts=[(visible(post.text), post.tags) for post in content.posts[:_POSTS]],
        reader=READER,
        token=services.access.issue(READER, False, time.time() + SESSION_SECONDS),
    )


@router.post("/sample/follow", status_code=204)
def follow(request: Request) -> None:
    """Stands for the site's own route, which stores the follow and then tells the service."""
    asked = form_as(Follow, request)
    apply_events(worker_of(request).database, [Event(kind="follow", user=READER, **dict(asked))])
