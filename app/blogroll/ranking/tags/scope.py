"""The tags of one question: their numbers, and which of them may be offered."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from blogroll.arrays import Keys, Mask
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.phrases import phrase_of, phrases_in
from blogroll.ranking.tags.question import Question
from blogroll.ranking.tags.table import Tally

POST_USES = 300  # the most that are read from one post


class Scope:
    """Extends the census by the author's tags that are not public, which no other request ever sees."""

    def __init__(self, census: Census, question: Question) -> None:
        self.census, self.question = census, question
        self.on_post = census.uses_on(question.post, POST_USES)
        self._unlisted: dict[str, int] = {}
        self._unlisted_names: dict[int, str] = {}
        author = question.author
        self.own = self.numbers(author.own)
        self._closed = {*question.chosen, *author.dismissed}
        if not question.adult:
            # The census cannot judge a tag with no public use, so the author's own uses do.
            adult = self.numbers({tag for use in author.history if use.adult for tag in use.tags})
            self._closed.update(map(self.name, adult[census.authors(adult) == 0].tolist()))

    def numbers(self, names: Iterable[str]) -> Keys:
        known = self.census.numbers
        return np.array([known[name] if name in known else self._unlist(name) for name in names], np.int32)

    def name(self, tag: int) -> str:
        return self._unlisted_names.get(tag) or self.census.names[tag]

    def spelling(self, tag: int) -> str:
        return self.question.author.own.get(self.name(tag)) or self.census.spelling(tag)

    @cached_property
    def phrases(self) -> dict[str, int]:
        return phrases_in(self.question.draft.text)

    @cached_property
    def mentions(self) -> dict[int, int]:
        """The tags that stand in the draft in some form, each with the position of its first word."""
        if not self.phrases:
            return {}
        found = dict(self.census.matching(self.phrases))
        for tag, name in self._unlisted_names.items():
            if (position := self.phrases.get(phrase_of(name))) is not None:
                found[tag] = position
        return found

    @cached_property
    def quoted(self) -> Keys:
        """The tags that stand in the draft to the letter."""
        return np.array(
            [tag for tag in self.mentions if self.name(tag) in self.question.draft.text], np.int32
        )

    @cached_property
    def _in_plain_sight(self) -> Tally:
        tags = np.concatenate([self.on_post.tags, self.quoted])
        tags = np.concatenate([self.own, tags[self.census.authors(tags) > 0]])
        return Tally(tags, np.ones(len(tags), np.float32))

    def may_see(self, tags: Keys) -> Mask:
        """The rule of privacy and of adult tags, for distinct tags."""
        census, author = self.census, self.question.author
        visible = (census.authors(tags) > 1) | (self._in_plain_sight.at(tags) > 0)
        visible |= census.is_only_by(tags, author.person)
        return visible if self.question.adult else visible & ~census.is_adult(tags)

    def is_closed(self, tag: int) -> bool:
        """Whether a tag is banned, dismissed or already chosen."""
        name = self.name(tag)
        return name in self._closed or name in self.question.banned

    def offerable(self, tags: Keys) -> Mask:
        """Whether each of some distinct tags may be offered. Every suggestion passes through here."""
        allowed = self.may_see(tags)
        if self._closed or self.question.banned:
            allowed &= ~np.fromiter(map(self.is_closed, tags.tolist()), np.bool_, len(tags))
        return allowed

    def _unlist(self, name: str) -> int:
        tag = self._unlisted.setdefault(name, len(self.census.names) + len(self._unlisted))
        self._unlisted_names[tag] = name
        return tag
