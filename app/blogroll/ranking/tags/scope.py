"""The tags of one question: their numbers, and which of them may be offered."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np

from blogroll.arrays import Keys, Mask
from blogroll.models.walks import NO_VOTES, Votes
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.habits import Habits
from blogroll.ranking.tags.phrases import phrase_of, phrases_in
from blogroll.ranking.tags.question import Question

POST_USES = 300  # the most that are read from one post


class Scope:
    """Numbers the tags that are not public after those of the census. No other question sees them."""

    def __init__(self, census: Census, question: Question) -> None:
        author = question.author
        self.census, self.question = census, question
        self._unlisted: dict[str, int] = {}
        self._unlisted_names: dict[int, str] = {}
        self.own = self._numbers(author.own)
        self.habits = Habits.of(
            author.history, self._numbers(chain.from_iterable(use.tags for use in author.history))
        )
        self.declared = Votes.each(self._numbers(author.declared))
        self.fresh = self._numbers(author.fresh)
        self.taggers, self.post_tags = census.uses_on(question.post, POST_USES)
        self.mentions = self._find_mentions()
        self.chosen = self._numbers(question.chosen)
        self._closed = {*question.chosen, *author.dismissed}
        if not question.adult:
            # The census cannot judge a tag that has no public use, so the author's own uses do.
            adult = self._numbers({tag for use in author.history if use.adult for tag in use.tags})
            self._closed.update(map(self.name, adult[census.authors(adult) == 0].tolist()))

    def name(self, tag: int) -> str:
        return self._unlisted_names.get(tag) or self.census.names[tag]

    def spelling(self, tag: int) -> str:
        return self.question.author.own.get(self.name(tag)) or self.census.spelling(tag)

    def may_see(self, tags: Keys, *, typed: bool = False) -> Mask:
        """Apply the rules on privacy and on adult tags to distinct tags.

        typed: the author began these tags, so theirs from a side blog or from long ago are in order too.
        """
        census = self.census
        visible = (census.authors(tags) > 1) | (self._in_plain_sight.at(tags) > 0)
        if typed:
            visible |= census.is_only_by(tags, self.question.author.person)
        return visible if self.question.adult else visible & ~census.is_adult(tags)

    def offerable(self, tags: Keys, *, typed: bool = False) -> Mask:
        """Also leave out what is banned, dismissed or chosen. Every suggestion passes through here."""
        allowed, closed, banned = self.may_see(tags, typed=typed), self._closed, self.question.banned
        if closed or banned:
            names = map(self.name, tags.tolist())
            allowed &= np.fromiter((name not in closed and name not in banned for name in names), np.bool_)
        return allowed

    @cached_property
    def _in_plain_sight(self) -> Votes:
        """The author's own tags, and public ones that are on the post or stand in the draft to the letter."""
        quoted = [tag for tag in self.mentions.keys.tolist() if self.name(tag) in self.question.draft.text]
        tags = np.concatenate([self.post_tags.indices, np.array(quoted, np.int32)])
        return Votes.each(np.concatenate([self.own, tags[self.census.authors(tags) > 0]]))

    def _find_mentions(self) -> Votes:
        """Return the tags that stand in the draft in some form, with more weight the earlier they do."""
        if not self.question.draft.text:
            return NO_VOTES
        phrases = phrases_in(self.question.draft.text)
        found = dict(self.census.matching(phrases))
        found |= {
            tag: phrases[form] for name, tag in self._unlisted.items() if (form := phrase_of(name)) in phrases
        }
        return Votes(np.fromiter(found, np.int32), np.reciprocal(np.fromiter(found.values(), np.float32) + 1))

    def _numbers(self, names: Iterable[str]) -> Keys:
        known = self.census.numbers
        return np.array([known[name] if name in known else self._unlist(name) for name in names], np.int32)

    def _unlist(self, name: str) -> int:
        tag = self._unlisted.setdefault(name, len(self.census.names) + len(self._unlisted))
        self._unlisted_names[tag] = name
        return tag
