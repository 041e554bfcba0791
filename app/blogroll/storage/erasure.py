"""Deleting: rows are blanked at once, and their edges purged afterwards in short transactions."""

import threading
from collections.abc import Collection
from typing import Any

from sqlalchemy import Column, Connection, select

from blogroll.storage import ripples
from blogroll.storage.batches import ROWS_AT_ONCE, work_a_while, work_off
from blogroll.storage.database import Database
from blogroll.storage.fields import FIELDS, Entity
from blogroll.storage.ids import digest_of_id
from blogroll.storage.record_rows import show_pictures
from blogroll.storage.schema import (
    activity,
    blocks,
    blogs,
    dismissed_tags,
    exposures,
    follows,
    posts,
    purges,
    taggings,
    tombstones,
)
from blogroll.storage.statements import Columns, among, delete_some, overwrite
from blogroll.storage.writer import TABLES, Writer

_KEYS_AT_ONCE = 1_000
_QUICK_SECONDS = 1.0

_MENTIONS: dict[str, list[Column[Any]]] = {
    "users": [table.c.user for table in (follows, blocks, activity, taggings, dismissed_tags, exposures)],
    "blogs": [table.c.blog for table in (follows, blocks, activity, exposures)],
    "posts": [table.c.post for table in (activity, taggings)],
}


def erase(writer: Writer, entity: Entity, ids: Collection[str], as_of: float | None = None) -> None:
    """Delete records, the blogs that they explicitly own and the posts on those, and bar all their ids."""
    if not ids:
        return
    table = TABLES[entity]
    keys = writer.values(select(table.c.key).where(among(table.c.id, ids)))
    if entity == "users":
        erase(writer, "blogs", writer.values(select(blogs.c.id).where(among(blogs.c.owner, keys))), as_of)
        ripples.households_changed(writer, keys)
        writer.touch(posts, writer.values(select(taggings.c.post).where(among(taggings.c.user, keys))))
    elif entity == "blogs":
        erase(writer, "posts", writer.values(select(posts.c.id).where(among(posts.c.blog, keys))), as_of)
        ripples.households_changed(writer, ripples.owners_of(writer, keys))
    else:
        ripples.posts_changed(writer, keys)
        show_pictures(writer, dict.fromkeys(keys, ()))

    blank = {name: field.default for name, field in FIELDS[entity].model_fields.items()}
    blank |= {"deleted": True, "recorded": False, "written": None, "change": writer.change}
    if entity == "blogs":
        blank["discoverable"] = False
    writer.connection.execute(table.update().where(among(table.c.key, keys)).values(blank))
    writer.insert(purges, {"entity": [entity] * len(keys), "key": sorted(keys)})
    stones: Columns = {
        "entity": [entity] * len(ids),
        "digest": [*map(digest_of_id, ids)],
        "as_of": [as_of] * len(ids),
    }
    # A deletion by request is for good, even of what an import had removed.
    writer.insert(tombstones, stones, f"{overwrite(['as_of'])} WHERE tombstones.as_of IS NOT NULL")


def purge(database: Database) -> None:
    """Remove the edges of all that has been deleted, including what an interrupted purge left."""
    work_off(database, _purge_some)


def start_purge(database: Database) -> None:
    """Purge now if that is quick. A hub's followers go in the background."""
    if work_a_while(database, _purge_some, _QUICK_SECONDS):
        threading.Thread(target=purge, args=(database,), daemon=True).start()


def _purge_some(connection: Connection) -> bool:
    """Readers already leave these edges out, so this takes no change number."""
    entity = connection.scalar(select(purges.c.entity).limit(1))
    if entity is None:
        return False
    waiting = purges.c.entity == entity
    keys = connection.scalars(select(purges.c.key).where(waiting).limit(_KEYS_AT_ONCE)).all()
    room = ROWS_AT_ONCE
    for column in _MENTIONS[entity]:
        room -= delete_some(connection, column.table, among(column, keys), room)
        if not room:
            return True
    connection.execute(purges.delete().where(waiting, among(purges.c.key, keys)))
    return True
