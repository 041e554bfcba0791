"""Texts and pictures through pretrained networks, each once, and only so many at a time."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import islice, zip_longest
from typing import Self

import numpy as np
from xxhash import xxh3_128_hexdigest

from blogroll.arrays import Floats
from blogroll.features.networks import Block, Network, load_network
from blogroll.features.projection import unit_rows
from blogroll.features.text import visible
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.encodings import EncodingCache
from blogroll.storage.entities import Content
from blogroll.storage.pictures import read_pictures

_ITEMS_A_CONTENT = 8
_TEXT_CHARACTERS = 20_000
_BATCH = 8
_REMEMBERED = 4_096
# The most that one call encodes while serving. The rest count as absent until the next training.
_LIVE_LIMITS: Mapping[Block, int] = {"sentences": 256, "pictures": 8, "picture_classes": 8}

Items = dict[str, str]  # texts or pictures' digests, by their key in the cache


@dataclass(frozen=True)
class Source:
    """A pretrained network and the dense block that it fills."""

    block: Block
    model: str

    def items(self, content: Content) -> Items:
        if self.block == "sentences":
            texts = (content.profile.text, *(post.text for post in content.posts))
            found = (text[:_TEXT_CHARACTERS] for text in texts if text)
        else:
            found = (digest for post in content.posts for digest in post.pictures)
        return {
            xxh3_128_hexdigest(f"{self.block} {self.model} {item}".encode(errors="replace")): item
            for item in islice(found, _ITEMS_A_CONTENT)
        }

    @cache  # noqa: B019 - a process keeps its few networks through every change of model
    def network(self) -> Network:
        return load_network(self.block, self.model)


class Media:
    """Only training writes to the cache on disk, so that drafts and visitors leave nothing there."""

    def __init__(self, cache: EncodingCache, database: Database, *, live: bool = True) -> None:
        """With `live` false only `stock` encodes, so that rows stay the same throughout a training."""
        self._cache, self._database, self._live = cache, database, live
        self._recent: OrderedDict[str, Floats] = OrderedDict()
        self._lock = threading.Lock()

    @classmethod
    def of(cls, settings: Settings, database: Database, *, live: bool = True) -> Self:
        return cls(EncodingCache(settings.home / "encodings.db"), database, live=live)

    def from_memory(self) -> Self:
        """Return media that see all that these encode, and encode nothing themselves."""
        reader = copy(self)
        reader._live = False
        return reader

    def means(
        self, source: Source, contents: Sequence[Content], width: int, uploads: Mapping[str, bytes]
    ) -> Floats:
        """Return the mean over each content's latest texts or pictures, at unit length or zero."""
        items = [source.items(content) for content in contents]
        wanted = _in_turn(items)
        with self._lock:
            known = {key: self._recent[key] for key in wanted if key in self._recent}
        known |= self._cache.get(wanted.keys() - known.keys())
        if self._live:
            for rows in self._encode(source, _first_new(wanted, known, _LIVE_LIMITS[source.block]), uploads):
                known |= rows
                self._remember(rows)
        sums = np.zeros((len(contents), width), np.float32)
        for row, keys in enumerate(items):
            for key in keys:
                sums[row] += known.get(key, 0)
        return unit_rows(sums)

    def stock(self, source: Source, contents: Iterable[Content], limit: int) -> tuple[set[str], int]:
        """Encode up to `limit` new items; return the keys of all items, and how many were left out."""
        wanted = _in_turn([items for items in map(source.items, contents) if items])
        stored = self._cache.stored_keys()
        for rows in self._encode(source, _first_new(wanted, stored, limit), {}):
            self._cache.put(rows)
        return set(wanted), max(0, len(wanted.keys() - stored) - limit)

    def width(self, keys: Collection[str]) -> int:
        """Return the length of the rows under some keys of one source; zero if none is stored."""
        stored = list(islice(self._cache.stored_keys().intersection(keys), 1))
        return sum(map(len, self._cache.get(stored).values()))

    def keep_only(self, keys: set[str]) -> None:
        """Forget all else, so that what was erased from the site leaves no trace here."""
        self._cache.remove(self._cache.stored_keys() - keys)

    def _encode(
        self, source: Source, items: Items, uploads: Mapping[str, bytes]
    ) -> Iterator[dict[str, Floats]]:
        keys = sorted(items, key=lambda key: len(items[key]))  # texts of like length need little padding
        for start in range(0, len(keys), _BATCH):
            inputs = self._inputs(source, {key: items[key] for key in keys[start : start + _BATCH]}, uploads)
            if inputs:
                yield dict(zip(inputs, source.network()(list(inputs.values())), strict=True))

    def _inputs(self, source: Source, items: Items, uploads: Mapping[str, bytes]) -> dict[str, bytes]:
        if source.block == "sentences":
            return {
                key: " ".join(visible(text).split())[:1_000].encode(errors="replace")
                for key, text in items.items()
            }
        files = dict(uploads)
        if stored := set(items.values()) - files.keys():
            with self._database.read() as connection:
                files |= read_pictures(connection, stored)
        return {key: files[digest] for key, digest in items.items() if digest in files}

    def _remember(self, rows: dict[str, Floats]) -> None:
        with self._lock:
            self._recent.update(rows)
            while len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)


def _in_turn(items: list[Items]) -> Items:
    """Return every content's first item, then every second one and so on, to share a limit fairly."""
    return dict(pair for turn in zip_longest(*(each.items() for each in items)) for pair in turn if pair)


def _first_new(wanted: Items, known: Collection[str], limit: int) -> Items:
    return dict(islice(((key, item) for key, item in wanted.items() if key not in known), limit))
