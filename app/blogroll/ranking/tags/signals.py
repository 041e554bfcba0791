"""The row of signals by which each candidate is ranked. A signal is zero where its source is silent."""

from collections.abc import Iterator
from math import log1p

import numpy as np
from numpy.typing import ArrayLike

from blogroll.arrays import Floats, Keys
from blogroll.models.walks import Votes
from blogroll.ranking.tags.evidence import Evidence, uptake
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.question import ReasonKind
from blogroll.ranking.tags.scope import Scope

# Signals by the reason that they stand for. Under "popular" are also those that describe the question itself.
SIGNALS: dict[ReasonKind, tuple[str, ...]] = {
    "habit": (
        "habit", "own_count", "own_share", "own_power_law", "own_recent", "own_latest", "own_last_place",
        "own_last_age", "own_alike", "own_alike_sharp", "own_most_alike", "own_same_text",
        "own_most_same_text", "adoption", "unprompted", "with_habit", "pitf_author",
    ),
    "on_post": ("post_share", "post_count", "post_lead", "post_kindred", "with_post", "pitf_post"),
    "in_draft": ("mention", "mention_place", "mention_count", "quoted", "word_cover"),
    "similar_posts": (
        "neighbours", "neighbour_share", "term_tags", "term_lead", "meaning", "with_mentions", "pitf_text",
    ),
    "pictures": ("pictures", "pitf_pictures"),
    "related": ("with_chosen", "own_with_chosen"),
    "followed": ("followed",),
    "interests": ("declared",),
    "popular": (
        "authors", "uses", "trend", "pitf", "pitf_gap", "chances", "length", "history", "own_length",
        "novelty", "conformity", "recent_conformity", "own_breadth", "latest_size", "taggers", "alikeness",
        "terms", "best_neighbour", "chosen",
    ),
}  # fmt: skip
COLUMNS = {name: column for column, name in enumerate(name for names in SIGNALS.values() for name in names)}

Signals = Iterator[tuple[str, ArrayLike]]

_TINY = np.float32(1e-6)


def rows_of(model: TagModel, scope: Scope, tags: Keys, evidence: Evidence | None = None) -> Floats:
    """Return shape (tags, COLUMNS). Without evidence, only the few signals that cost next to nothing."""
    columns = np.zeros((len(COLUMNS), len(tags)), np.float32)
    sources = [_basics(model, scope, tags)]
    if evidence and len(tags):
        sources += [
            source(model, scope, evidence, tags) for source in (_votes, _taste, _post, _habits, _text)
        ]
    for source in sources:
        for name, values in source:
            columns[COLUMNS[name]] = values
    return columns.T


def _basics(model: TagModel, scope: Scope, tags: Keys) -> Signals:
    yield "authors", np.log1p(scope.census.authors(tags), dtype=np.float32)
    yield "habit", scope.habits.shares.at(tags)
    yield "declared", scope.declared.at(tags)


