"""The row of signals by which each candidate is ranked. A signal is zero where its source is silent."""

from collections.abc import Iterator

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.ranking.tags.evidence import Evidence, as_table, uptake
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.question import ReasonKind
from blogroll.ranking.tags.scope import Scope

# Signals by the reason that they stand for. Those of "popular" include what describes the question itself.
SIGNALS: dict[ReasonKind, tuple[str, ...]] = {
    "habit": (
        *("habit", "own_count", "own_share", "own_power_law", "own_recent", "own_latest", "own_last_place"),
        *(
            "own_last_age",
            "own_alike",
            "own_most_alike",
            "own_alike_sharp",
            "own_same_text",
            "own_most_same_text",
        ),
        *("own_with_chosen", "adoption", "with_habit", "pitf_author"),
    ),
    "on_post": ("post_share", "post_count", "post_lead", "post_kindred", "with_post", "pitf_post"),
    "in_draft": ("mention", "quoted", "mention_place", "mention_count", "word_cover"),
    "similar_posts": (
        "neighbours",
        "neighbour_share",
        "term_tags",
        "term_lead",
        "meaning",
        "with_mentions",
        "pitf_draft",
    ),
    "pictures": ("pictures", "pitf_pictures"),
    "related": ("with_chosen",),
    "followed": ("followed",),
    "interests": ("declared",),
    "popular": (
        *(
            "authors",
            "uses",
            "trend",
            "pitf",
            "pitf_gap",
            "chances",
            "length",
            "history",
            "own_length",
            "novelty",
        ),
        *(
            "conformity",
            "own_breadth",
            "taggers",
            "alikeness",
            "terms",
            "best_neighbour",
            "chosen",
            "latest_size",
        ),
    ),
}
COLUMNS = {name: column for column, name in enumerate(name for names in SIGNALS.values() for name in names)}

Signals = Iterator[tuple[str, Floats | float]]

_TINY = np.float32(1e-6)


