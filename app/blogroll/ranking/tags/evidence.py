"""What each source says about a question, and the candidates that they put forward."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from blogroll.arrays import Floats, Keys, Mask, Times, no_keys
from blogroll.models.bpr import Taggings
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.scope import Scope
from blogroll.ranking.tags.table import NOTHING, Table, Tally
from blogroll.ranking.tags.taste import query_of

PICTURE_BLOCKS = ("pictures", "picture_classes")
NEIGHBOURS = 40
QUERY_TERMS = 48
CONTEXT_TAGS = 12
_HOUR = 3600


@dataclass(frozen=True, slots=True)
class Evidence:
    history: Taggings  # newest first
    ages: Times  # of each, in hours before the latest
    places: Floats  # of each: how many uses are later. Equal times share a place, midway through them
    habit: Tally
    on_post: Tally
    query: Floats | None
    taste: Keys
    terms: Tally  # the draft's, of unit length among those that tagged posts have
    neighbours: Tally  # posts
    neighbour_tags: Tally
    term_tags: Tally
    mentions: Tally  # valued by position
    pictures: Tally
    meaning: Tally
    with_chosen: Tally
    with_post: Tally
    with_mentions: Tally
    with_habit: Tally
    followed: Tally
    declared: Tally

    def candidates(self, scope: Scope) -> Keys:
        """Return the best few of each source that may be offered."""
        sources = (
            (self.habit, 40),
            (self.on_post, 25),
            (self.neighbour_tags, 20),
            (self.term_tags, 15),
            (Tally(self.mentions.keys, -self.mentions.values), 40),
            (self.pictures, 15),
            (self.meaning, 10),
            (self.with_chosen, 20),
            (self.with_post, 8),
            (self.with_mentions, 6),
            (self.with_habit, 6),
            (self.followed, 8),
            (self.declared, 10),
        )
        best = [tally.top(count).keys for tally, count in sources]
        tags = np.array(
            sorted(set(np.concatenate([*best, self.taste, scope.census.popular()[:10]]).tolist())), np.int32
        )
        return tags[scope.offerable(tags)]


def gather(model: TagModel, scope: Scope) -> Evidence:
    question, census = scope.question, scope.census
    counts, associations = model.counts, model.associations
    history, ages, places = history_of(scope)
    habit = habit_of(history, places)
    on_post = as_table(scope.on_post).sum(_evenly(np.arange(len(scope.on_post.users), dtype=np.int32)))
    query = query_of(model.factors, scope, history) if model.factors else None

    terms = _known_terms(model, question.draft.terms)
    neighbours = _public(scope, associations.term_posts.sum(terms.top(QUERY_TERMS)).top(NEIGHBOURS))
    mentions = Tally(np.fromiter(scope.mentions, np.int32), np.fromiter(scope.mentions.values(), np.float32))
    followed = _public(scope, counts.blog_posts.sum(_evenly(question.author.follows)))
    chosen = np.array([census.numbers[tag] for tag in question.chosen if tag in census.numbers], np.int32)
    declared = scope.numbers(question.author.declared)

    def related(context: Tally) -> Tally:
        return counts.related.sum(_shares(context.top(CONTEXT_TAGS)))

    return Evidence(
        history=history,
        ages=ages,
        places=places,
        habit=habit,
        on_post=on_post,
        query=query,
        taste=model.factors.index.search(query, 20)[0]
        if model.factors and query is not None and query.any()
        else no_keys(),
        terms=terms,
        neighbours=neighbours,
        neighbour_tags=_shared(scope, counts.post_tags.sum(Tally(neighbours.keys, neighbours.values**2))),
        term_tags=associations.term_tags.sum(terms.top(QUERY_TERMS)),
        mentions=mentions,
        pictures=_classify(model, scope, pictures=True),
        meaning=_classify(model, scope, pictures=False),
        with_chosen=related(_evenly(chosen)),
        with_post=related(on_post),
        with_mentions=counts.related.sum(Tally(mentions.keys, uptake(model, mentions.keys))),
        with_habit=related(
            Tally(
                np.concatenate([habit.keys, declared]),
                np.concatenate([habit.values, _evenly(declared).values]),
            )
        ),
        followed=_shared(scope, counts.post_tags.sum(_shares(followed))),
        declared=_evenly(declared),
    )


def history_of(scope: Scope) -> tuple[Taggings, Times, Floats]:
    """Return the author's uses as arrays, with their ages and places."""
    uses = scope.question.author.history
    posts = np.array([use.post for use in uses], np.int32)
    starts = np.array([0, *(len(use.tags) for use in uses)]).cumsum()
    tags = scope.numbers(chain.from_iterable(use.tags for use in uses))
    # An untimed use counts as older than any other.
    times = np.array([use.time for use in uses]).clip(min=-1e12)
    ages = (times[:1] - times) / _HOUR
    places = (ages.searchsorted(ages, "left") + ages.searchsorted(ages, "right") - 1).astype(np.float32) / 2
    return Taggings(np.zeros(len(uses), np.int32), posts, starts, tags), ages, places


def habit_of(history: Taggings, places: Floats) -> Tally:
    """Return the share of the author's uses that have each tag, with later uses counting for more."""
    return as_table(history).sum(_shares(Tally(np.arange(len(places), dtype=np.int32), 1 / (1 + places))))


def as_table(uses: Taggings) -> Table:
    return Table(uses.starts, uses.tags, np.ones(len(uses.tags), np.float32))


def uptake(model: TagModel, tags: Keys) -> Floats:
    """Return how often each tag is used on a post in whose text it stands."""
    associations = model.associations
    used, seen = (
        array.take(tags, mode="clip") for array in (associations.mentioned_and_used, associations.mentioned)
    )
    return (used + 0.4) / (seen + 2)


def _evenly(keys: Keys) -> Tally:
    return Tally(keys, np.full(len(keys), 1 / max(len(keys), 1), np.float32)) if len(keys) else NOTHING


def _shares(tally: Tally) -> Tally:
    return Tally(tally.keys, tally.values / tally.values.sum()) if len(tally.keys) else tally


def _where(tally: Tally, kept: Mask) -> Tally:
    return Tally(tally.keys[kept], tally.values[kept])


def _public(scope: Scope, posts: Tally) -> Tally:
    return _where(posts, ~scope.census.is_withdrawn(posts.keys)) if len(posts.keys) else posts


def _shared(scope: Scope, tags: Tally) -> Tally:
    """Keep other people's one-off tags from crowding out the candidates that could be offered."""
    return _where(tags, scope.may_see(tags.keys)) if len(tags.keys) else tags


def _known_terms(model: TagModel, terms: Tally) -> Tally:
    starts = model.associations.term_posts.starts
    if not len(terms.keys):
        return terms
    terms = _where(terms, starts.take(terms.keys + 1, mode="clip") > starts.take(terms.keys, mode="clip"))
    return Tally(terms.keys, terms.values / np.linalg.norm(terms.values))


def _classify(model: TagModel, scope: Scope, *, pictures: bool) -> Tally:
    """Return the mean verdict of the classifiers of the draft's pictures, or of its other dense blocks."""
    dense = scope.question.draft.dense
    verdicts = [
        dense[name] @ weights[:-1] + weights[-1]
        for name, weights in model.associations.classifiers.items()
        if name in dense and (name in PICTURE_BLOCKS) == pictures
    ]
    if not verdicts:
        return NOTHING
    return Tally(np.arange(len(verdicts[0]), dtype=np.int32), np.mean(verdicts, axis=0).clip(min=0))
