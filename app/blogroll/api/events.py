"""The route for what users do."""

from hashlib import sha256

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from blogroll import limits
from blogroll.api.access import Caller, caller_of
from blogroll.api.services import worker_of
from blogroll.errors import ForbiddenError
from blogroll.storage.events import apply_events
from blogroll.storage.fields import Event

router = APIRouter(tags=["Events"])

_BROWSER_KINDS = ("dismiss", "impression", "click")


class Events(BaseModel):
    model_config = ConfigDict(extra="forbid")

    events: list[Event] = Field(max_length=limits.EVENTS)


class Receipt(BaseModel):
    accepted: int
    ignored: int = Field(
        description="Events seen before or about something deleted, and visitors' dismissals."
    )


@router.post("/events")
def send_events(request: Request, batch: Events) -> Receipt:
    """Store all of the events, or none. They shape the next reply of every worker."""
    caller, events = caller_of(request), batch.events
    if not caller.is_site:
        events = [_as_own(caller, event, f"events.{position}") for position, event in enumerate(events)]
        # A page cannot tell whether its token is a visitor's, for whom nothing is stored.
        events = [event for event in events if event.user or event.kind != "dismiss"]
    accepted, _ = apply_events(worker_of(request).database, events, trusted=caller.is_site)
    return Receipt(accepted=accepted, ignored=len(batch.events) - accepted)


def _as_own(caller: Caller, event: Event, name: str) -> Event:
    if event.kind not in _BROWSER_KINDS:
        raise ForbiddenError(f"a token may send only {', '.join(_BROWSER_KINDS)}", field=f"{name}.kind")
    if event.post is not None:
        caller.require_site(f"{name}.post")
    # A browser must not be able to use up an id that the site will later give to a block.
    id = event.id and sha256(repr((caller.user, event.id)).encode()).hexdigest()
    return event.model_copy(update={"user": caller.user_for(event.user), "id": id})