def rows_of(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Floats:
    """Return shape (tags, COLUMNS)."""
    columns = np.zeros((len(COLUMNS), len(tags)), np.float32)
    for source in (_site, _taste, _post, _habits, _text) if len(tags) else ():
        for name, values in source(model, scope, evidence, tags):
            columns[COLUMNS[name]] = values
    return np.ascontiguousarray(columns.T)


def _site(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    yield "authors", scope.census.authors(tags)
    yield "uses", model.counts.uses.take(tags, mode="clip")
    yield "trend", model.counts.trend.take(tags, mode="clip")
    yield "chosen", len(scope.question.chosen)
    for name, tally in (
        ("with_chosen", evidence.with_chosen),
        ("with_habit", evidence.with_habit),
        ("followed", evidence.followed),
        ("declared", evidence.declared),
        ("pictures", evidence.pictures),
        ("meaning", evidence.meaning),
    ):
        if len(tally.keys):
            yield name, tally.at(tags)


def _taste(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    if model.factors is None or evidence.query is None or not evidence.query.any():
        return
    vectors, rank = model.factors.pitf.tags, model.factors.pitf.config.rank
    covered = tags < len(vectors)
    vectors = vectors.take(tags, axis=0, mode="clip") * covered[:, None]
    author, post = vectors[:, :rank] @ evidence.query[:rank], vectors[:, rank:] @ evidence.query[rank:]
    gap = author + post - (author + post).max()
    odds = np.exp(gap) * covered
    yield "pitf_author", author
    if len(scope.on_post.users):
        yield "pitf_post", post
    else:
        yield "pitf_draft" if len(evidence.terms.keys) else "pitf_pictures", post
    yield "pitf_gap", gap
    yield "pitf", odds / (odds.sum() + _TINY)


def _post(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    voices = scope.on_post.users
    if not len(voices):
        return
    used = as_table(scope.on_post).cells(np.arange(len(voices), dtype=np.int32), tags)
    count = used.sum(axis=0)
    kinship = (model.counts.voice_tags.cells(voices, tags) @ _unit(evidence.habit.at(tags))) ** 2 + 0.01
    yield "taggers", len(voices)
    yield "post_count", count
    yield "post_share", count / (len(voices) + 1)
    yield "post_lead", count / max(count.max(), 1)
    yield "post_kindred", kinship @ used / (kinship.sum() + 0.05)
    yield "with_post", evidence.with_post.at(tags)


def _habits(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    history, ages, places = evidence.history, evidence.ages, evidence.places
    if not len(ages):
        return
    used = as_table(history).cells(np.arange(len(ages), dtype=np.int32), tags)
    count, last = used.sum(axis=0), used.argmax(axis=0)
    recent, latest = np.exp(-0.25 * (places - places[0])), ages == 0

    def share(weights: Floats, doubt: float = 0) -> Floats:
        return weights.astype(np.float32) @ used / (weights.sum() + doubt + _TINY)

    yield "history", len(ages)
    yield "own_length", np.diff(history.starts) @ recent / recent.sum()
    yield "own_breadth", len(evidence.habit.keys) / len(history.tags)
    yield "novelty", (used[:8] @ (count == 1)).sum() / (used[:8].sum() + 1)
    yield "latest_size", latest.sum()
    yield "habit", evidence.habit.at(tags)
    yield "own_count", count
    yield "own_share", count / (len(ages) + 1)
    yield "own_power_law", share((ages + 24) ** -0.5)
    yield "own_recent", share(recent)
    yield "own_latest", share(latest)
    yield "own_last_place", (count > 0) / (1 + places[last])
    yield "own_last_age", (count > 0) / np.log(3 + ages[last])
    if scope.question.chosen:
        chosen = scope.numbers(scope.question.chosen)
        together = as_table(history).cells(np.arange(len(ages), dtype=np.int32), chosen).sum(axis=1)
        yield "own_with_chosen", share(together**2, 0.5)

    decay = (1 + places) ** -0.5
    if len(evidence.on_post.keys):
        # What others put on the posts that this author tagged: the tags that they could have taken up.
        others = (model.counts.post_tags.cells(history.posts, tags) - used).clip(min=0)
        offered = others / (others.max(axis=1, keepdims=True) + 1)
        rarity = -np.log(model.counts.uses.take(tags, mode="clip") + 1e-3)
        profiles = np.sqrt(others + used) * rarity
        here = _unit(np.sqrt(evidence.on_post.at(tags)) * rarity)
        alike = profiles @ here / (np.linalg.norm(profiles, axis=1) + _TINY)
        chances, taken = decay @ offered, decay @ (offered * used)
        conformity = taken.sum() / (chances.sum() + 0.5)
        yield "chances", chances
        yield "conformity", conformity
        yield "adoption", (taken + 0.3 * conformity) / (chances + 0.3)
        yield "alikeness", alike.max()
        yield "own_alike", share(alike**2 * decay, 0.02)
        yield "own_alike_sharp", share(alike**6 * decay, 0.005)
        yield "own_most_alike", (alike[:, None] * used).max(axis=0)
    if len(evidence.terms.keys):
        alike = (
            model.associations.post_terms.cells(history.posts, evidence.terms.keys) @ evidence.terms.values
        )
        yield "own_same_text", share(alike**2, 0.005)
        yield "own_most_same_text", (alike[:, None] * used).max(axis=0)


def _text(model: TagModel, scope: Scope, evidence: Evidence, tags: Keys) -> Signals:
    if not scope.phrases:
        return
    names = [scope.name(tag) for tag in tags.tolist()]
    place = evidence.mentions._replace(values=1 / (1 + evidence.mentions.values)).at(tags)
    yield "mention", (place > 0) * uptake(model, tags)
    yield "mention_place", place
    yield "mention_count", (place > 0) * (1 + model.associations.mentioned.take(tags, mode="clip"))
    yield "quoted", np.array([scope.question.draft.text.count(name) for name in names], np.float32)
    yield "length", np.array([len(name) for name in names], np.float32)
    yield (
        "word_cover",
        np.array(
            [sum(w in scope.question.draft.text for w in n.split()) / len(n.split()) for n in names],
            np.float32,
        ),
    )
    if len(evidence.neighbours.keys):
        neighbours, term_tags = evidence.neighbour_tags.at(tags), evidence.term_tags.at(tags)
        yield "terms", len(evidence.terms.keys)
        yield "best_neighbour", evidence.neighbours.values.max()
        yield "neighbours", neighbours
        yield "neighbour_share", neighbours / (evidence.neighbours.values @ evidence.neighbours.values + 0.02)
        yield "term_tags", term_tags
        yield "term_lead", term_tags / (term_tags.max() + _TINY)
        yield "with_mentions", evidence.with_mentions.at(tags)


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) + _TINY)