def _votes(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    yield "uses", model.counts.uses.take(tags, mode="clip")
    yield "trend", model.counts.trend.take(tags, mode="clip")
    yield "chosen", log1p(len(scope.chosen))
    for name, votes in (
        ("with_chosen", evidence.with_chosen),
        ("with_habit", evidence.with_habit),
        ("with_post", evidence.with_post),
        ("with_mentions", evidence.with_mentions),
        ("followed", evidence.followed),
        ("pictures", evidence.pictures),
        ("meaning", evidence.meaning),
    ):
        if len(votes.keys):
            yield name, votes.at(tags)


def _taste(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    if model.factors is None or evidence.query is None:
        return
    pitf = model.factors.pitf
    covered, rank = tags < len(pitf.tags), pitf.config.rank
    vectors = pitf.tags.take(tags, axis=0, mode="clip")
    author = vectors[:, :rank] @ evidence.query[:rank] * covered
    post = vectors[:, rank:] @ evidence.query[rank:] * covered
    gap = author + post - (author + post).max()
    odds = np.exp(gap) * covered
    yield "pitf_author", author
    yield (
        "pitf_post" if len(scope.taggers) else "pitf_text" if scope.question.draft.text else "pitf_pictures",
        post,
    )
    yield "pitf_gap", gap
    yield "pitf", odds / (odds.sum() + _TINY)


def _post(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    taggers = scope.taggers
    if not len(taggers):
        return
    used = scope.post_tags.block(np.arange(len(taggers), dtype=np.int32), tags)
    count = used.sum(axis=0)
    habit = scope.habits.shares
    kinship = model.counts.voice_tags.dot(habit._replace(values=_unit(habit.values)), taggers) ** 2 + 0.01
    yield "taggers", log1p(len(taggers))
    yield "post_count", np.log1p(count)
    yield "post_share", count / (len(taggers) + 1)
    yield "post_lead", count / max(count.max(), 1)
    yield "post_kindred", kinship @ used / (kinship.sum() + 0.05)


def _habits(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    habits = scope.habits
    if not len(habits):
        return
    used, ages, places = habits.uses_of(tags), habits.ages, habits.places
    count, last = used.sum(axis=0), used.argmax(axis=0)
    recent, latest = np.exp(-0.25 * (places - places[0])), (ages == 0).astype(np.float32)

    yield "history", log1p(len(habits))
    yield "own_length", log1p(np.diff(habits.tags.indptr) @ recent / recent.sum())
    yield "own_breadth", len(habits.shares.keys) / len(habits.tags.indices)
    yield "novelty", (used[:8] @ (count == 1)).sum() / (used[:8].sum() + 1)
    yield "latest_size", log1p(latest.sum())
    yield "own_count", np.log1p(count)
    yield "own_share", count / (len(habits) + 1)
    yield "own_power_law", _share(used, (ages + 24) ** -0.5)
    yield "own_recent", _share(used, recent)
    yield "own_latest", _share(used, latest)
    yield "own_last_place", (count > 0) / (1 + places[last])
    yield "own_last_age", (count > 0) / np.log(3 + ages[last])
    if len(scope.chosen):
        yield "own_with_chosen", _share(used, habits.tags.dot(Votes.each(scope.chosen)) ** 2, 0.5)
    if len(evidence.terms.keys):
        alike = model.associations.post_terms.dot(evidence.terms, habits.posts)
        yield "own_same_text", _share(used, alike**2, 0.005)
        yield "own_most_same_text", (alike[:, None] * used).max(axis=0)
    if len(scope.taggers):
        yield from _choices(model, scope, evidence, tags, used, recent)


def _choices(
    model: TagModel, scope: Scope, evidence: Evidence, tags: Keys, used: Floats, recent: Floats
) -> Signals:
    """Compare what the author put on earlier posts with what others put on them, and on this one."""
    others = np.maximum(model.counts.post_tags.block(scope.habits.posts, tags) - used, 0)
    offered, absent = others / (others.max(axis=1, keepdims=True) + 1), (others == 0).astype(np.float32)
    taken, decay = offered * used, (1 + scope.habits.places) ** -0.5
    chances, takings = decay @ offered, decay @ taken
    conformity = takings.sum() / (chances.sum() + 0.5)
    yield "chances", np.log1p(chances)
    yield "conformity", conformity
    yield "recent_conformity", (recent @ taken).sum() / ((recent @ offered).sum() + 0.3)
    yield "adoption", (takings + 0.3 * conformity) / (chances + 0.3)
    yield "unprompted", decay @ (absent * used) / (decay @ absent + 0.5)

    rarity = -np.log(model.counts.uses.take(tags, mode="clip") + 1e-3)
    profiles = np.sqrt(others + used) * rarity
    alike = profiles @ _unit(np.sqrt(evidence.on_post.at(tags)) * rarity)
    alike /= np.sqrt((profiles * profiles).sum(axis=1)) + _TINY
    yield "alikeness", alike.max()
    yield "own_alike", _share(used, alike**2 * decay, 0.02)
    yield "own_alike_sharp", _share(used, alike**6 * decay, 0.005)
    yield "own_most_alike", (alike[:, None] * used).max(axis=0)


def _text(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    text = scope.question.draft.text
    if not text:
        return
    names, place = [scope.name(tag) for tag in tags.tolist()], scope.mentions.at(tags)
    yield "mention", (place > 0) * uptake(model, tags)
    yield "mention_place", place
    yield "mention_count", (place > 0) * np.log(2 + model.associations.mentioned.take(tags, mode="clip"))
    yield "quoted", np.log1p([text.count(name) for name in names])
    yield "length", np.log([len(name) for name in names])
    yield (
        "word_cover",
        np.array([_cover(name.split(), text) if " " in name else name in text for name in names], np.float32),
    )
    if len(near := evidence.neighbours.values):
        neighbours, term_tags = evidence.neighbour_tags.at(tags), evidence.term_tags.at(tags)
        yield "terms", log1p(len(evidence.terms.keys))
        yield "best_neighbour", near[0]
        yield "neighbours", neighbours
        yield "neighbour_share", neighbours / (near @ near + 0.02)
        yield "term_tags", term_tags
        yield "term_lead", term_tags / (term_tags.max() + _TINY)


def _share(used: Floats, weights: Floats, doubt: float = 0) -> Floats:
    """Return the weighted share of the uses that have each tag, shrunk towards zero by `doubt`."""
    return weights @ used / (weights.sum() + doubt)


def _cover(words: list[str], text: str) -> float:
    return sum(map(text.__contains__, words)) / len(words)


def _unit(vector: Floats) -> Floats:
    return vector / (np.sqrt(vector @ vector) + _TINY)
