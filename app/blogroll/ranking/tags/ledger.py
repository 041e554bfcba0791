"""The public uses of tags at one moment, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from blogroll.arrays import Keys, Mask
from blogroll.models.arrays import Offsets
from blogroll.ranking.tags.phrases import phrase_of
from blogroll.spelling import fold_tag
from blogroll.storage.uses import Use


def signature(tag: int | Offsets, person: int | Offsets, adult: bool | Mask) -> int | Offsets:
    """Number the fact that a person used a tag, on an adult blog or on another."""
    return tag << 33 | person << 1 | adult


@dataclass(frozen=True)
class Ledger:
    # By tag. Tags are numbered by falling authors, then uses, so that a model can cover the first few.
    names: list[str]  # folded
    phrases: list[str]
    alphabetical: Keys
    authors: Keys
    author_sums: Offsets  # the sum of the authors' numbers, which names the author if there is just one
    adult_lead: Keys  # authors on adult blogs, less authors on others
    spelling_starts: Offsets

    # By spelling, grouped by tag.
    spellings: list[str]
    spelling_counts: Keys

    # By use, in the order of their posts.
    posts: Keys
    voices: Keys
    persons: Keys
    adult: Mask
    starts: Offsets  # into `tags` and `spelled`
    tags: Keys
    spelled: Keys

    signatures: Offsets  # ascending
    signature_counts: Keys

    @classmethod
    def of(cls, uses: Sequence[Use]) -> Self:
        """uses: public ones, in the order of their posts."""
        posts, voices, persons = (
            np.fromiter(map(attrgetter(name), uses), np.int32) for name in ("post", "voice", "person")
        )
        adult = np.fromiter((use.adult for use in uses), np.bool_)
        lengths = np.fromiter((len(use.tags) for use in uses), np.int64)
        spellings, spelled = _numbered(chain.from_iterable(use.spellings for use in uses))
        names, tag_of = _numbered(map(fold_tag, spellings))
        by_whom, on_adult = persons.repeat(lengths).astype(np.int64), adult.repeat(lengths)

        pairs = np.unique(tag_of[spelled].astype(np.int64) << 32 | by_whom, return_counts=True)[0]
        authors = np.bincount(pairs >> 32, minlength=len(names)).astype(np.int32)
        author_sums = np.bincount(pairs >> 32, pairs & 0xFFFFFFFF, len(names)).astype(np.int64)
        tag_order = np.lexsort((-np.bincount(tag_of[spelled]), -authors))
        names, tag_of = [names[tag] for tag in tag_order], _inverse(tag_order)[tag_of]
        spelling_order = np.argsort(tag_of, kind="stable")
        tags, spelled = tag_of[spelled], _inverse(spelling_order)[spelled]
        signatures, counts = np.unique(
            signature(tags.astype(np.int64), by_whom, on_adult), return_counts=True
        )
        return cls(
            names=names,
            phrases=list(map(phrase_of, names)),
            alphabetical=np.array(sorted(range(len(names)), key=names.__getitem__), np.int32),
            authors=authors[tag_order],
            author_sums=author_sums[tag_order],
            adult_lead=np.bincount(signatures >> 33, 2 * (signatures & 1) - 1).astype(np.int32),
            spelling_starts=tag_of[spelling_order].searchsorted(np.arange(len(names) + 1)),
            spellings=[spellings[spelling] for spelling in spelling_order],
            spelling_counts=np.bincount(spelled).astype(np.int32),
            posts=posts,
            voices=voices,
            persons=persons,
            adult=adult,
            starts=np.concatenate([[0], lengths.cumsum()]),
            tags=tags,
            spelled=spelled,
            signatures=signatures,
            signature_counts=counts.astype(np.int32),
        )

    def uses_on(self, post: int) -> range:
        return range(*self.posts.searchsorted(np.array([post, post + 1], np.int32)).tolist())

    def count(self, wanted: int) -> int:
        """Return how many uses bear a signature."""
        at = self.signatures.searchsorted(wanted)
        return (
            int(self.signature_counts[at])
            if at < len(self.signatures) and self.signatures[at] == wanted
            else 0
        )


def _numbered(strings: Iterable[str]) -> tuple[list[str], Keys]:
    numbers: dict[str, int] = {}
    found = np.fromiter((numbers.setdefault(string, len(numbers)) for string in strings), np.int32)
    return list(numbers), found


def _inverse(order: NDArray[np.intp]) -> Keys:
    return np.argsort(order).astype(np.int32)
