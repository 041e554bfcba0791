"""The tag model of one worker, kept up to date with the database."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection
from xxhash import xxh3_128_digest

from blogroll.arrays import NO_KEY, Keys
from blogroll.errors import UnavailableError
from blogroll.features.space import Encoder
from blogroll.features.text import visible
from blogroll.ranking.pools import LiveCatalogue
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.listing import Listing
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.phrases import hashtags_in
from blogroll.ranking.tags.question import Author, Draft, Question
from blogroll.serving.backlog import Backlog
from blogroll.serving.cache import MemoryCache
from blogroll.serving.tag_authors import Names, identify
from blogroll.settings import Settings
from blogroll.storage.changes import PostFacts
from blogroll.storage.entities import Content, Post
from blogroll.storage.tag_reading import Tagged, read_banned_tags, read_uses_on
from blogroll.storage.uses import Use, uses_of

_LISTING_BYTES = 40_000  # about, before the tags that it names
_TAG_BYTES = 200


class RecountingError(UnavailableError):
    """A suggestion made now might reveal a tag that has just been withdrawn."""


@dataclass(frozen=True, slots=True)
class TagRequest:
    """All that a list depends on, except its length and its prefix."""

    names: Names
    text: str = ""
    pictures: tuple[str, ...] = ()  # digests
    chosen: tuple[str, ...] = ()  # folded
    adult: bool = False


class LiveTags:
    """Readers may run beside each other, but not beside `note` or `recount`.

    Changed posts wait in two backlogs. Counting a new post on a blog that is not adult can only open tags
    up, so suggestions go on without it. Any other post may close a tag, so they wait for it.
    """

    def __init__(
        self, model: TagModel | None, encoder: Encoder | None, catalogue: LiveCatalogue, settings: Settings
    ) -> None:
        self._model = model or TagModel()
        self._encoder, self._catalogue, self._shared_ids = encoder, catalogue, settings.shared_ids
        self.uses_networks = bool(encoder and encoder.space.networks)  # then encoding is slow
        self._census = Census(self._model.ledger)
        self._opening, self._closing = Backlog(), Backlog()
        self._banned: frozenset[str] = frozenset()
        self._listings = MemoryCache[Listing](_size_of)

    @property
    def backlog(self) -> int:
        return len(self._opening) + len(self._closing)

    def doubt(self, posts: Keys) -> None:
        """Have posts counted again before the next suggestion."""
        self._closing.add(posts)

    def note(self, connection: Connection, posts: PostFacts, first_new: int) -> None:
        """Take note of a write, once the catalogue has. first_new: the lowest key of a new post."""
        self._listings = MemoryCache[Listing](_size_of)
        self._banned = read_banned_tags(connection)
        closing = (posts.keys < first_new) | self._catalogue.are_adult(posts.blog)
        self.doubt(posts.keys[closing])
        self._opening.add(posts.keys[~closing])

    def recount(self, connection: Connection, most: int) -> None:
        """Count up to `most` posts of each backlog."""
        for backlog in filter(None, (self._closing, self._opening)):
            self._listings = MemoryCache[Listing](_size_of)
            posts, by_post = backlog.next(most), defaultdict(list)
            for use in self._uses(read_uses_on(connection, posts)):
                by_post[use.post].append(use)
            for post in posts.tolist():
                self._census.replace(post, by_post.get(post, ()))
            backlog.remove(posts)

    def encode(
        self, text: str, pictures: tuple[str, ...], uploads: Mapping[str, bytes] | None = None
    ) -> Draft:
        """Needs no lock. uploads: the bytes of those pictures that are not stored, by digest."""
        if self._encoder is None or not (text or pictures):
            return Draft.of(text, None)
        content = Content(posts=(Post(text=text, pictures=pictures),))
        return Draft.of(text, self._encoder.encode([content], "draft", uploads))

    def listing(self, connection: Connection, request: TagRequest, draft: Draft | None = None) -> Listing:
        """draft: the request's text and pictures, if they have been encoded already."""
        if self._closing:
            raise RecountingError("Tags are being counted again after a big change. Try again shortly.")
        key = xxh3_128_digest(repr(request).encode())
        if (listing := self._listings.get(key)) is None:
            author, post = identify(connection, request.names, self._shared_ids, self._uses)
            if post and not request.text and not request.pictures:
                draft = self.encode(post.text, post.pictures)
            question = Question(
                author=author,
                post=post.key if post else NO_KEY,
                draft=draft or self.encode(request.text, request.pictures),
                chosen=list(dict.fromkeys([*request.chosen, *hashtags_in(visible(request.text))])),
                adult=request.adult,
                banned=self._banned,
            )
            listing = Listing(self._model, self._census, question)
            self._listings.put(key, listing)
        return listing

    def for_reason(self, names: Iterable[str]) -> list[str]:
        """Return an asker's own folded interests, less the banned, as spelt by others if several use them."""
        return [self._shared_spelling(name) for name in names if name not in self._banned]

    def warm(self) -> None:
        """Load the compiled kernels now, so that no request waits for them."""
        names = (*self._census.names[:2], "warm", "warmer")[:2]
        use = Use(NO_KEY, 0, names, names, NO_KEY, NO_KEY, public=False, adult=False, by_writer=True)
        author = Author.of(NO_KEY, NO_KEY, [use], (), np.zeros(1, np.int32))
        post = int(self._model.ledger.posts.max(initial=NO_KEY))
        question = Question(
            author=author, post=post, draft=self.encode(" ".join(names), ()), chosen=names[1:]
        )
        Listing(self._model, self._census, question).suggest()

    def _shared_spelling(self, name: str) -> str:
        if self._closing or name not in self._census.numbers:
            return name
        tag = self._census.numbers[name]
        return self._census.spelling(tag) if self._census.authors(np.array([tag], np.int32))[0] > 1 else name

    def _uses(self, tagged: Tagged) -> list[Use]:
        posts, taggings = tagged
        homes = {post.blog for post in posts.values()} - {NO_KEY}
        return list(uses_of(posts, taggings, {blog: self._catalogue.standing(blog) for blog in homes}))


def _size_of(listing: Listing) -> int:
    scope = listing.scope
    named = (
        len(scope.habits.tags.indices)
        + len(scope.own)
        + len(scope.chosen)
        + len(scope.question.author.dismissed)
    )
    return _LISTING_BYTES + _TAG_BYTES * named
