"""Running the tag methods on each fold, and summing up their answers."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from blogroll.evaluation.estimates import Estimate, Values, f1_terms
from blogroll.evaluation.method import runnable
from blogroll.evaluation.plan import Plan
from blogroll.evaluation.results import TagResult, TagResults, TrainingPoint
from blogroll.evaluation.tags.factorisations import EPOCHS
from blogroll.evaluation.tags.methods import ITERATIVE, LONGEST, Answer, TagMethod, TagProblem
from blogroll.evaluation.tags.tensor import Tensor
from blogroll.features.space import Encoder
from blogroll.storage.snapshot import Snapshot
from blogroll.training.report import Progress
from blogroll.training.tags.corpus import Corpus
from blogroll.training.tags.folds import Case, folds_of

JUDGED = 5
SHORTER_FITS = (1, 2, 4)  # epochs


@dataclass
class _Record:
    """What one method did in all folds, for one length of training."""

    seconds: list[float] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)

    def run(self, method: TagMethod, problem: TagProblem) -> None:
        answer, seconds = method.timed_fit(problem)
        self.seconds.append(seconds)
        self.cases += problem.cases
        self.answers += answer([case.question for case in problem.cases])

    def terms(self, length: int | None) -> Values:
        """Return the terms of F1 for lists of one length, or of the lengths that the method chose."""
        shown = [answer.tags[:length] if length else answer.adaptive for answer in self.answers]
        hits = np.array(
            [len(case.truth.intersection(tags)) for case, tags in zip(self.cases, shown, strict=True)]
        )
        lengths = [length or max(len(tags), 1) for tags in shown]
        return f1_terms(hits / lengths, hits / [len(case.truth) for case in self.cases])

    def estimate(self, terms: Values) -> Estimate:
        return Estimate.of(terms, np.array([case.question.author.voice for case in self.cases], np.int32))

    def point(self) -> TrainingPoint:
        return TrainingPoint(float(np.mean(self.seconds)), float(self.terms(JUDGED).mean()))


def compare_tags(
    snapshot: Snapshot,
    encoder: Encoder,
    methods: list[TagMethod],
    plan: Plan,
    skipped: dict[str, str],
    progress: Progress,
) -> TagResults | None:
    corpus = Corpus.of(snapshot, encoder)
    folds = folds_of(corpus, np.random.default_rng(plan.seed)) if corpus.uses else ()
    records: dict[str, dict[int, _Record]] = defaultdict(lambda: defaultdict(_Record))  # by name and epochs
    for number, fold in enumerate(islice(folds, plan.folds), 1):
        if not fold.uses:
            break
        tensor = Tensor.of(fold.uses, plan.seed)
        problem = TagProblem(replace(corpus, uses=fold.uses), tensor, fold.cases[: plan.questions])
        for method in runnable(methods, problem, plan, skipped):
            progress(f"Tags, split {number}: {method.title}")
            if method.name in ITERATIVE:
                # Loads the compiled code, which is no part of training time.
                method.fit(replace(problem, tensor=Tensor.of(fold.uses[:1], plan.seed)))
                for epochs in SHORTER_FITS:
                    records[method.name][epochs].run(method, replace(problem, epochs=epochs))
            records[method.name][EPOCHS].run(method, problem)
    if not records:
        skipped["Tag methods"] = (
            "too few public posts have tags" if corpus.uses else "no public post has tags"
        )
        return None

    served = records["served-tags"][EPOCHS] if "served-tags" in records else None
    results = {}
    for method in (method for method in methods if method.name in records):
        full, lead = records[method.name][EPOCHS], None
        if served and served is not full and len(served.cases) == len(full.cases):
            lead = full.estimate(served.terms(JUDGED) - full.terms(JUDGED))
        results[method.name] = TagResult(
            method.title,
            method.idea,
            full.point().seconds,
            f1=[full.estimate(full.terms(length)) for length in range(1, LONGEST + 1)],
            adaptive_f1=full.estimate(full.terms(None)),
            served_lead=lead,
            training=[record.point() for record in records[method.name].values()],
        )
    description = "Each author's latest tags were hidden."
    if (rounds := len(full.seconds)) > 1:
        description = (
            f"Each author's latest tags were hidden, one post further back in each of {rounds} rounds."
        )
    return TagResults(description, len(full.cases), results)
