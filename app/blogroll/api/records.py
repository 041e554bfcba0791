"""Routes for the records of users, blogs and posts, and for banned tags."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Request

from blogroll.api.paths import id_segment
from blogroll.api.services import worker_of
from blogroll.storage import banned_tags, records
from blogroll.storage.fields import FIELDS, Entity, RecordFields
from blogroll.storage.values import Id

RecordId = Annotated[Id, Path(description="Percent-encoded.", examples=["mira"])]
Tag = Annotated[Id, Path(description="In any spelling.", examples=["spam"])]


def records_router() -> APIRouter:
    router = APIRouter(tags=["Records"])
    for entity in FIELDS:
        _add_routes(router, entity)
    banned = f"/banned-tags/{id_segment('tag')}"
    router.put(banned, status_code=204)(ban_tag)
    router.delete(banned, status_code=204)(unban_tag)
    return router


def _add_routes(router: APIRouter, entity: Entity) -> None:
    path, noun, model = f"/{entity}/{id_segment('id')}", entity.removesuffix("s"), FIELDS[entity]

    @router.get(path, name=f"get_{noun}", response_model=model)
    async def get(request: Request, id: RecordId) -> RecordFields:
        """The record's fields, as they were stored."""
        worker = worker_of(request)
        return await worker.in_thread(lambda: records.get_record(worker.database, entity, id))

    @router.put(path, name=f"put_{noun}", response_model=model)
    def put(request: Request, id: RecordId, fields: Annotated[model, Body()]) -> RecordFields:  # type: ignore[valid-type]
        """Create the record, or replace all of its fields. Follows and other edges stay."""
        return records.put_record(worker_of(request).database, entity, id, fields)

    @router.patch(path, name=f"patch_{noun}", response_model=model)
    def patch(request: Request, id: RecordId, fields: Annotated[model, Body()]) -> RecordFields:  # type: ignore[valid-type]
        """Change the fields that are given."""
        return records.patch_record(worker_of(request).database, entity, id, fields)

    @router.delete(path, name=f"delete_{noun}", status_code=204)
    def delete(request: Request, id: RecordId) -> None:
        """Erase the record, its edges and all that it owns. Late events that name it are ignored."""
        records.delete_record(worker_of(request).database, entity, id)


def ban_tag(request: Request, tag: Tag) -> None:
    """Keep a tag out of suggestions, completions and reasons."""
    banned_tags.ban_tag(worker_of(request).database, tag)


def unban_tag(request: Request, tag: Tag) -> None:
    """Let a banned tag be suggested again."""
    banned_tags.unban_tag(worker_of(request).database, tag)
