"""Every method of suggesting tags that can be compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.evaluation.method import Method
from blogroll.evaluation.tags import factorisations, graph
from blogroll.evaluation.tags.factorisations import EPOCHS, RANK
from blogroll.evaluation.tags.tensor import Scores, Tensor
from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.listing import Listing
from blogroll.ranking.tags.question import Question
from blogroll.spelling import fold_tag
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.folds import Case
from blogroll.training.tags.learning import fit_tags

LONGEST = 10
_BATCH = 64


@dataclass(frozen=True)
class TagProblem:
    corpus: Corpus  # without the hidden uses
    tensor: Tensor  # of the same uses
    cases: list[Case]  # only the upper bound may read their truth
    epochs: int = EPOCHS


@dataclass(frozen=True)
class Answer:
    tags: list[str]  # folded, best first
    adaptive: list[str]  # what the method would show, were it free to choose how many


Answerer = Callable[[Sequence[Question]], Iterator[Answer]]
TagMethod = Method[TagProblem, Answerer]


def _answerer(tensor: Tensor, scores: Scores) -> Answerer:
    """A list is as long as the mean of the user's and the post's usual number of tags."""
    names, sizes = list(tensor.tags), np.diff(tensor.taggings.starts)
    user_sizes, post_sizes = (
        np.append(np.bincount(keys, sizes) / np.bincount(keys), sizes.mean()) for keys in tensor.taggings[:2]
    )

    def answer(questions: Sequence[Question]) -> Iterator[Answer]:
        users = np.array([tensor.users.get(each.author.voice, NO_KEY) for each in questions], np.int32)
        posts = np.array([tensor.posts.get(each.post, NO_KEY) for each in questions], np.int32)
        lengths = np.rint((user_sizes[users] + post_sizes[posts]) / 2).clip(1, LONGEST).astype(int).tolist()
        for start in range(0, len(questions), _BATCH):
            batch = slice(start, start + _BATCH)
            for row, length in zip(scores(users[batch], posts[batch]), lengths[batch], strict=True):
                tags = [names[tag] for tag in np.argsort(-row)[:LONGEST]]
                yield Answer(tags, tags[:length])

    return answer


def _direct(fit: Callable[[Tensor], Scores]) -> Callable[[TagProblem], Answerer]:
    return lambda problem: _answerer(problem.tensor, fit(problem.tensor))


def _iterative(fit: Callable[[Tensor, int], Scores]) -> Callable[[TagProblem], Answerer]:
    return lambda problem: _answerer(problem.tensor, fit(problem.tensor, problem.epochs))


def _by_post(tensor: Tensor, preferred: dict[int, Counter[int]]) -> Scores:
    """Rank a post's preferred tags first, and all others by how often they were used."""
    shares = (np.bincount(tensor.taggings.tags) / (len(tensor.taggings.tags) + 1)).astype(np.float32)

    def scores(users: Keys, posts: Keys) -> Floats:
        rows = np.tile(shares, (len(posts), 1))
        for row, post in zip(rows, posts.tolist(), strict=True):
            for tag, count in preferred.get(post, {}).items():
                row[tag] += count
        return rows

    return scores


def _upper_bound(problem: TagProblem) -> Answerer:
    """Posts that training never saw cannot be told apart, so they all get one list."""
    tensor = problem.tensor
    hidden: dict[int, Counter[int]] = defaultdict(Counter)
    for case in problem.cases:
        known = (tensor.tags[tag] for tag in case.truth if tag in tensor.tags)
        hidden[tensor.posts.get(case.question.post, NO_KEY)].update(known)
    return _answerer(tensor, _by_post(tensor, hidden))


def _served(problem: TagProblem) -> Answerer:
    model, _ = fit_tags(problem.corpus, problem.tensor.seed, lambda step: None)
    census = Census(model.ledger)

    def answer(question: Question) -> Answer:
        listing = Listing(model, census, question)
        return Answer(*([fold_tag(each.tag) for each in listing.suggest(count)] for count in (LONGEST, None)))

    return partial(map, answer)


def _walk_work(problem: TagProblem) -> float:
    return 6 * len(problem.tensor.taggings.tags) * graph.STEPS * len(problem.cases)


def _descent_work(each_step: Callable[[Tensor], float]) -> Callable[[TagProblem], float]:
    """A multiplication costs some four times as much here as in a matrix product."""
    return lambda problem: 4 * EPOCHS * len(problem.tensor.taggings.users) * each_step(problem.tensor)


ITERATIVE = {"pitf", "cd", "tucker", "rtf"}

METHODS: list[TagMethod] = [
    Method(
        "served-tags",
        "Blogroll",
        "What this service would suggest: PITF, the author's habits and the draft, under a learned ranker.",
        _served,
    ),
    Method(
        "popular-tags",
        "Popular tags",
        "The most used tags, the same for everyone.",
        _direct(lambda tensor: _by_post(tensor, {})),
    ),
    Method(
        "pitf",
        "PITF",
        "Adds how well a tag suits the author and the post. Trained to rank used tags first (BPR).",
        _iterative(factorisations.pitf),
    ),
    Method(
        "cd",
        "CD",
        "Canonical decomposition: multiplies the numbers of author, post and tag. Trained by BPR.",
        _iterative(factorisations.cd),
    ),
    Method(
        "tucker",
        "Tucker",
        "Like CD, but learns how every number of the three acts on every other. Trained by BPR.",
        _iterative(factorisations.tucker),
        work=_descent_work(lambda tensor: 3 * RANK**3),
    ),
    Method(
        "rtf",
        "RTF-TD",
        "Tucker, trained to rank each used tag above all unused ones at once (AUC).",
        _iterative(factorisations.rtf),
        work=_descent_work(lambda tensor: 3 * RANK**3 + 4 * RANK * len(tensor.tags)),
    ),
    Method(
        "hosvd",
        "HOSVD",
        "Tucker, computed directly, taking every tag that was not given as a firm no.",
        _direct(factorisations.hosvd),
    ),
    Method(
        "pagerank",
        "Adapted PageRank",
        "Spreads weight from the author and the post through the graph of who tagged what.",
        _direct(graph.pagerank),
        work=_walk_work,
    ),
    Method(
        "folkrank",
        "FolkRank",
        "Adapted PageRank, less the weight that a tag gets whoever asks.",
        _direct(graph.folkrank),
        work=_walk_work,
    ),
    Method(
        "upper-bound",
        "Upper bound",
        "The ceiling for any method that sees only which post it is, and not who asks or what it says. It"
        " cheats by reading the hidden tags.",
        _upper_bound,
    ),
]
