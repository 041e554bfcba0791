"""Training the tag model: learn a ranker from hidden uses, check it, then fit the signals to everything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from blogroll.arrays import Floats, Mask
from blogroll.features.space import Encoder
from blogroll.models.boosting import Examples, ForestConfig, fit_forest
from blogroll.models.forest import Forest
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.model import TagModel
from blogroll.ranking.tags.ranker import TagRanker
from blogroll.ranking.tags.scoring import blend, log_odds
from blogroll.storage.snapshot import Snapshot
from blogroll.training.report import Figure, Progress, Report
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.fitting import fit_signals
from blogroll.training.tags.folds import Case, folds_of, variant

FEWEST_QUESTIONS = 600  # that a ranker is learned from
VARIANT_SHARE = 0.25
JUDGED_LENGTH = 5
FOREST = ForestConfig(
    objective="binary",
    trees=300,
    leaves=31,
    depth=8,
    learning_rate=0.06,
    leaf_rows=60,
    regularization=20,
    feature_share=0.5,
)


@dataclass(frozen=True)
class Lesson:
    """One question with its candidates, as the ranker saw them."""

    voice: int
    rows: Floats
    right: Mask
    wanted: int  # tags, candidates or not
    popular_hits: int
    is_variant: bool


def train_tags(
    snapshot: Snapshot, encoder: Encoder, seed: int, progress: Progress
) -> tuple[TagModel | None, Report]:
    """Return no model if the site has no public tags."""
    progress("Reading tags")
    corpus = Corpus.of(snapshot, encoder)
    if not corpus.uses:
        return None, Report(notes=["No public post has tags, so there is no tag model."])
    lessons = lessons_of(corpus, seed, progress)
    progress("Learning to rank tags")
    forest, report = learn(lessons, seed)
    progress("Fitting the tag model")
    return replace(fit_signals(corpus, corpus.uses, seed), forest=forest), report


def lessons_of(corpus: Corpus, seed: int, progress: Progress) -> list[Lesson]:
    rng, lessons = np.random.default_rng(seed), []
    for number, fold in enumerate(folds_of(corpus, rng), 1):
        progress(f"Asking for hidden tags, round {number}")
        model = fit_signals(corpus, fold.uses, seed) if fold.uses else TagModel()
        ranker = TagRanker(model, Census(model.ledger))
        popular = model.ledger.names[:JUDGED_LENGTH]
        for case in fold.cases:
            voice = case.question.author.voice
            lessons.append(_lesson(ranker, voice, case, popular, is_variant=False))
            if rng.random() < VARIANT_SHARE:
                lessons.append(_lesson(ranker, voice, variant(case, rng), popular, is_variant=True))
    return lessons


def learn(lessons: Sequence[Lesson], seed: int) -> tuple[Forest | None, Report]:
    """Authors are split three ways: to fit trees, to choose how many, and to report on."""
    voices = sorted({lesson.voice for lesson in lessons})
    tenths = dict(zip(voices, np.random.default_rng(seed).permutation(len(voices)) % 10, strict=True))
    fitting = [lesson for lesson in lessons if tenths[lesson.voice] > 1 and lesson.right.any()]
    stopping = [lesson for lesson in lessons if tenths[lesson.voice] == 1 and lesson.right.any()]
    if len(fitting) < FEWEST_QUESTIONS or not stopping:
        return None, _report(
            None, lessons, ["Too few tagged posts to learn a tag ranker, so a fixed blend ranks."]
        )
    fitting = [lesson for lesson in lessons if tenths[lesson.voice] > 1]
    stopping = [lesson for lesson in lessons if tenths[lesson.voice] == 1]
    examples = _examples(fitting)
    forest = fit_forest(
        examples.rows,
        examples.labels,
        None,
        FOREST,
        seed,
        _examples(stopping),
        init_score=examples.init_score,
    )
    return forest, _report(forest, [lesson for lesson in lessons if tenths[lesson.voice] == 0], [])


def _lesson(ranker: TagRanker, voice: int, case: Case, popular: Sequence[str], *, is_variant: bool) -> Lesson:
    scope, tags, rows = ranker.describe(case.question)
    right = np.array([scope.name(tag) in case.truth for tag in tags.tolist()], np.bool_)
    return Lesson(voice, rows, right, len(case.truth), len(case.truth.intersection(popular)), is_variant)


def _examples(lessons: Sequence[Lesson]) -> Examples:
    rows = np.concatenate([lesson.rows for lesson in lessons])
    labels = np.concatenate([lesson.right for lesson in lessons]).astype(np.float32)
    return Examples(rows, labels, init_score=blend(rows))


def _report(forest: Forest | None, lessons: Sequence[Lesson], notes: list[str]) -> Report:
    lessons = [lesson for lesson in lessons if not lesson.is_variant]
    if not lessons:
        return Report(notes=notes)
    wanted = np.array([lesson.wanted for lesson in lessons])

    def f1(hits: Sequence[int]) -> float:
        precision, recall = np.mean(hits) / JUDGED_LENGTH, np.mean(hits / wanted)
        return float(2 * precision * recall / (precision + recall or 1))

    hits = [
        lesson.right[np.argsort(-log_odds(forest, lesson.rows))[:JUDGED_LENGTH]].sum() for lesson in lessons
    ]
    popular = [lesson.popular_hits for lesson in lessons]
    figure = Figure("tags", f"F1@{JUDGED_LENGTH}", f1(hits), f1(popular), len(lessons))
    return Report([figure], {"tag trees": len(forest.starts) - 1} if forest else {}, notes=notes)
