"""Training the blog model: tune on one split, learn the rankers on others, then fit on everything."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from blogroll.arrays import Mask
from blogroll.features.space import Encoder
from blogroll.models.cluster import LOCAL, Cluster
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.ranker import BlogRanker, Case
from blogroll.ranking.blogs.scoring import Scorer
from blogroll.ranking.catalogue import Catalogue
from blogroll.storage.snapshot import Snapshot
from blogroll.training.blogs.fitting import Recipe, fit_model
from blogroll.training.blogs.learning import TASKS, Example, fit_scorer, sit, validate
from blogroll.training.blogs.questions import arrivals_of, pose
from blogroll.training.blogs.site import Site
from blogroll.training.blogs.split import hide
from blogroll.training.blogs.tuning import tune
from blogroll.training.report import Progress, Report

VALIDATION_SHARE = 0.12  # of users: their hidden follows neither tune nor teach anything
FOLLOWS_A_QUESTION = 12
LEAST_QUESTIONS, MOST_QUESTIONS = 300, 5_000  # for each case
MOST_ROUNDS = 12
ROUNDS_BUDGET = 1_000_000  # follows, summed over rounds


def train_blogs(
    snapshot: Snapshot,
    catalogue: Catalogue,
    encoder: Encoder,
    seed: int,
    progress: Progress,
    cluster: Cluster = LOCAL,
) -> tuple[BlogModel | None, Report]:
    if not snapshot.blogs:
        return None, Report(notes=["There are no blogs, so none will be suggested."])
    progress("Encoding users and blogs")
    return fit_blogs(Site.of(snapshot, catalogue, encoder, cluster), seed, progress)


def fit_blogs(site: Site, seed: int, progress: Progress) -> tuple[BlogModel, Report]:
    rng = np.random.default_rng(seed)
    held_out = rng.random(site.shape[0]) < VALIDATION_SHARE
    tuning = tune(hide(site, ~held_out, rng), seed, progress)

    lessons: list[Example] = []
    checks: list[Example] = []
    for user, example in _examples(site, tuning.recipe, rng, seed, progress):
        (checks if held_out[user] else lessons).append(example)
    progress("Fitting the blog rankers")
    scorers: dict[str, Scorer] = {case: fit_scorer(_lessons_for(case, lessons), seed) for case in TASKS}
    figures = validate(checks, scorers)
    del lessons, checks

    progress("Fitting BIMC on all follows")
    model = replace(fit_model(site, tuning.recipe, seed, with_audience=True), scorers=scorers)
    notes = []
    if untaught := [TASKS[case] for case in TASKS if not scorers[case].network]:
        notes.append(
            f"Too few follows to learn a ranker for {', '.join(untaught)}: a fixed blend ranks them."
        )
    return model, Report(figures, _chosen(tuning.recipe, model), tuning.gains, notes)


def _examples(
    site: Site, recipe: Recipe, rng: np.random.Generator, seed: int, progress: Progress
) -> Iterator[tuple[int, Example]]:
    """A small site has few questions to a split, but is quick to fit, so it is split several times."""
    follows = len(site.snapshot.follows)
    wanted = int(np.clip(follows // FOLLOWS_A_QUESTION, LEAST_QUESTIONS, MOST_QUESTIONS))
    rounds = int(np.clip(min(ROUNDS_BUDGET // (follows + 1), follows // 2_000), 1, MOST_ROUNDS))
    everyone: Mask = np.ones(site.shape[0], bool)
    for number in range(1, rounds + 1):
        progress(f"Ranking hidden follows, round {number} of {rounds}")
        split = hide(site, everyone, rng)
        questions = pose(split, rng, wanted // rounds)
        if any(questions.values()):
            ranker = BlogRanker(fit_model(split.visible, recipe, seed), site.encoder)
            arrivals = arrivals_of(split)
            del split  # its copy of the features makes room for the examples
            for task, asked in questions.items():
                if task == "new blog":
                    ranker.admit(*arrivals)
                    asked = asked[: wanted // rounds // 2]  # each costs twice as much, and has more answers
                yield from ((question.asker.user, sit(ranker, task, question, rng)) for question in asked)


def _lessons_for(case: Case, lessons: list[Example]) -> list[Example]:
    """A small site has few newcomers to learn from, and known users teach much the same about follows."""
    own = [each for each in lessons if each.case == case]
    if case != "starting":
        return own
    return own + [each for each in lessons if each.case == "known"][: max(0, MOST_QUESTIONS - len(own))]


def _chosen(recipe: Recipe, model: BlogModel) -> dict[str, float]:
    chosen = {
        "MC rank": recipe.mc.rank,
        "follow weight c": recipe.mc.confidence,
        "MC λ": recipe.mc.regularization,
        "IMC rank": recipe.imc_rank,
        "IMC λ": recipe.imc_regularization,
        "profile's worth in follows": recipe.patience,
    }
    for name, side in (("users'", recipe.users), ("blogs'", recipe.blogs)):
        if side.weights:
            chosen[f"{name} map λ"] = side.regularization
            chosen |= {f"weight of {name} {source}": weight for source, weight in side.weights.items()}
    return chosen | {"index recall@100": model.index.recall}
