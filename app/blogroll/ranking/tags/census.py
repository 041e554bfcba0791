"""Who publicly uses each tag right now: a ledger, and the posts that have changed since it was drawn up.

Every rule on who may see a tag reads from here, so none waits for the next training.
"""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from blogroll.arrays import Keys, Mask
from blogroll.models.walks import Sparse
from blogroll.ranking.tags.ledger import Ledger, signature
from blogroll.ranking.tags.phrases import phrase_of
from blogroll.storage.uses import Use

POPULAR = 1000
_LAST_CHARACTER = chr(0x10FFFF)


class _Entry(NamedTuple):
    """A use, with its tags as numbers."""

    voice: int
    person: int
    adult: bool
    tags: tuple[int, ...]
    spellings: tuple[str, ...]


class Census:
    """Readers may run beside each other, but not beside `replace`."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.names = list(ledger.names)
        self.numbers = {name: tag for tag, name in enumerate(self.names)}
        # These arrays end in at least one blank, which is what a clipped read of a later number finds.
        self._authors = np.pad(ledger.authors, (0, 1))
        self._author_sums = np.pad(ledger.author_sums, (0, 1))
        self._adult_lead = np.pad(ledger.adult_lead, (0, 1))
        self._withdrawn = np.zeros(ledger.posts.max(initial=0) + 2, np.bool_)
        self._by_phrase: defaultdict[str, list[int]] = defaultdict(list)
        for tag, phrase in enumerate(ledger.phrases):
            self._by_phrase[phrase].append(tag)
        self._late_names: list[int] = []  # alphabetical
        self._late_entries: dict[int, list[_Entry]] = {}  # by post
        self._late_signatures: Counter[int] = Counter()
        self._late_spellings: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._commonest: dict[int, str] = {}  # spellings, as they are asked for
        self._popular: Keys | None = None

    def replace(self, post: int, uses: Iterable[Use]) -> None:
        """Take the public ones among `uses` as all that there is on a post."""
        before = self._entries(post)
        after = [
            _Entry(use.voice, use.person, use.adult, tuple(map(self._number, use.tags)), use.spellings)
            for use in uses
            if use.public
        ]
        gone, come = Counter(before) - Counter(after), Counter(after) - Counter(before)
        if not gone and not come:
            return
        for entry in gone.elements():
            self._count(entry, -1)
        for entry in come.elements():
            self._count(entry, +1)
        self._late_entries[post], self._popular = after, None
        if learned := self._ledger_entries(post):
            self._withdrawn[post] = not _facts(learned) <= _facts(after)

    def authors(self, tags: Keys) -> Keys:
        return self._authors.take(tags, mode="clip")

    def is_adult(self, tags: Keys) -> Mask:
        return self._adult_lead.take(tags, mode="clip") > 0

    def is_only_by(self, tags: Keys, person: int) -> Mask:
        return (self.authors(tags) == 1) & (self._author_sums.take(tags, mode="clip") == person)

    def is_withdrawn(self, posts: Keys) -> Mask:
        """Whether some of what the ledger holds on a post is no longer public."""
        return self._withdrawn.take(posts, mode="clip")

    def uses_on(self, post: int, most: int) -> tuple[Keys, Sparse]:
        """Return up to `most` public uses of a post: their voices and their tags."""
        ledger = self._ledger
        if (late := self._late_entries.get(post)) is not None:
            late = late[-most:]
            voices = np.array([entry.voice for entry in late], np.int32)
            starts = np.fromiter(accumulate((len(entry.tags) for entry in late), initial=0), np.int64)
            tags = np.fromiter(chain.from_iterable(entry.tags for entry in late), np.int32)
        else:
            span = ledger.uses_on(post)[-most:]
            voices, starts = ledger.voices[span.start : span.stop], ledger.starts[span.start : span.stop + 1]
            starts, tags = starts - starts[0], ledger.tags[starts[0] : starts[-1]]
        return voices, Sparse.of_ones(starts, tags)

    def spelling(self, tag: int) -> str:
        """Return the commonest public spelling."""
        if tag not in self._commonest:
            ledger, counts = self._ledger, Counter(self._late_spellings.get(tag))
            for at in range(*ledger.spelling_starts[tag : tag + 2]) if tag < len(ledger.names) else ():
                counts[ledger.spellings[at]] += int(ledger.spelling_counts[at])
            self._commonest[tag] = max(counts, key=lambda spelling: (counts[spelling], spelling))
        return self._commonest[tag]

    def popular(self) -> Keys:
        """Return the tags with the most authors, in that order."""
        if self._popular is None:
            self._popular = self.by_popularity(np.flatnonzero(self._authors).astype(np.int32), POPULAR)
        return self._popular

    def by_popularity(self, tags: Keys, count: int) -> Keys:
        """Return the `count` of `tags` with the most authors."""
        order = tags - (self._authors[tags].astype(np.int64) << 32)
        if len(order) > count:
            order = np.partition(order, count)[:count]
        return np.sort(order).astype(np.int32)

    def starting_with(self, prefix: str) -> Keys:
        def within(tags: Sequence[int] | Keys) -> Keys:
            name = self.names.__getitem__
            first, last = (bisect_left(tags, bound, key=name) for bound in (prefix, prefix + _LAST_CHARACTER))
            return np.asarray(tags[first:last], np.int32)

        return np.concatenate([within(self._ledger.alphabetical), within(self._late_names)])

    def matching(self, phrases: Mapping[str, int]) -> Iterator[tuple[int, int]]:
        """Yield the tags whose loose form is among `phrases`, each with that phrase's position."""
        for phrase in filter(self._by_phrase.__contains__, phrases):
            for tag in self._by_phrase[phrase]:
                yield tag, phrases[phrase]

    def _number(self, name: str) -> int:
        if (tag := self.numbers.get(name)) is None:
            tag = self.numbers[name] = len(self.names)
            self.names.append(name)
            insort(self._late_names, tag, key=self.names.__getitem__)
            self._by_phrase[phrase_of(name)].append(tag)
            if len(self.names) == len(self._authors):
                room = 0, len(self._authors)
                self._authors = np.pad(self._authors, room)
                self._author_sums = np.pad(self._author_sums, room)
                self._adult_lead = np.pad(self._adult_lead, room)
        return tag

    def _entries(self, post: int) -> list[_Entry]:
        return self._late_entries[post] if post in self._late_entries else self._ledger_entries(post)

    def _ledger_entries(self, post: int) -> list[_Entry]:
        ledger, entries = self._ledger, []
        for use in ledger.uses_on(post):
            span = slice(ledger.starts[use], ledger.starts[use + 1])
            who = int(ledger.voices[use]), int(ledger.persons[use]), bool(ledger.adult[use])
            spellings = tuple(ledger.spellings[at] for at in ledger.spelled[span].tolist())
            entries.append(_Entry(*who, tuple(ledger.tags[span].tolist()), spellings))
        return entries

    def _count(self, entry: _Entry, change: int) -> None:
        """Add one use or take one away. Only a person's first or last use of a tag moves its figures."""
        for tag, spelling in zip(entry.tags, entry.spellings, strict=True):
            self._late_spellings[tag][spelling] += change
            self._commonest.pop(tag, None)
            this = int(signature(tag, entry.person, entry.adult))
            before = self._uses(this)
            self._late_signatures[this] += change
            if not before or not before + change:
                self._adult_lead[tag] += change if entry.adult else -change
                if not self._uses(int(signature(tag, entry.person, not entry.adult))):
                    self._authors[tag] += change
                    self._author_sums[tag] += change * entry.person

    def _uses(self, wanted: int) -> int:
        return self._ledger.count(wanted) + self._late_signatures[wanted]


def _facts(entries: Iterable[_Entry]) -> set[tuple[int, int]]:
    return {(entry.voice, tag) for entry in entries for tag in entry.tags}
