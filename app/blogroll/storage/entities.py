"""Users, blogs and posts as training and serving read them: by key, with ownership resolved."""

from dataclasses import dataclass
from math import nan

from blogroll.arrays import NO_KEY, Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    """What a user or a blog says about itself."""

    text: str = ""  # a bio, or a title and description
    tags: tuple[str, ...] = ()  # a user's interests, or a blog's tags
    attributes: tuple[str, ...] = ()
    language: str = ""
    vector: Floats | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Blog:
    key: int
    profile: Profile = Profile()
    owner: int = NO_KEY  # explicit, or presumed from a shared id
    owner_is_explicit: bool = False
    primary: bool = False  # the owner's only blog, or the one so marked
    adult: bool = False
    discoverable: bool = True  # false once deleted, too
    suggestible: bool = True  # discoverable, and with a record if the site needs one
    last_post: float = nan  # of its public posts


@dataclass(frozen=True, slots=True, kw_only=True)
class Post:
    key: int = NO_KEY
    blog: int = NO_KEY
    time: float = nan
    text: str = ""
    tags: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()  # digests
    private: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Tagging:
    user: int
    post: int
    tags: tuple[str, ...]
    time: float = nan


@dataclass(frozen=True, slots=True)
class Content:
    """Everything that features are computed from, for one user, blog or draft."""

    profile: Profile = Profile()
    posts: tuple[Post, ...] = ()
