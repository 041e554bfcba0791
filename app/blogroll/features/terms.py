"""The terms of a user, a blog or a draft, as hashes that are the same in every process."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum

import numpy as np
from numba import njit
from numpy.typing import NDArray

from blogroll.features.text import visible, words
from blogroll.spelling import fold_language, fold_tag
from blogroll.storage.entities import Content

Hashes = NDArray[np.uint64]
Terms = Iterable[Collection[str]]  # one collection for each Kind, in its order

# The texts of one content share this many characters, which bounds the cost of a row.
_CHARACTERS = 16_000
_MARKUP_CHARACTERS = 100_000
_BATCH_BYTES = 8_000_000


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
    tags = list(profile.tags)
    for post in content.posts:
        tags += post.tags
        if post.text:
            texts.append(post.text)
    tags = [fold_tag(tag) for tag in tags]
    excerpts = [visible(text[:_MARKUP_CHARACTERS])[: _CHARACTERS // len(texts)] for text in texts]
    language = [fold_language(profile.language)] if profile.language else []
    return words(" ".join(excerpts + tags)), tags, profile.attributes, language


def hash_terms(documents: Iterable[Terms]) -> Iterator[tuple[int, NDArray[np.int64], Hashes]]:
    """Yield batches of bounded size: how many documents, and each term's document in it and hash."""
    groups: list[bytes] = []
    size = 0
    for document in documents:
        if size > _BATCH_BYTES:
            yield _hash_batch(groups)
            groups, size = [], 0
        for terms in document:
            group = "\0".join(terms).encode(errors="replace")
            groups.append(group)
            size += len(group) + 16
    yield _hash_batch(groups)


def _hash_batch(groups: list[bytes]) -> tuple[int, NDArray[np.int64], Hashes]:
    text = np.frombuffer(b"".join(groups), np.uint8)
    room = len(text) // 2 + len(groups)
    documents, hashes = np.empty(room, np.int64), np.empty(room, np.uint64)
    found = _fnv1a(text, np.fromiter(map(len, groups), np.int64, len(groups)), documents, hashes)
    return len(groups) // len(Kind), documents[:found], hashes[:found]


@njit(cache=True, nogil=True)
def _fnv1a(
    text: NDArray[np.uint8], sizes: NDArray[np.int64], documents: NDArray[np.int64], hashes: Hashes
) -> int:
    """Hash the NUL-separated terms of consecutive groups, four to a document; return how many there were."""
    found = position = 0
    for group in range(len(sizes)):
        end = position + sizes[group]
        while position < end:
            start, value = position, np.uint64(0xCBF29CE484222325)
            while position < end and text[position]:
                value = (value ^ np.uint64(text[position])) * np.uint64(0x100000001B3)
                position += 1
            if position > start:
                documents[found] = group // 4
                hashes[found] = value << np.uint64(2) | np.uint64(group % 4)
                found += 1
            position += 1
        position = end
    return found
