"""Reading, writing and deleting one user, blog or post."""

import re
import time
from collections.abc import Collection

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, select

from blogroll import limits
from blogroll.errors import ConflictError, InvalidError, NotFoundError
from blogroll.storage import erasure
from blogroll.storage.database import Database
from blogroll.storage.fields import FIELDS, Entity, PostFields, RecordFields
from blogroll.storage.ids import revive
from blogroll.storage.pictures import decode_picture, digest_of
from blogroll.storage.record_rows import PARENTS, VECTOR_TYPE, check_vector_lengths, merge_records
from blogroll.storage.schema import pictures
from blogroll.storage.statements import among
from blogroll.storage.values import Id
from blogroll.storage.writer import TABLES, Writer, writing

_ID = TypeAdapter(Id)


def get_record(database: Database, entity: Entity, id: str) -> RecordFields:
    with database.read() as connection:
        return _read(connection, entity, _checked(id))


def put_record(database: Database, entity: Entity, id: str, fields: RecordFields) -> RecordFields:
    """Create a record or replace all of its fields. Its edges stay; a deleted id starts afresh."""
    record, uploads = _prepare(id, fields, FIELDS[entity].model_fields)
    with writing(database) as writer:
        revive(writer, entity, [id])
        return _write(writer, entity, record, uploads, FIELDS[entity].model_fields)


def patch_record(database: Database, entity: Entity, id: str, fields: RecordFields) -> RecordFields:
    """Change the fields that were given."""
    record, uploads = _prepare(id, fields, fields.model_fields_set)
    with writing(database) as writer:
        _read(writer.connection, entity, id)
        return _write(writer, entity, record, uploads, fields.model_fields_set)


def delete_record(database: Database, entity: Entity, id: str) -> None:
    """Erase a record with all that depends on it. An unknown id is barred too: events may be late."""
    with writing(database) as writer:
        erasure.erase(writer, entity, [_checked(id)])
    erasure.start_purge(database)


def _checked(id: str) -> str:
    try:
        return _ID.validate_python(id)
    except ValidationError:
        raise InvalidError(f"must be text of 1 to {limits.ID_CHARACTERS} characters", field="id") from None


def _prepare(
    id: str, fields: RecordFields, columns: Collection[str]
) -> tuple[RecordFields, dict[str, bytes]]:
    """Do the checks that need no lock. Return the record with digests for images, and the new pictures."""
    if fields.id not in (None, _checked(id)):
        raise InvalidError("differs from the id in the path; ids are permanent", field="id")
    record = fields.model_copy(update={"id": id})
    uploads = {}
    if isinstance(record, PostFields):
        if "blog" in columns and record.blog is None:
            raise InvalidError("a post needs a blog", field="blog")
        record.images = images = list(record.images or ())
        for position, image in enumerate(images):
            if not re.fullmatch("[0-9a-f]{64}", image):
                data = decode_picture(image, f"images.{position}")
                images[position] = digest_of(data)
                uploads[images[position]] = data
    return record, uploads


def _write(
    writer: Writer, entity: Entity, record: RecordFields, uploads: dict[str, bytes], columns: Collection[str]
) -> RecordFields:
    if isinstance(record, PostFields) and record.images:
        writer.insert(pictures, {"digest": [*uploads], "data": [*uploads.values()]}, "DO NOTHING")
        known = writer.values(select(pictures.c.digest).where(among(pictures.c.digest, record.images)))
        if known != set(record.images):
            raise InvalidError("no stored picture has this digest", field="images")
    values = {name: getattr(record, name) for name in ("id", *columns)}
    if merge_records(writer, entity, [values], now=time.time()).ignored:
        raise ConflictError("was deleted; PUT it again first", field=PARENTS[entity][0])
    if values.get("vector"):
        check_vector_lengths(writer, entity, sample=2)
    return _read(writer.connection, entity, str(record.id))


def _read(connection: Connection, entity: Entity, id: str) -> RecordFields:
    table, model = TABLES[entity], FIELDS[entity]
    query = select(*(table.c[name] for name in model.model_fields)).where(table.c.id == id)
    row = connection.execute(query).first()
    if row is None:
        raise NotFoundError(f"There is no such {entity.removesuffix('s')}.")
    values = row._asdict()
    if entity in PARENTS:
        field, parent = PARENTS[entity]
        parents = TABLES[parent]
        values[field] = connection.scalar(select(parents.c.id).where(parents.c.key == values[field]))
    if values.get("vector"):
        values["vector"] = np.frombuffer(values["vector"], VECTOR_TYPE).tolist()
    for name in values.keys() & {"interests", "tags", "attributes", "images"}:
        values[name] = values[name] or []
    return model.model_construct(**values)
