"""Running the blog methods on each split, and summing up their marks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from blogroll.arrays import NO_KEY, Keys, Mask
from blogroll.evaluation.blogs import splits
from blogroll.evaluation.blogs.baseline import Lists
from blogroll.evaluation.blogs.groups import GROUPS, Groups, Limits, limits_for
from blogroll.evaluation.blogs.marks import Marks
from blogroll.evaluation.blogs.methods import FEATURED, BlogMethod, present_lists
from blogroll.evaluation.blogs.noise import noisy_features
from blogroll.evaluation.blogs.problem import BlogProblem
from blogroll.evaluation.estimates import Estimate
from blogroll.evaluation.method import runnable
from blogroll.evaluation.plan import FOLDS, Plan
from blogroll.evaluation.results import BlogResult, BlogResults
from blogroll.features.space import Encoder
from blogroll.storage.snapshot import Snapshot
from blogroll.storage.values import iso_time
from blogroll.training.blogs.site import matrix_of
from blogroll.training.blogs.split import Split
from blogroll.training.report import Progress

INDUCTIVE = {"imc", "bimc"}  # the methods that are also tried on each source alone, and on noise


@dataclass
class _Record:
    """What one method did in each fold."""

    method: BlogMethod
    seconds: list[float] = field(default_factory=list)
    folds: dict[str, list[Marks]] = field(default_factory=lambda: defaultdict(list))  # by case

    def run(self, problem: BlogProblem, groups: Groups) -> None:
        score, seconds = self.method.timed_fit(problem)
        self.seconds.append(seconds)
        for case, questions in problem.cases.items():
            self.folds[case].append(Marks.of(score, questions, problem.seed, groups))

    def result(self, served: "_Record | None", followers: Keys) -> BlogResult:
        marks = {case: Marks.join(folds) for case, folds in self.folds.items()}
        leads = {
            case: Estimate.of(Marks.join(served.folds[case]).recalls() - own.recalls(), own.users)
            for case, own in marks.items()
            if served and served is not self and len(served.seconds) == len(self.seconds)
        }
        known = marks["known"]
        listed = known.listed[known.listed != NO_KEY]
        head = np.argsort(-followers, kind="stable")[: len(followers) // 100 + 1]
        return BlogResult(
            self.method.title,
            self.method.idea,
            float(np.mean(self.seconds)),
            cases={case: found for case, own in marks.items() if (found := own.accuracy())},
            served_lead=leads,
            coverage=len(np.unique(listed)) / len(followers),
            popular_share=int(np.isin(listed, head).sum()) / max(len(listed), 1),
            by_user={group: found for group in GROUPS if (found := known.accuracy(users=group))},
            by_blog={group: found for group in GROUPS if (found := known.accuracy(blogs=group))},
            grid={
                users: {blogs: found for blogs in GROUPS if (found := known.accuracy(users, blogs))}
                for users in GROUPS
            },
        )


def compare_blogs(
    snapshot: Snapshot,
    encoder: Encoder,
    methods: list[BlogMethod],
    lists: Lists | None,
    plan: Plan,
    skipped: dict[str, str],
    progress: Progress,
) -> BlogResults | None:
    """With a site's own `lists`, only the users who have one are asked, so that all methods meet the same."""
    if not len(snapshot.follows):
        skipped["Blog methods"] = "there are no follows"
        return None
    askable = np.ones(len(snapshot.users), bool)
    if lists:
        askable, methods = np.isin(np.arange(len(askable)), list(lists)), [*methods, present_lists(lists)]

    progress("Hiding follows and encoding features")
    description, chosen = _splits(snapshot, encoder, askable, plan)
    records: dict[str, _Record] = {}
    alone: dict[str, dict[str, _Record]] = defaultdict(dict)
    limits: tuple[Limits, Limits] | None = None
    for fold, split in enumerate(chosen):
        problem = BlogProblem.of(split, plan.questions, plan.seed + fold)
        if "known" not in problem.cases:
            continue
        shown = problem.follows
        limits = limits or (limits_for(shown.sum(axis=1)), limits_for(shown.sum(axis=0)))
        groups = Groups.of(shown, *limits)
        for featured, some in groupby(methods, lambda method: method.name in FEATURED):
            if featured:
                progress(f"Blogs, split {fold + 1}: features for the published methods")
                problem = problem.with_features()
            for method in runnable(some, problem, plan, skipped):
                progress(f"Blogs, split {fold + 1}: {method.title}")
                records.setdefault(method.name, _Record(method)).run(problem, groups)
                for source in problem.separable_sources() if method.name in INDUCTIVE else ():
                    alone[source].setdefault(method.name, _Record(method)).run(problem.only(source), groups)
        del problem  # its features make room for the next split
    if not records or not limits:
        skipped["Blog methods"] = "too few follows to hide any, or none of the methods could run"
        return None

    A = matrix_of(snapshot.follows, (len(snapshot.users), len(snapshot.blogs)))

    def results(named: dict[str, _Record]) -> dict[str, BlogResult]:
        return {name: record.result(records.get("served"), A.sum(axis=0)) for name, record in named.items()}

    noise = []
    if INDUCTIVE.issubset(method.name for method in methods):
        progress("Blogs: noisy features")
        noise = noisy_features(A, plan.seed)
    return BlogResults(
        description,
        *limits,
        results(records),
        {source: results(each) for source, each in alone.items()},
        noise,
    )


def _splits(snapshot: Snapshot, encoder: Encoder, askable: Mask, plan: Plan) -> tuple[str, Iterable[Split]]:
    if plan.temporal:
        since = splits.latest_period(snapshot.follows) if plan.since is None else plan.since
        description = f"Everything since {iso_time(round(since))} was hidden."
        return description, [splits.temporal(snapshot, encoder, askable, since, plan.seed)]
    description = f"A random tenth of the follows was hidden ({plan.folds} of {FOLDS} folds)."
    return description, splits.cross_validation(snapshot, encoder, askable, plan.folds, plan.seed)
