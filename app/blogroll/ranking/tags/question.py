"""What the tag ranker is asked, and what it answers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from blogroll.arrays import NO_KEY, Floats, Keys, no_keys
from blogroll.features.space import Features
from blogroll.features.text import visible
from blogroll.models.walks import NO_VOTES, Votes
from blogroll.spelling import fold_tag, tidy_tag
from blogroll.storage.uses import Use

ReasonKind = Literal[
    "habit", "on_post", "in_draft", "similar_posts", "pictures", "related", "followed", "interests", "popular"
]

HISTORY = 200  # an author's latest uses that count
FOLLOWS = 50
SCANNED_CHARACTERS = 4000  # of a draft, for tags that stand in it


@dataclass(frozen=True, slots=True)
class Draft:
    """The content of a post, encoded."""

    text: str = ""  # folded
    terms: Votes = NO_VOTES
    dense: Mapping[str, Floats] = field(default_factory=dict)  # only the blocks that it has

    @classmethod
    def of(cls, text: str, features: Features | None, row: int = 0) -> "Draft":
        text = fold_tag(visible(text)[:SCANNED_CHARACTERS])
        if features is None:
            return cls(text)
        dense = {name: block[row] for name, block in features.dense.items() if block[row].any()}
        return cls(text, features.terms.row(row), dense)


@dataclass(frozen=True, slots=True, kw_only=True)
class Author:
    """Whom the tags are for. The default is a visitor."""

    voice: int = NO_KEY
    person: int = NO_KEY
    history: Sequence[Use] = ()  # newest first
    own: Mapping[str, str] = field(default_factory=dict)  # tags that are theirs to see, with their spelling
    declared: Collection[str] = ()  # their interests and their blog's tags
    follows: Keys = field(default_factory=no_keys)
    dismissed: Collection[str] = ()
    fresh: Sequence[str] = ()  # tags that they used a moment ago

    @classmethod
    def of(
        cls, voice: int, person: int, history: Sequence[Use], declared: Iterable[str], follows: Keys
    ) -> "Author":
        """Make the author of all of `history`, whose latest spelling of a tag is the one that counts."""
        stated = {name: tidy_tag(tag) for tag in declared if (name := fold_tag(tag))}
        own = dict(stated)
        for use in reversed(history):
            own.update(zip(use.tags, use.spellings, strict=True))
        return cls(
            voice=voice, person=person, history=history, own=own, declared=tuple(stated), follows=follows
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """Tags are folded throughout."""

    author: Author = field(default_factory=Author)
    post: int = NO_KEY
    draft: Draft = field(default_factory=Draft)
    chosen: Sequence[str] = ()
    adult: bool = False
    banned: Collection[str] = ()


class Suggestion(NamedTuple):
    tag: str  # as it should be shown
    score: float  # the chance that the author takes it
    reason: ReasonKind
    goes_with: tuple[str, ...] = ()  # for "related", some of the chosen tags
