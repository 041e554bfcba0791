"""Fitting the rankers on rows that the serving code made for hidden follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from blogroll.arrays import Floats, Keys, Mask, descending, union
from blogroll.models.listwise import ListwiseConfig, fit_network
from blogroll.ranking.blogs.ranker import BlogRanker, Case
from blogroll.ranking.blogs.scoring import BLEND, Scorer
from blogroll.training.blogs.questions import Question
from blogroll.training.report import Figure

LEAST_LISTS = 100  # with fewer, the fixed blend ranks
LEAST_EXAMPLES = 20  # lists in which a signal varies, before its weight is learned
RIVALS = 300  # new blogs drawn for each question about them
CLOSE_RIVALS = 80  # of those, the ones learned from in full; a tenth of the others stand for the rest
LIST_LENGTH = 10
NETWORK = ListwiseConfig(learning_rate=6e-3, decay=1e-3)

TASKS: dict[Case, str] = {
    "known": "known users",
    "starting": "first follows",
    "new user": "new users",
    "new blog": "new blogs",
}


@dataclass(frozen=True)
class Example:
    """One question as the ranker saw it."""

    task: Case  # how it was set
    case: Case  # which ranker answers it
    roots: NDArray[np.float16]  # of its rows: half the memory, and as roots the small votes keep their digits
    right: Mask
    answers: int  # with those that were not among the candidates
    popular: float  # the recall of suggesting the most followed

    @property
    def rows(self) -> Floats:
        roots = self.roots.astype(np.float32)
        return roots * abs(roots)


def sit(ranker: BlogRanker, task: Case, question: Question, rng: np.random.Generator) -> Example:
    eligible, answers = question.eligible, question.answers
    if task == "new blog":
        keys = union(answers, eligible.keep(rng.permutation(eligible.pool.keys)[:RIVALS]))
        examined, popular = ranker.examine(question.asker, keys), min(1, LIST_LENGTH / len(keys))
    else:
        examined = ranker.examine(question.asker, eligible)
        famous = eligible.keep(ranker.popular[: 20 * LIST_LENGTH + len(eligible.excluded)])[:LIST_LENGTH]
        popular = _among(famous, answers).sum() / len(answers)
    case = task if task == "new blog" else examined.case
    roots = np.copysign(np.sqrt(abs(examined.rows)), examined.rows).astype(np.float16)
    return Example(task, case, roots, _among(examined.blogs.keys, answers), len(answers), popular)


def fit_scorer(examples: Sequence[Example], seed: int) -> Scorer:
    lists = [_as_list(example) for example in examples]
    lists = [(rows, labels) for rows, labels in lists if labels.any()]
    if len(lists) < LEAST_LISTS:
        return BLEND
    varied = np.sum([np.ptp(rows, axis=0) > 0 for rows, _ in lists], axis=0)
    unlearned = (varied < LEAST_EXAMPLES) & (BLEND.weights != 0)
    for rows, _ in lists:
        rows[:, unlearned] = 0
    return Scorer(BLEND.weights * unlearned, fit_network(lists, NETWORK, seed))


def validate(examples: Sequence[Example], scorers: dict[str, Scorer]) -> list[Figure]:
    def recall(example: Example) -> float:
        scores = scorers.get(example.case, BLEND).score(example.rows)
        return example.right[descending(scores)[:LIST_LENGTH]].sum() / example.answers

    figures = []
    for task, name in TASKS.items():
        if asked := [example for example in examples if example.task == task]:
            value, popular = np.mean(
                [(recall(example), example.popular) for example in asked], axis=0
            ).tolist()
            measure = f"recall@{LIST_LENGTH}" + (f" of ≤{RIVALS}" if task == "new blog" else "")
            figures.append(Figure(name, measure, value, popular, len(asked)))
    return figures


def _as_list(example: Example) -> tuple[Floats, Floats]:
    rows = example.rows
    kept = np.arange(len(rows))
    if example.case == "new blog":
        order = descending(BLEND.score(rows))
        kept = np.concatenate([order[:CLOSE_RIVALS], order[CLOSE_RIVALS::10]])
    # Between counting every follow and every user alike, so that heavy followers do not drown the rest.
    return rows[kept], (example.right[kept] / np.sqrt(example.answers)).astype(np.float32)


def _among(keys: Keys, answers: Keys) -> Mask:
    return (keys[:, None] == answers).any(axis=1)
