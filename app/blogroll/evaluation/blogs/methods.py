"""Every method of suggesting blogs that can be compared."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from blogroll.arrays import NO_KEY, Floats, no_keys
from blogroll.evaluation.blogs import published
from blogroll.evaluation.blogs.baseline import Lists
from blogroll.evaluation.blogs.marks import Marks, Scorer
from blogroll.evaluation.blogs.problem import BlogProblem
from blogroll.evaluation.blogs.published import HIGH_RANK, LOW_RANK, Matrices, Scores
from blogroll.evaluation.method import Method
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.training.blogs import fit_blogs
from blogroll.training.blogs.questions import Question, arrivals_of
from blogroll.training.memory import release_freed_memory

BlogMethod = Method[BlogProblem, Scorer]

SERVED_LENGTH = 100
RANKS = (LOW_RANK, 30, HIGH_RANK)


def _by_user(fit: Callable[[Matrices], Scores]) -> Callable[[BlogProblem], Scorer]:
    def fit_scorer(problem: BlogProblem) -> Scorer:
        scores = fit(problem.matrices)
        return lambda questions: scores(np.array([question.asker.user for question in questions], np.int32))

    return fit_scorer


def _tuned(fit: Callable[[Matrices, int], Scores]) -> Callable[[BlogProblem], Scorer]:
    """Choose the rank by validation. The paper's 100 suits a million blogs, and overfits a few hundred."""

    def at_rank(problem: BlogProblem, rank: int) -> Scorer:
        return _by_user(lambda data: fit(data, rank))(problem)

    def recall(rehearsal: BlogProblem, rank: int) -> float:
        if "known" not in rehearsal.cases:
            return 0
        return Marks.of(at_rank(rehearsal, rank), rehearsal.cases["known"], rehearsal.seed).recalls().mean()

    def fit_best(problem: BlogProblem) -> Scorer:
        rehearsal = problem.rehearsal
        return at_rank(problem, max(RANKS, key=partial(recall, rehearsal)) if rehearsal else HIGH_RANK)

    return fit_best


def _served(problem: BlogProblem) -> Scorer:
    """Train as `blogroll train` does. As in the service, popular blogs come after the ranker's list."""
    split = problem.split
    model, _ = fit_blogs(split.visible, problem.seed, lambda step: release_freed_memory())
    ranker = BlogRanker(model, split.visible.encoder)
    ranker.admit(*arrivals_of(split))
    popularity = _by_user(published.popularity)(problem)

    def score(questions: Sequence[Question]) -> Floats:
        scores = popularity(questions)
        for row, question in zip(scores, questions, strict=True):
            pool = question.eligible.pool.keys
            if split.new_blogs[pool[0]]:
                keys = ranker.rank_among(question.asker, question.eligible.keep(pool)).keys
            else:
                keys = ranker.rank(question.asker, question.eligible, SERVED_LENGTH).keys
            row[keys] = row.max() + np.arange(len(keys), 0, -1)
        return scores

    return score


def present_lists(lists: Lists) -> BlogMethod:
    def score(blogs: int, questions: Sequence[Question]) -> Floats:
        scores = np.full((len(questions), blogs), -np.inf, np.float32)
        for row, question in zip(scores, questions, strict=True):
            keys = lists.get(question.asker.user, no_keys())
            row[keys[keys != NO_KEY]] = -np.flatnonzero(keys != NO_KEY)
        return scores

    idea = "The lists in the file that you gave."
    return Method(
        "baseline", "Your lists", idea, lambda problem: partial(score, problem.split.visible.shape[1])
    )


def _lacks_features(problem: BlogProblem) -> str | None:
    for side, sources in (("users", problem.users), ("blogs", problem.blogs)):
        if not sources.columns:
            return f"it needs features of {side} (a profile, posts, likes or reblogs), and there are none"
    return None


def _width(problem: BlogProblem) -> float:
    return problem.users.rows.size + problem.blogs.rows.size + 2 * problem.follows.nnz


FEATURED = {"katz", "cmc", "imc", "bimc", "bimc-converse"}  # the methods that read `Sources`

METHODS: list[BlogMethod] = [
    Method(
        "served",
        "Blogroll",
        "What this service suggests: BIMC, walks along follows, and content, under a learned ranker.",
        _served,
    ),
    Method(
        "global",
        "Global (popular)",
        "The most followed blogs, the same for everyone.",
        _by_user(published.popularity),
    ),
    Method(
        "svd",
        "SVD",
        f"Sums up who follows whom in the {LOW_RANK} strongest patterns of taste.",
        _by_user(published.svd),
    ),
    Method(
        "mc",
        "MC",
        f"Matrix completion: learns {LOW_RANK} numbers for each user and blog from follows alone.",
        _by_user(published.mc),
    ),
    Method(
        "mc-tuned",
        "MC, tuned",
        "MC, allowed as many numbers as IMC, to tell the gain of features from that of size.",
        _tuned(published.mc),
    ),
    Method(
        "katz",
        "Katz",
        "Counts short paths from the user to the blog, along follows and between similar accounts.",
        _by_user(published.katz),
        work=lambda problem: 3 * sum(map(len, problem.cases.values())) * _width(problem),
    ),
    Method(
        "cmc",
        "CMC",
        "Collective matrix completion: the same numbers must explain an account's follows and features.",
        _tuned(published.cmc),
        work=lambda problem: (5 if problem.rehearsal else 2) * published.SWEEPS * HIGH_RANK * _width(problem),
    ),
    Method(
        "imc",
        "IMC",
        "Inductive matrix completion: learns which user features go with which blog features.",
        _tuned(published.imc),
        _lacks_features,
    ),
    Method(
        "bimc",
        "BIMC",
        "Boosted IMC: MC first, then IMC on what MC got wrong.",
        _tuned(published.bimc),
        _lacks_features,
    ),
    Method(
        "bimc-converse",
        "BIMC, converse",
        "IMC first, then MC on what IMC got wrong.",
        _tuned(published.converse_bimc),
        _lacks_features,
    ),
]
