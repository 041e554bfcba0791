"""Training the tag model: learn a ranker from hidden uses, check it, then fit the signals to everything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from blogroll.arrays import Floats, Mask
from blogroll.features.space import Encoder
from blogroll.models.listwise import ListwiseConfig, fit_network
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.listing import Listing
from blogroll.ranking.tags.model import Judge, TagModel
from blogroll.ranking.tags.scoring import confidence_terms, score, with_blend
from blogroll.storage.snapshot import Snapshot
from blogroll.training.report import Figure, Progress, Report
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.fitting import fit_signals
from blogroll.training.tags.folds import Case, folds_of, variant

FEWEST_QUESTIONS = 600  # that a ranker is learned from
VARIANT_SHARE = 0.25
CALIBRATION_QUESTIONS = 3000
JUDGED_LENGTH = 5
NETWORK = ListwiseConfig(hidden=64, epochs=10, decay=2e-3)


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
    """With no public tags there is no model."""
    progress("Reading tags")
    corpus = Corpus.of(snapshot, encoder)
    if not corpus.uses:
        return None, Report()
    return fit_tags(corpus, seed, progress)


def fit_tags(corpus: Corpus, seed: int, progress: Progress) -> tuple[TagModel, Report]:
    lessons = lessons_of(corpus, seed, progress)
    progress("Learning to rank tags")
    judge, report = learn(lessons, seed)
    del lessons
    progress("Fitting the tag model")
    return replace(fit_signals(corpus, corpus.uses, seed), judge=judge), report


def lessons_of(corpus: Corpus, seed: int, progress: Progress) -> list[Lesson]:
    rng, lessons = np.random.default_rng(seed), []
    for number, fold in enumerate(folds_of(corpus, rng), 1):
        progress(f"Asking for hidden tags, round {number}")
        model = fit_signals(corpus, fold.uses, seed) if fold.uses else TagModel()
        census = Census(model.ledger)
        for case in fold.cases:
            voice = case.question.author.voice
            lessons.append(_lesson(model, census, voice, case, is_variant=False))
            if rng.random() < VARIANT_SHARE:
                lessons.append(_lesson(model, census, voice, variant(case, rng), is_variant=True))
    return lessons


def learn(lessons: Sequence[Lesson], seed: int) -> tuple[Judge | None, Report]:
    """A tenth of the authors are kept from the ranker, to report on."""
    voices = sorted({lesson.voice for lesson in lessons})
    checked = set(np.random.default_rng(seed).permutation(voices)[::10].tolist())
    taught = [lesson for lesson in lessons if lesson.voice not in checked and len(lesson.rows)]
    # A list that is all right or all wrong says nothing about order.
    telling = [lesson for lesson in taught if 0 < lesson.right.sum() < len(lesson.right)]
    if len(telling) < FEWEST_QUESTIONS:
        note = "Too few tagged posts to learn a tag ranker, so a fixed blend ranks tags."
        return None, Report(_figures(None, lessons), notes=[note])
    lists = [
        (with_blend(lesson.rows), lesson.right.astype(np.float32) / lesson.wanted**0.5) for lesson in telling
    ]
    network = fit_network(lists, NETWORK, seed)

    sample = taught[:: len(taught) // CALIBRATION_QUESTIONS + 1] + telling[:1]
    terms = [confidence_terms(lesson.rows, network.predict(with_blend(lesson.rows))) for lesson in sample]
    logistic = LogisticRegression(solver="newton-cholesky", fit_intercept=False)
    logistic.fit(np.vstack(terms, dtype=np.float64), np.concatenate([lesson.right for lesson in sample]))
    calibration = logistic.coef_[0].astype(np.float32)
    calibration[0] = max(calibration[0], 0.01)  # chances must keep the network's order
    judge = Judge(network, calibration)
    return judge, Report(_figures(judge, [lesson for lesson in lessons if lesson.voice in checked]))


def _lesson(model: TagModel, census: Census, voice: int, case: Case, *, is_variant: bool) -> Lesson:
    listing = Listing(model, census, case.question)
    tags, rows = listing.describe()
    right = np.array([listing.scope.name(tag) in case.truth for tag in tags.tolist()], np.bool_)
    popular = census.popular()[:JUDGED_LENGTH]
    hits = sum(census.names[tag] in case.truth for tag in popular[census.authors(popular) > 1])
    return Lesson(voice, rows, right, len(case.truth), hits, is_variant)


def _figures(judge: Judge | None, lessons: Sequence[Lesson]) -> list[Figure]:
    lessons = [lesson for lesson in lessons if not lesson.is_variant]
    if not lessons:
        return []
    wanted = np.array([lesson.wanted for lesson in lessons])

    def f1(hits: Sequence[int]) -> float:
        precision, recall = np.mean(hits) / JUDGED_LENGTH, np.mean(np.array(hits) / wanted)
        return float(2 * precision * recall / (precision + recall or 1))

    hits = [lesson.right[np.argsort(-score(judge, lesson.rows))[:JUDGED_LENGTH]].sum() for lesson in lessons]
    popular = [lesson.popular_hits for lesson in lessons]
    return [Figure("tags", f"F1@{JUDGED_LENGTH}", f1(hits), f1(popular), len(lessons))]
