"""Signing in and out."""

from fastapi import Request, Response

from blogroll.dashboard.backend import backend_of
from blogroll.dashboard.guard import ROOT, OpenPage, pages
from blogroll.dashboard.rendering import go_to
from blogroll.dashboard.sessions import COOKIE, SESSION_SECONDS, Sessions
from blogroll.errors import UnauthorizedError


def sign_in_link(origin: str, sessions: Sessions) -> str:
    """The ticket is in the fragment, which a browser does not send, so that it stands in no log."""
    return f"{origin}{ROOT}#ticket={sessions.issue()}"


def sign_in(request: Request) -> Response:
    sessions, given = backend_of(request).sessions, request.state.form.get("key", "")
    if sessions.is_key(given):
        ticket = sessions.issue()
    elif sessions.is_ticket(given):
        ticket = given
    else:
        raise UnauthorizedError("That is not the API key, nor a sign-in link that still works.", field="key")
    # Behind a proxy that ends TLS, only the browser knows which scheme it used.
    secure = request.headers.get("origin", "").startswith("https:")
    wanted = request.state.form.get("wanted", "")
    response = go_to(wanted if wanted.startswith(f"{ROOT}/") else ROOT)
    response.set_cookie(
        COOKIE, ticket, SESSION_SECONDS, path=ROOT, secure=secure, httponly=True, samesite="strict"
    )
    return response


def sign_out(request: Request) -> Response:
    backend_of(request).sessions.end(request.cookies.get(COOKIE, ""))
    response = go_to(ROOT)
    response.delete_cookie(COOKIE, path=ROOT)
    return response


router = pages()
router.add_api_route("/sign-in", sign_in, methods=["POST"], route_class_override=OpenPage)
router.add_api_route("/sign-out", sign_out, methods=["POST"])
