"""What the blog ranker is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Literal

from blogroll.arrays import NO_KEY, Keys, no_keys
from blogroll.storage.entities import Content, Profile

Basis = Literal["follows", "profile", "popular"]
ReasonKind = Literal["similar", "interests", "activity", "follows_you", "network", "popular", "new"]

# The most followers of the asker's blog that a request reads: those with the lowest keys.
FOLLOWERS_READ = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class Asker:
    """Whom a list is for. Keys may be newer than the model."""

    user: int = NO_KEY  # NO_KEY for a visitor
    follows: Keys = field(default_factory=no_keys)  # with this request's seeds; sorted and distinct
    dismissed: Keys = field(default_factory=no_keys)
    followers: Keys = field(default_factory=no_keys)  # users who follow the asker's primary blog
    liked: Keys = field(default_factory=no_keys)  # blogs, sorted and distinct
    like_counts: Keys = field(default_factory=no_keys)
    reblogged: Keys = field(default_factory=no_keys)
    reblog_counts: Keys = field(default_factory=no_keys)
    blog: int = NO_KEY  # their primary blog
    interests: tuple[str, ...] = ()  # stored or wished for; only reasons read them
    content: Content | None = None  # None if it has not changed since the model was trained
    wishes: Profile | None = None  # this request's own interests and text, which `content` includes too


@dataclass(frozen=True, slots=True)
class Reason:
    kind: ReasonKind
    blogs: tuple[int, ...] = ()  # only ever blogs that the asker follows or seeded
    tags: tuple[str, ...] = ()  # folded
