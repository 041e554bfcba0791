"""Fitting a feature space to a site. Only training imports this."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from blogroll.errors import UnavailableError
from blogroll.features.media import Media, Source
from blogroll.features.networks import missing_extra
from blogroll.features.projection import Projection
from blogroll.features.space import FeatureSpace, own_vectors
from blogroll.features.vocabulary import Vocabulary
from blogroll.features.word2vec import fit_topics
from blogroll.settings import Settings
from blogroll.storage.contents import blog_contents, public_posts, user_contents
from blogroll.storage.entities import Content
from blogroll.storage.reading import BLANK
from blogroll.storage.snapshot import Snapshot

_SAMPLE_ROWS = 20_000


def fit_space(snapshot: Snapshot, seed: int = 0) -> FeatureSpace:
    """Fit all but the pretrained networks, to profiles and to the public posts of discoverable blogs."""
    rng = np.random.default_rng(seed)
    users = [Content(profile) for profile in snapshot.users if profile is not BLANK]
    blogs = [
        Content(blog.profile) for blog in snapshot.blogs if blog.discoverable and blog.profile is not BLANK
    ]
    documents = users + blogs + _posts(snapshot)
    vocabulary = Vocabulary.fit(documents)
    space = FeatureSpace(vocabulary, _fit_vectors({"user": users, "blog": blogs}, rng))

    written = [each for each in documents if each.posts or each.profile.text or each.profile.tags]
    topics = fit_topics(vocabulary, [written[row] for row in rng.permutation(len(written))], seed)
    if topics is None:
        return space
    sample = vocabulary.weigh(_sample(written, rng))
    histograms = topics.histograms(sample, range(len(sample)))
    return replace(space, topics=(topics, Projection.fit(histograms)))


def add_networks(
    space: FeatureSpace,
    snapshot: Snapshot,
    media: Media,
    settings: Settings,
    seed: int,
    progress: Callable[[str], None],
) -> tuple[FeatureSpace, list[str]]:
    """Return the space with a block for each network that has input and can run, and notes on the others."""
    rng = np.random.default_rng(seed)
    networks, notes = [], []
    in_use: set[str] = set()
    contents = None
    for source, limit in _sources(settings, snapshot):
        try:
            source.network()
        except UnavailableError as error:
            notes.append(f"Training went without a feature source. {error}")
            continue
        progress(f"Encoding {source.block.replace('_', ' ')} with {source.model}")
        contents = contents or _by_need(snapshot)
        keys, left = media.stock(source, contents, limit)
        in_use |= keys
        if left:
            notes.append(f"{source.model} reached its limit. Left for the next training: {left:,}.")
        if width := media.width(keys):
            sample = _sample([content for content in contents if source.items(content)], rng)
            networks.append((source, Projection.fit(media.means(source, sample, width, {}))))
    media.keep_only(in_use)
    return replace(space, networks=networks), list(dict.fromkeys(notes))


def _sources(settings: Settings, snapshot: Snapshot) -> list[tuple[Source, int]]:
    """Return the networks that this site has a use for, each with the most that it may encode."""
    sources = []
    if not missing_extra("sentences") and (
        any(post.text for post in snapshot.posts)
        or any(blog.profile.text for blog in snapshot.blogs)
        or any(profile.text for profile in snapshot.users)
    ):
        sources.append((Source("sentences", settings.text_model), settings.texts_per_training))
    if any(post.pictures for post in snapshot.posts):
        sources.append((Source("pictures", settings.picture_model), settings.pictures_per_training))
        sources.append(
            (Source("picture_classes", settings.picture_class_model), settings.pictures_per_training)
        )
    return [(source, limit) for source, limit in sources if source.model != "off"]


def _by_need(snapshot: Snapshot) -> list[Content]:
    """Return contents in the order of encoding: blogs by followers, posts from the newest, users."""
    followers = np.bincount(snapshot.follows.blog, minlength=len(snapshot.blogs))
    keys = [key for key in np.argsort(-followers, kind="stable") if snapshot.blogs[key].discoverable]
    return (
        blog_contents(snapshot, np.array(keys, np.int32)) + _posts(snapshot)[::-1] + user_contents(snapshot)
    )


def _posts(snapshot: Snapshot) -> list[Content]:
    return [Content(posts=(post,)) for post in public_posts(snapshot)]


def _sample(contents: Sequence[Content], rng: np.random.Generator) -> list[Content]:
    return [contents[row] for row in rng.permutation(len(contents))[:_SAMPLE_ROWS]]


def _fit_vectors(sides: dict[str, list[Content]], rng: np.random.Generator) -> dict[str, Projection]:
    """Users and blogs whose vectors are equally long are taken to share one space."""
    lengths = {}
    by_length: dict[int, list[Content]] = {}
    for side, contents in sides.items():
        sizes = [0 if content.profile.vector is None else len(content.profile.vector) for content in contents]
        for length, _ in Counter(filter(None, sizes)).most_common(1):
            lengths[side] = length
            by_length.setdefault(length, []).extend(
                content for content, size in zip(contents, sizes, strict=True) if size == length
            )
    fitted = {
        length: Projection.fit(own_vectors(_sample(contents, rng), length))
        for length, contents in by_length.items()
    }
    return {side: fitted[length] for side, length in lengths.items()}
