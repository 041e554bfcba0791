"""The terms of a user, a blog or a draft, as hashes that are the same in every process."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.features.text import spaced_words, visible
from blogroll.models.arrays import Offsets
from blogroll.spelling import fold_language, fold_tag
from blogroll.storage.entities import Content

Hashes = NDArray[np.uint64]
# UTF-8 for each Kind, in its order. Spaces part the words and NULs the others, so no term is ever an object.
Terms = tuple[bytes, bytes, bytes, bytes]

# The texts of one content share this many characters, which bounds the cost of a row.
_CHARACTERS = 16_000
_MARKUP_CHARACTERS = 100_000
_BATCH_BYTES = 4_000_000


class Kind(IntEnum):
    """What a term is. It is kept in the two lowest bits of the term's hash."""

    WORD = 0
    TAG = 1
    ATTRIBUTE = 2
    LANGUAGE = 3


def terms_of(content: Content) -> Terms:
    """A tag counts both whole and as words, so that an interest meets blogs that only write about it."""
    profile = content.profile
    texts = [profile.text] if profile.text else []
    written = list(profile.tags)
    for post in content.posts:
        written += post.tags
        if post.text:
            texts.append(post.text)
    tags = "\0".join(map(fold_tag, written))
    excerpts = [visible(text[:_MARKUP_CHARACTERS])[: _CHARACTERS // len(texts)] for text in texts]
    return (
        spaced_words(" ".join([*excerpts, tags])),
        tags.encode(errors="replace"),
        "\0".join(profile.attributes).encode(errors="replace"),
        fold_language(profile.language).encode(errors="replace") if profile.language else b"",
    )


def hash_terms(documents: Iterable[Terms]) -> Iterator[tuple[Offsets, Hashes]]:
    """Yield batches of bounded size: where each document's terms start, and their hashes."""
    groups: list[bytes] = []
    size = 0
    for document in documents:
        if size > _BATCH_BYTES:
            yield _hash_batch(groups)
            groups, size = [], 0
        groups += document
        size += sum(map(len, document), 64)
    yield _hash_batch(groups)


def _hash_batch(groups: list[bytes]) -> tuple[Offsets, Hashes]:
    text = np.frombuffer(b"".join(groups), np.uint8)
    return _fnv1a(text, np.fromiter(map(len, groups), np.int64, len(groups)))


@njit(cache=True, nogil=True)
def _fnv1a(text: NDArray[np.uint8], sizes: Offsets) -> tuple[Offsets, Hashes]:
    """Hash the terms of consecutive groups, four to a document."""
    starts, hashes = np.zeros(len(sizes) // 4 + 1, np.int64), np.empty(len(text) // 2 + len(sizes), np.uint64)
    found = position = 0
    for group in range(len(sizes)):
        end, gap = position + sizes[group], 0 if group % 4 else ord(" ")
        while position < end:
            start, value = position, np.uint64(0xCBF29CE484222325)
            while position < end and text[position] != gap:
                value = (value ^ np.uint64(text[position])) * np.uint64(0x100000001B3)
                position += 1
            if position > start:
                hashes[found] = value << np.uint64(2) | np.uint64(group % 4)
                found += 1
            position += 1
        position, starts[group // 4 + 1] = end, found
    return starts, hashes[:found]


@njit(cache=True, nogil=True)
def once_each(starts: Offsets, hashes: Hashes) -> Hashes:
    """Return the hashes of a batch without those that their own document has had already."""
    kept, found = np.empty_like(hashes), 0
    latest = np.full(2 * len(hashes) + 1, -1)  # a hash table of places in `kept`
    for document in range(len(starts) - 1):
        first, cells = found, np.uint64(2 * (starts[document + 1] - starts[document]))
        for value in hashes[starts[document] : starts[document + 1]]:
            cell = np.uint64(value >> np.uint64(2)) % cells
            while latest[cell] >= first and kept[latest[cell]] != value:
                cell = (cell + np.uint64(1)) % cells
            if latest[cell] < first:
                latest[cell], kept[found] = found, value
                found += 1
    return kept[:found]
