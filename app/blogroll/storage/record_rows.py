"""Merging users, blogs and posts, for requests and for imported rows alike.

Only the given columns are written, and only to rows that they would alter.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import Row, Table, bindparam, func, select

from blogroll.arrays import NO_KEY, Keys
from blogroll.errors import InvalidError
from blogroll.storage import ripples
from blogroll.storage.fields import FIELDS, Entity
from blogroll.storage.ids import IdColumn, resolve
from blogroll.storage.schema import picture_uses, pictures, posts
from blogroll.storage.statements import among, overwrite
from blogroll.storage.writer import TABLES, Writer

# The field by which a record names its parent, and what that is.
PARENTS: dict[Entity, tuple[str, Entity]] = {"blogs": ("owner", "users"), "posts": ("blog", "blogs")}
VECTOR_TYPE = np.dtype("<f8")

_Update = tuple[Row[Any], dict[str, Any]]  # a stored row, and its new values


@dataclass(frozen=True)
class Merged:
    written: int
    ignored: int  # rows that name something deleted


def merge_records(
    writer: Writer,
    entity: Entity,
    records: Sequence[Mapping[str, Any]],
    *,
    now: float | None = None,
    as_of: float | None = None,
) -> Merged:
    """Merge checked records: each an `id` of its own and the fields to write, with digests for images.

    now: the time of the request, if this is one. as_of: records that a request wrote after this are kept.
    """
    table = TABLES[entity]
    keyed = _keyed_values(writer, entity, records)
    updates: list[_Update] = []
    for stored in writer.connection.execute(select(table).where(among(table.c.key, keyed))):
        values, old = keyed[stored.key], stored._mapping
        superseded = as_of is not None and stored.written is not None and stored.written > as_of
        if now is not None and entity == "posts" and values.get("time") is None:
            values["time"] = now if stored.time is None and not stored.recorded else stored.time
        if not superseded and any(old[name] != value for name, value in values.items()):
            updates.append((stored, values))
    if updates:
        _write(writer, table, updates)
        _ripple(writer, entity, updates)
    if now is not None:
        # Also when nothing differs, since an older dump may say otherwise.
        writer.connection.execute(table.update().where(among(table.c.key, keyed)).values(written=now))
    return Merged(len(updates), len(records) - len(keyed))


def place_posts(writer: Writer, post_keys: Keys, blog_keys: Keys) -> None:
    """Learn the blogs of posts that have no record, from edges that name both."""
    both = (post_keys != NO_KEY) & (blog_keys != NO_KEY)
    if not both.any():
        return
    named, first = np.unique(post_keys[both], return_index=True)
    homes = dict(zip(named.tolist(), blog_keys[both][first].tolist(), strict=True))
    homeless = writer.values(select(posts.c.key).where(among(posts.c.key, homes), posts.c.blog.is_(None)))
    if homeless:
        statement = posts.update().where(posts.c.key == bindparam("post"))
        writer.connection.execute(statement, [{"post": key, "blog": homes[key]} for key in homeless])
        writer.note(len(homeless))
        ripples.posts_changed(writer, homeless)


def show_pictures(writer: Writer, digests_by_post: Mapping[int, Collection[str]]) -> None:
    """Record which pictures each post shows now, and drop those that no post shows any more."""
    named = among(picture_uses.c.post, digests_by_post)
    before = writer.values(select(picture_uses.c.digest).where(named))
    writer.delete(picture_uses, named)
    uses = {(post, digest) for post, digests in digests_by_post.items() for digest in digests}
    writer.insert(
        picture_uses, {"post": [post for post, _ in uses], "digest": [digest for _, digest in uses]}
    )
    if before:
        in_use = select(picture_uses).where(picture_uses.c.digest == pictures.c.digest).exists()
        writer.delete(pictures, among(pictures.c.digest, before) & ~in_use)


def check_vector_lengths(writer: Writer, entity: Entity, sample: int | None = None) -> None:
    """Refuse vectors of different lengths. If the stored ones agree, a `sample` of them is enough."""
    table = TABLES[entity]
    sizes = select(func.length(table.c.vector)).where(table.c.vector.is_not(None)).limit(sample)
    new = writer.values(sizes.where(table.c.change == writer.change))
    if len(every := new | writer.values(sizes)) > 1:
        lengths = " and ".join(str(size // VECTOR_TYPE.itemsize) for size in sorted(every))
        raise InvalidError(f"the vectors of all {entity} must have one length, not {lengths}", field="vector")


def _keyed_values(
    writer: Writer, entity: Entity, records: Sequence[Mapping[str, Any]]
) -> dict[int, dict[str, Any]]:
    """Return the column values of each usable record, by its key."""
    named = {entity: IdColumn.of([record["id"] for record in records])}
    parent, parent_entity = PARENTS.get(entity, ("", entity))
    if parent:
        named[parent_entity] = IdColumn.of([record.get(parent) for record in records])
    usable, keys = resolve(writer, named)
    defaults = {name: field.default for name, field in FIELDS[entity].model_fields.items() if name != "id"}
    keyed = {}
    rows = zip(records, keys[entity].tolist(), keys[parent_entity].tolist(), strict=True)
    for record, key, parent_key in compress(rows, usable.tolist()):
        values = {
            name: defaults[name] if value is None or value == [] or value == "" else value
            for name, value in record.items()
            if name != "id"
        }
        if values.get(parent) is not None:
            values[parent] = parent_key
        if values.get("vector") is not None:
            values["vector"] = np.array(values["vector"], VECTOR_TYPE).tobytes()
        keyed[key] = values | {"recorded": True}
    return keyed


def _write(writer: Writer, table: Table, updates: list[_Update]) -> None:
    names = sorted({name for _, values in updates for name in values})
    rows = {
        name: [values[name] if name in values else stored._mapping[name] for stored, values in updates]
        for name in names
    }
    rows["change"] = [writer.change] * len(updates)
    writer.insert(table, {"key": [stored.key for stored, _ in updates], **rows}, overwrite(rows))


def _ripple(writer: Writer, entity: Entity, updates: list[_Update]) -> None:
    def altering(*names: str) -> list[_Update]:
        return [
            (stored, values)
            for stored, values in updates
            if any(name in values and values[name] != getattr(stored, name) for name in names)
        ]

    if entity == "blogs":
        moved = [stored for stored, _ in altering("owner", "primary", "discoverable", "recorded")]
        former_owners = {stored.owner for stored in moved} - {None}
        ripples.households_changed(
            writer, former_owners | ripples.owners_of(writer, [row.key for row in moved])
        )
        recast = [stored.key for stored, _ in altering("owner", "adult", "discoverable", "recorded")]
        ripples.posts_changed(writer, ripples.posts_on(writer, recast))
    elif entity == "posts":
        ripples.shelves_changed(writer, {stored.blog for stored, _ in altering("blog")} - {None})
        ripples.posts_changed(writer, [stored.key for stored, _ in updates])
        if repainted := altering("images"):
            show_pictures(writer, {stored.key: values["images"] or () for stored, values in repainted})
