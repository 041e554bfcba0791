"""The way into every page: who may enter, the headers that confine a browser, and failures as pages."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError

from blogroll.dashboard.backend import backend_of
from blogroll.dashboard.rendering import render
from blogroll.dashboard.sessions import COOKIE
from blogroll.errors import BlogrollError, ForbiddenError, InvalidError, UnauthorizedError

Form = TypeVar("Form", bound=BaseModel)

ROOT = "/dashboard"

_FORM_FIELDS = 10
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class OpenPage(APIRoute):
    """A page that anyone may ask for. Its form, if it was sent one, is in `request.state.form`."""

    def admit(self, request: Request) -> None:
        """Raise unless the caller may see the page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def attempt(request: Request) -> Response:
            request.state.form = await _read_form(request)
            await run_in_threadpool(self.admit, request)
            try:
                return await answer(request)
            except RequestValidationError as error:
                raise _invalid(error.errors()[0]) from None

        async def handle(request: Request) -> Response:
            request.state.form, request.state.proof = {}, None
            try:
                response = await attempt(request)
            except BlogrollError as error:
                if "text/html" not in request.headers.get("accept", ""):
                    raise
                page = "sign_in.html" if isinstance(error, UnauthorizedError) else "failure.html"
                response = render(request, page, status=error.status, error=error, wanted=_wanted(request))
            response.headers.update(_HEADERS)
            return response

        return handle


class GuardedPage(OpenPage):
    """A page for whoever has the key, or has signed in with it."""

    def admit(self, request: Request) -> None:
        sessions, ticket = backend_of(request).sessions, request.cookies.get(COOKIE, "")
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and sessions.is_key(credential):
            request.state.proof = ""
            return
        # SameSite lets the cookie through from other ports and subdomains, such as users' own blogs.
        from_here = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if not from_here or not sessions.is_ticket(ticket):
            raise UnauthorizedError("Sign in, or send the header `Authorization: Bearer KEY`.")
        request.state.proof = sessions.proof_for(ticket)
        if request.method != "GET" and not sessions.is_proof(request.state.form.get("proof", ""), ticket):
            raise ForbiddenError("That form is not from this session. Load the page again.")


def pages() -> APIRouter:
    return APIRouter(prefix=ROOT, route_class=GuardedPage, include_in_schema=False)


def form_as(model: type[Form], request: Request) -> Form:
    try:
        return model.model_validate(request.state.form)
    except ValidationError as error:
        raise _invalid(error.errors()[0]) from None


def _wanted(request: Request) -> str:
    """Return the page to go on to after signing in."""
    if request.method == "GET":
        return f"{request.url.path}?{request.url.query}".removesuffix("?")
    return request.state.form.get("wanted", ROOT)


def _invalid(fault: Mapping[str, Any]) -> InvalidError:
    field = [step for step in fault["loc"] if isinstance(step, str)][-1]
    return InvalidError(f"{field}: {fault['msg']}", field=field)


async def _read_form(request: Request) -> dict[str, str]:
    body = await request.body() if request.method == "POST" else b""
    try:
        return dict(parse_qsl(body.decode(errors="replace"), max_num_fields=_FORM_FIELDS))
    except ValueError:
        raise InvalidError(f"A form may have {_FORM_FIELDS} fields.") from None
