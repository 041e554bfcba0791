"""Choosing the settings of BIMC and the maps on a split of their own, within a budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, descending
from blogroll.models.als import McConfig, fit_mc, gram_diagonal
from blogroll.models.imc import ImcConfig
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.projection import imc_factors
from blogroll.ranking.blogs.taste import place_user
from blogroll.training.blogs.fitting import Recipe, fit_residual
from blogroll.training.blogs.quiz import Quiz
from blogroll.training.blogs.search import climb
from blogroll.training.blogs.sides import Side, SideRecipe
from blogroll.training.blogs.site import count_activity, thinned
from blogroll.training.blogs.split import Split
from blogroll.training.report import Progress

SWEEPS, TRIAL_SWEEPS = 6, 4
LEAST_QUESTIONS = 40  # with fewer, chance would choose
MC_BUDGET = 3e9  # (follows + 8 × rows) × rank, summed over trials
LEAST_TRIALS, MOST_TRIALS = 6, 24
MAP_ROWS, MAP_RANK = 30_000, 64  # what a trial of a map is fitted on
WEIGHTS = (0.1, 0.4, 1.0)
GIVEN_FOLLOWS = 3


@dataclass(frozen=True)
class Tuning:
    recipe: Recipe
    gains: dict[str, float]  # what each feature source added to the NDCG of newcomers


def tune(split: Split, seed: int, progress: Progress) -> Tuning:
    A = split.visible.follows()
    fame = np.bincount(A.indices, minlength=A.shape[1])
    famous = descending(fame)[: np.count_nonzero(fame)]
    known = Quiz.of(split.next_follows, famous, closed=A)

    progress("Choosing the rank and weights of MC")
    mc = _tune_mc(A, known, seed)
    U, V = fit_mc(A, mc, seed)

    progress("Weighing the feature sources")
    shown = Side.both(split.visible, A, seed)
    # Newcomers bring their early likes and reblogs, but the activity space has never seen those.
    counts = count_activity(split.history.activity, A.shape)
    users = replace(shown[0], features=split.visible.users_in(split.history), counts=counts)
    blogs = replace(shown[1], counts=counts.T.tocsr())
    new_users = Quiz.of(split.first_follows, famous)
    new_blogs = Quiz.of(split.new_blog_follows, np.flatnonzero(split.new_blogs).astype(np.int32))
    few_U, few_V = U[:, :MAP_RANK], V[:, :MAP_RANK]
    user_recipe, user_gains = _tune_side(
        users, few_U, new_users.users, len(new_users), lambda u: new_users.score(u, few_V[new_users.blogs])
    )
    blog_recipe, blog_gains = _tune_side(
        blogs, few_V, new_blogs.blogs, len(new_blogs), lambda v: new_blogs.score(few_U[new_blogs.users], v)
    )
    gains = {f"users' {source}": gain for source, gain in user_gains.items()}
    gains |= {f"blogs' {source}": gain for source, gain in blog_gains.items()}
    recipe = Recipe(mc, user_recipe, blog_recipe)

    progress("Choosing the rank of IMC")
    if len(known) >= LEAST_QUESTIONS and (user_recipe.weights or blog_recipe.weights):
        X, Y = (
            side.embed(side.fit_embedder(chosen.weights))
            for side, chosen in zip(shown, (user_recipe, blog_recipe), strict=True)
        )
        recipe = _tune_imc(A, X, Y, U, V, known, recipe)
    if len(new_users) >= LEAST_QUESTIONS:
        mapped = _mapper(users, U, new_users.users)(user_recipe)
        recipe = replace(recipe, patience=_tune_patience(split.first_follows, new_users, mapped, V, mc))
    return Tuning(recipe, gains)


def _tune_mc(A: csr_array, quiz: Quiz, seed: int) -> McConfig:
    rows = sum(A.shape)
    most_rank = 256 if rows < 50_000 else 128 if rows < 500_000 else 64
    # A rank near the number of users or blogs would only memorise the follows.
    most_rank = max(2, min(most_rank, min(A.shape) // 4))
    density = A.nnz / max(np.count_nonzero(np.diff(A.indptr)) * len(quiz.blogs), 1)
    confidence = float(np.clip(round(0.7 / np.sqrt(density + 1e-9)), 1, 30))
    start = {"rank": min(128, most_rank), "confidence": confidence, "regularization": 2 * confidence}

    def configure(settings: dict[str, float], sweeps: int) -> McConfig:
        return McConfig(round(settings["rank"]), settings["confidence"], settings["regularization"], sweeps)

    def score(settings: dict[str, float]) -> float:
        U, V = fit_mc(A, configure(settings, TRIAL_SWEEPS), seed)
        return quiz.score(U[quiz.users], V[quiz.blogs])

    if len(quiz) < LEAST_QUESTIONS:
        return configure(start, SWEEPS)
    trials = np.clip(MC_BUDGET / ((A.nnz + 8 * rows) * most_rank), LEAST_TRIALS, MOST_TRIALS)
    moves = [{"regularization": 2.0}, {"confidence": 2.0, "regularization": 1.5}, {"rank": 2.0}]
    bounds = {"rank": (2, most_rank), "confidence": (1, 200), "regularization": (0.1, 1e4)}
    return configure(climb(score, start, moves, bounds, int(trials), len(quiz)), SWEEPS)


def _mapper(side: Side, factors: Floats, newcomers: Keys) -> Callable[[SideRecipe], Floats]:
    """Return a function that fits a map by a recipe, and applies it to the newcomers."""
    rows = thinned(np.flatnonzero(side.degrees), MAP_ROWS)
    old, new, targets = side.take(rows), side.take(newcomers), factors[rows]

    def place(recipe: SideRecipe) -> Floats:
        embedder = old.fit_embedder(recipe.weights)
        factor_map = old.fit_map(old.embed(embedder), targets, recipe)
        return factor_map.apply(new.features.terms, new.embed(embedder))[0]

    return place


def _tune_side(
    side: Side, factors: Floats, newcomers: Keys, questions: int, judge: Callable[[Floats], float]
) -> tuple[SideRecipe, dict[str, float]]:
    """Add the sources from the strongest down. One that cannot beat having no features gets no weight."""
    sources = side.sources()
    if questions < LEAST_QUESTIONS or not sources:
        return SideRecipe(dict.fromkeys(sources, 1.0)), {}
    place, plain = _mapper(side, factors, newcomers), SideRecipe().regularization

    @cache
    def score(regularization: float, **weights: float) -> float:
        return judge(place(SideRecipe(weights, regularization)))

    alone = {source: score(plain, **{source: 1.0}) for source in sources}
    judged = side.take(newcomers).sources()
    weights: dict[str, float] = {}
    gains = dict.fromkeys(sources, 0.0)
    for source in sorted(sources, key=alone.__getitem__, reverse=True):
        # A source that no newcomer had yet cannot be judged, and the next newcomer may have nothing else.
        if alone[source] > score(plain) or source not in judged:
            before = score(plain, **weights)
            trials = [weights | {source: weight} for weight in (WEIGHTS if weights else (1.0,))]
            weights = max(trials, key=lambda trial: score(plain, **trial))
            gains[source] = score(plain, **weights) - before
    chosen = climb(
        lambda it: score(it["λ"], **weights), {"λ": plain}, [{"λ": 2.5}], {"λ": (0.05, 500)}, 5, questions
    )
    return SideRecipe(weights, chosen["λ"]), gains


def _tune_imc(A: csr_array, X: Floats, Y: Floats, U: Floats, V: Floats, quiz: Quiz, recipe: Recipe) -> Recipe:
    def score(settings: dict[str, float]) -> float:
        config = ImcConfig(round(settings["rank"]), recipe.mc.confidence, settings["λ"], alternations=1)
        W, H = fit_residual(A, (X, Y), (U, V), config)
        users, blogs = quiz.users, quiz.blogs
        return quiz.score(
            np.hstack([U[users], imc_factors(X[users], W)]), np.hstack([V[blogs], imc_factors(Y[blogs], H)])
        )

    start = {"rank": recipe.imc_rank, "λ": recipe.imc_regularization}
    chosen = climb(score, start, [{"λ": 10.0}, {"rank": 2.0}], {"rank": (8, 64), "λ": (1, 1e6)}, 5, len(quiz))
    return replace(recipe, imc_rank=round(chosen["rank"]), imc_regularization=chosen["λ"])


def _tune_patience(first_follows: csr_array, quiz: Quiz, mapped: Floats, V: Floats, mc: McConfig) -> float:
    later_follows = first_follows > GIVEN_FOLLOWS
    given = first_follows.astype(bool) > later_follows
    later = Quiz.of(later_follows, quiz.blogs, closed=given, users=quiz.users)
    follows, gram = Sparse.of(given), gram_diagonal(V)

    def score(patience: float) -> float:
        rows = zip(later.users.tolist(), mapped, strict=True)
        placed = [place_user(V[follows.row(user).keys], prior, gram, mc, patience) for user, prior in rows]
        return later.score(np.array(placed), V[later.blogs])

    return max((0.1, 0.3, 1.0, 3.0), key=score)
