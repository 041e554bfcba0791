"""From a site's ids to keys. An id is created when first named, unless it was deleted."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sqlalchemy import select

from blogroll.arrays import NO_KEY, Keys, Mask
from blogroll.storage import ripples
from blogroll.storage.fields import Entity
from blogroll.storage.schema import tombstones
from blogroll.storage.statements import among
from blogroll.storage.writer import TABLES, Writer

_UNKNOWN, _DELETED = -2, -3
_IDS_AT_ONCE = 50_000


@dataclass(frozen=True)
class IdColumn:
    """The id that each row names, as a position in `distinct`, or -1 for none."""

    distinct: Sequence[str]
    codes: Keys

    @classmethod
    def of(cls, ids: Iterable[str | None]) -> Self:
        positions: dict[str, int] = {}
        codes = [-1 if id is None else positions.setdefault(id, len(positions)) for id in ids]
        return cls(list(positions), np.array(codes, np.int32))


def digest_of_id(id: str) -> str:
    return hashlib.sha256(id.encode()).hexdigest()


def resolve(writer: Writer, columns: Mapping[Entity, IdColumn]) -> tuple[Mask, dict[Entity, Keys]]:
    """Return which rows are usable, and each row's keys (NO_KEY where it names nothing).

    A row that names something deleted is unusable, and creates none of its other ids.
    """
    found = {entity: _find(writer, entity, column.distinct) for entity, column in columns.items()}
    usable = np.logical_and.reduce(
        [(found[entity] != _DELETED)[column.codes] for entity, column in columns.items()]
    )
    for entity, column in columns.items():
        keys = found[entity]
        named = np.zeros(len(keys), bool)
        named[column.codes[usable]] = True
        new = np.flatnonzero(named & (keys == _UNKNOWN))
        for start in range(0, len(new), _IDS_AT_ONCE):
            part = new[start : start + _IDS_AT_ONCE]
            keys[part] = _create(writer, entity, [column.distinct[position] for position in part.tolist()])
    return usable, {entity: found[entity][column.codes] for entity, column in columns.items()}


def revive(writer: Writer, entity: Entity, ids: Iterable[str], as_of: float | None = None) -> None:
    """Let deleted ids be used again; with `as_of`, only those that an import removed no later than that."""
    buried = (tombstones.c.entity == entity) & among(tombstones.c.digest, map(digest_of_id, ids))
    writer.delete(tombstones, buried if as_of is None else buried & (tombstones.c.as_of <= as_of))


def _find(writer: Writer, entity: Entity, ids: Sequence[str]) -> Keys:
    """Return a key for each id, and NO_KEY after them for the code -1 to find."""
    table = TABLES[entity]
    keys = np.full(len(ids) + 1, NO_KEY, np.int32)
    for start in range(0, len(ids), _IDS_AT_ONCE):
        part = ids[start : start + _IDS_AT_ONCE]
        query = select(table.c.id, table.c.key).where(among(table.c.id, part))
        known: dict[str, int] = dict(writer.connection.execute(query).cursor.fetchall())
        if len(known) < len(part):
            known |= dict.fromkeys(_deleted(writer, entity, [id for id in part if id not in known]), _DELETED)
        keys[start : start + len(part)] = [known.get(id, _UNKNOWN) for id in part]
    return keys


def _deleted(writer: Writer, entity: Entity, ids: list[str]) -> list[str]:
    buried = select(tombstones.c.digest).where(tombstones.c.entity == entity)
    if not writer.values(buried.limit(1)):
        return []
    by_digest = {digest_of_id(id): id for id in ids}
    return [by_digest[each] for each in writer.values(buried.where(among(tombstones.c.digest, by_digest)))]


def _create(writer: Writer, entity: Entity, ids: list[str]) -> range:
    keys = writer.take_keys(entity, len(ids))
    writer.insert(TABLES[entity], {"key": keys, "id": ids, "change": [writer.change] * len(ids)})
    if entity == "users":
        ripples.households_changed(writer, keys)
    elif entity == "blogs":
        ripples.households_changed(writer, ripples.owners_of(writer, keys))
    return keys
