"""One evaluation, from the database to its results. No model is published."""

from blogroll.errors import InvalidError
from blogroll.evaluation.blogs import methods as blog_methods
from blogroll.evaluation.blogs.baseline import CAUTION, read_lists
from blogroll.evaluation.blogs.experiments import compare_blogs
from blogroll.evaluation.method import wanted
from blogroll.evaluation.plan import Plan
from blogroll.evaluation.results import Results
from blogroll.evaluation.tags import methods as tag_methods
from blogroll.evaluation.tags.experiments import compare_tags
from blogroll.settings import Settings
from blogroll.storage.database import Database
from blogroll.storage.snapshot_reader import read_snapshot
from blogroll.training.memory import releasing_memory
from blogroll.training.pipeline import count_records, fit_encoder, threads_for
from blogroll.training.report import Progress


def evaluate(database: Database, settings: Settings, plan: Plan, progress: Progress) -> Results:
    names = ["blogs", "tags", *(method.name for method in blog_methods.METHODS)]
    names += [method.name for method in tag_methods.METHODS]
    if unknown := plan.methods.difference(names):
        raise InvalidError(
            f"No method is called {', '.join(sorted(unknown))}. Choose from {', '.join(names)}."
        )
    for_blogs = wanted(blog_methods.METHODS, "blogs", plan)
    for_tags = wanted(tag_methods.METHODS, "tags", plan)
    lists = read_lists(plan.baseline, database) if plan.baseline else None
    progress = releasing_memory(progress)

    progress("Reading the database")
    snapshot = read_snapshot(database, settings.shared_ids)
    encoder, notes = fit_encoder(snapshot, database, settings, plan.seed, progress)
    if lists and plan.since is None:
        notes.append(CAUTION)
    skipped: dict[str, str] = {}
    blogs = tags = None
    with threads_for(snapshot):
        if for_blogs or lists:
            blogs = compare_blogs(snapshot, encoder, for_blogs, lists, plan, skipped, progress)
        if for_tags:
            tags = compare_tags(snapshot, encoder, for_tags, plan, skipped, progress)
    if not blogs and not tags:
        reasons = "; ".join(f"{what}: {why}" for what, why in skipped.items())
        raise InvalidError(f"There is nothing to evaluate ({reasons}). `blogroll import DIR` loads data.")
    return Results(count_records(snapshot), plan.seed, blogs, tags, skipped, notes)
