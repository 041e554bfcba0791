"""What each source says about a question, and the candidates that they put forward."""

from dataclasses import dataclass

import numpy as np

from blogroll.arrays import Floats, Keys, Mask, no_keys
from blogroll.models.walks import NO_VOTES, Sparse, Votes
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.scope import Scope
from blogroll.ranking.tags.taste import query_of

PICTURE_BLOCKS = ("pictures", "picture_classes")
NEIGHBOURS = 40
QUERY_TERMS = 48
CONTEXT_TAGS = 12
BUDGET = 4000  # entries read in any one walk


@dataclass(frozen=True, slots=True)
class Evidence:
    """Votes are for tags, unless noted."""

    query: Floats | None  # for PITF
    taste: Keys  # its best tags
    on_post: Votes
    terms: Votes  # the draft's terms, at unit length among those that tagged posts have
    neighbours: Votes  # posts with those terms
    neighbour_tags: Votes
    term_tags: Votes
    pictures: Votes
    meaning: Votes
    with_chosen: Votes
    with_post: Votes
    with_mentions: Votes
    with_habit: Votes
    followed: Votes

    def candidates(self, scope: Scope) -> Keys:
        """Return the best few of each source that may be offered."""
        sources = (
            (scope.habits.shares, 40),
            (scope.declared, 10),
            (scope.mentions, 40),
            (self.on_post, 25),
            (self.neighbour_tags, 15),
            (self.term_tags, 10),
            (self.pictures, 15),
            (self.meaning, 8),
            (self.with_chosen, 20),
            (self.with_post, 8),
            (self.with_mentions, 6),
            (self.with_habit, 6),
            (self.followed, 8),
        )
        best = [votes.top(count).keys for votes, count in sources if len(votes.keys)]
        found = np.concatenate([*best, self.taste, scope.fresh, scope.census.popular()[:10]])
        tags = np.array(sorted(set(found.tolist())), np.int32)
        return tags[scope.offerable(tags)]


def gather(model: TagModel, scope: Scope) -> Evidence:
    question, census = scope.question, scope.census
    counts, associations, factors = model.counts, model.associations, model.factors

    def related(context: Votes) -> Votes:
        return _walk(counts.related, _shares(context.top(CONTEXT_TAGS))) if len(context.keys) else NO_VOTES

    def tags_of(posts: Votes) -> Votes:
        """Leave out other people's one-off tags, or they would crowd out those that can be offered."""
        tags = _walk(counts.post_tags, posts)
        return _where(tags, scope.may_see(tags.keys)) if len(tags.keys) else tags

    def public(posts: Votes) -> Votes:
        return _where(posts, ~census.is_withdrawn(posts.keys)) if len(posts.keys) else posts

    query = query_of(factors, scope) if factors else None
    on_post = _walk(scope.post_tags, _shares(Votes.each(np.arange(len(scope.post_tags), dtype=np.int32))))
    terms = _known_terms(model, question.draft.terms)
    heaviest = terms.top(QUERY_TERMS)
    neighbours = public(_walk(associations.term_posts, heaviest).top(NEIGHBOURS))
    mentioned = scope.mentions.keys
    return Evidence(
        query=query,
        taste=factors.index.search(query, 15)[0] if factors and query is not None else no_keys(),
        on_post=on_post,
        terms=terms,
        neighbours=neighbours,
        neighbour_tags=tags_of(neighbours.times(neighbours.values)),
        term_tags=_walk(associations.term_tags, heaviest),
        pictures=_classify(model, scope, pictures=True),
        meaning=_classify(model, scope, pictures=False),
        with_chosen=related(Votes.each(scope.chosen)),
        with_post=related(on_post),
        with_mentions=_walk(counts.related, Votes(mentioned, uptake(model, mentioned))),
        with_habit=related(scope.habits.shares if len(scope.habits) else scope.declared),
        followed=tags_of(_shares(public(_walk(counts.blog_posts, Votes.each(question.author.follows))))),
    )


def uptake(model: TagModel, tags: Keys) -> Floats:
    """Return how often each tag is put on a post in whose text it stands."""
    used = model.associations.mentioned_and_used.take(tags, mode="clip")
    return (used + 0.4) / (model.associations.mentioned.take(tags, mode="clip") + 2)


def _walk(matrix: Sparse, votes: Votes) -> Votes:
    return matrix.spread(votes, BUDGET)


def _shares(votes: Votes) -> Votes:
    return Votes(votes.keys, votes.values / votes.values.sum()) if len(votes.keys) else votes


def _where(votes: Votes, kept: Mask) -> Votes:
    return Votes(votes.keys[kept], votes.values[kept])


def _known_terms(model: TagModel, terms: Votes) -> Votes:
    if not len(terms.keys):
        return terms
    terms = _where(terms, model.associations.term_posts.lengths(terms.keys) > 0)
    return Votes(terms.keys, terms.values / np.sqrt(terms.values @ terms.values))


def _classify(model: TagModel, scope: Scope, *, pictures: bool) -> Votes:
    """Return the mean verdict of the classifiers of the draft's pictures, or of its other dense blocks."""
    dense = scope.question.draft.dense
    verdicts = [
        dense[name] @ weights[:-1] + weights[-1]
        for name, weights in model.associations.classifiers.items()
        if name in dense and (name in PICTURE_BLOCKS) == pictures
    ]
    if not verdicts:
        return NO_VOTES
    return Votes(np.arange(len(verdicts[0]), dtype=np.int32), np.maximum(sum(verdicts) / len(verdicts), 0))
