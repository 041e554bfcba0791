"""The answer to a question, for any length and any prefix."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from blogroll.arrays import Floats, Keys
from blogroll.models.walks import Votes
from blogroll.ranking.tags.census import POPULAR, Census
from blogroll.ranking.tags.evidence import CONTEXT_TAGS, gather
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.question import Question, Suggestion
from blogroll.ranking.tags.scope import Scope
from blogroll.ranking.tags.scoring import best_length, blend, chances, reasons, score
from blogroll.ranking.tags.signals import rows_of

# Automatic lengths of the lists that have no expected F1 to go by.
COMPLETIONS = 8
TOPICS = 20

COMPANIONS = 3


class Ranked(NamedTuple):
    """Candidates, best first."""

    tags: Keys
    rows: Floats
    scores: Floats
    chances: Floats


class Listing:
    """Valid while the census stands still. It keeps its work, so that each further keystroke is cheap."""

    def __init__(self, model: TagModel, census: Census, question: Question) -> None:
        self._model = model
        self.scope = Scope(census, question)
        self._suggestions: dict[int, Suggestion] = {}  # by place in the ranking

    def describe(self) -> tuple[Keys, Floats]:
        """Return the candidates and their signals, for training and for serving alike."""
        evidence = gather(self._model, self.scope)
        tags = evidence.candidates(self.scope)
        return tags, rows_of(self._model, self.scope, tags, evidence)

    def suggest(self, count: int | None = None, prefix: str = "") -> list[Suggestion]:
        """Return at most `count` tags, best first; with None, as many as serve best. The prefix is folded."""
        scope, question = self.scope, self.scope.question
        has_subject = bool(
            question.draft.text or question.draft.dense or question.chosen or len(scope.taggers)
        )
        if prefix:
            return self._complete(prefix, count or COMPLETIONS, has_subject)
        if not (has_subject or question.author.own or len(scope.habits) or len(question.author.follows)):
            return self._topics(count or TOPICS)
        best = self._best(count)
        if count is None or len(best) == count:
            return best
        return self._filled(best, self._first_offerable(scope.census.popular(), count), count)

    @cached_property
    def _ranked(self) -> Ranked:
        tags, rows = self.describe()
        scores = score(self._model.judge, rows)
        order = np.argsort(-scores, kind="stable")
        rows, scores = rows[order], scores[order]
        return Ranked(tags[order], rows, scores, chances(self._model.judge, rows, scores))

    @cached_property
    def _names(self) -> list[str]:
        return [*map(self.scope.name, self._ranked.tags.tolist())]

    def _best(self, count: int | None) -> list[Suggestion]:
        """Tags that the author has just used are always there: after the list, or in its lower half."""
        ranked, fresh = self._ranked, set(self.scope.fresh.tolist())
        length = count or best_length(ranked.chances)
        places = list(range(min(length, len(ranked.tags))))
        kept = [place for place, tag in enumerate(ranked.tags.tolist()) if tag in fresh]
        if count is None:
            return self._explained(sorted({*places, *kept}))
        return self._explained(
            sorted(list(dict.fromkeys(places[: (count + 1) // 2] + kept + places))[:count])
        )

    def _complete(self, prefix: str, count: int, has_subject: bool) -> list[Suggestion]:
        scope, best = self.scope, []
        if has_subject:
            best = self._explained(
                [place for place, name in enumerate(self._names) if name.startswith(prefix)][:count]
            )
        if len(best) == count:
            return best
        spare = scope.census.by_popularity(scope.census.starting_with(prefix), POPULAR)
        theirs = zip(scope.own.tolist(), scope.question.author.own, strict=True)
        if own := [tag for tag, name in theirs if name.startswith(prefix)]:
            spare = np.array(list(dict.fromkeys(own + spare.tolist())), np.int32)
        return self._filled(best, self._first_offerable(spare, len(own) + count, typed=True), count)

    def _topics(self, count: int) -> list[Suggestion]:
        """The interest picker: tags that cover different topics, whatever their scores."""
        scope = self.scope
        tags = dict.fromkeys([*self._model.counts.topics.tolist(), *scope.census.popular().tolist()])
        picked = self._first_offerable(np.fromiter(tags, np.int32), count).tolist()
        return [
            Suggestion(scope.spelling(tag), 1 / (2 + place), "popular") for place, tag in enumerate(picked)
        ]

    def _explained(self, places: list[int]) -> list[Suggestion]:
        ranked, known = self._ranked, self._suggestions
        if new := [place for place in places if place not in known]:
            tags, odds = ranked.tags[new].tolist(), ranked.chances[new].tolist()
            kinds = reasons(self._model.judge, ranked.rows[new], ranked.scores[new])
            for place, tag, chance, kind in zip(new, tags, odds, kinds, strict=True):
                companions = self._companions(tag) if kind == "related" else ()
                known[place] = Suggestion(self.scope.spelling(tag), chance, kind, companions)
        return [known[place] for place in places]

    def _companions(self, tag: int) -> tuple[str, ...]:
        """Return the chosen tags that most often come with a tag, for everyone or for this author."""
        scope, column = self.scope, np.array([tag], np.int32)
        chosen = scope.chosen[:CONTEXT_TAGS]
        own_ties = scope.habits.uses_of(chosen).T @ scope.habits.uses_of(column)
        ties = self._model.counts.related.block(chosen, column) + own_ties
        named = Votes(chosen, ties[:, 0] * scope.may_see(chosen)).top(COMPANIONS).keys.tolist()
        return tuple(scope.spelling(tag) for tag in named if scope.name(tag) not in scope.question.banned)

    def _filled(self, best: list[Suggestion], tags: Keys, count: int) -> list[Suggestion]:
        """Fill up from offerable tags, by habit and popularity alone."""
        scope, listed = self.scope, {suggestion.tag for suggestion in best}
        rows = rows_of(self._model, scope, tags)
        scores = blend(rows)
        order = np.argsort(-scores, kind="stable")[:count]
        odds = np.minimum(chances(None, rows, scores)[order], best[-1].score if best else 1)
        spellings = map(scope.spelling, tags[order].tolist())
        more = map(Suggestion, spellings, odds.tolist(), reasons(None, rows[order], scores[order]))
        return (best + [suggestion for suggestion in more if suggestion.tag not in listed])[:count]

    def _first_offerable(self, tags: Keys, count: int, *, typed: bool = False) -> Keys:
        """Most tags pass, so the first few are tried before the rest."""
        for some in (tags[: 2 * count], tags):
            passed = some[self.scope.offerable(some, typed=typed)]
            if len(passed) >= count or len(some) == len(tags):
                break
        return passed[:count]
