"""The commands, each once, from start to exit. `evaluate` is slow, and so a benchmark of its own."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.growth.comparison import WHOLE_SITE, Timing, compare
from benchmarks.harness import Row
from benchmarks.sample import Sample
from benchmarks.sites import trained_copy
from benchmarks.workload import Workload
from tests.republishing import republish


def run(workload: Workload) -> Iterator[Row]:
    return compare(workload, _measure)


def _measure(workload: Workload) -> Iterator[Timing]:
    yield Timing("import", workload.importing.seconds, WHOLE_SITE)
    yield Timing("train", workload.training.seconds, WHOLE_SITE)
    sample = Sample.of(workload.trained)
    with trained_copy(workload) as site:
        users, more = site.home / "users.txt", site.home / "more"
        users.write_text("".join(f"{user}\n" for user in sample.users))
        more.mkdir()
        rows = "".join(
            f"{user},{blog}\n" for user, blog in zip(sample.users, sample.blogs[::-1], strict=False)
        )
        (more / "follows.csv").write_text(f"user,blog\n{rows}")

        yield Timing("export", site.run("export", site.home / "all").seconds, WHOLE_SITE)
        with site.serving() as server:
            # It checks every byte of the model, which by now may have to come from disk.
            yield Timing("serve, until ready", server.seconds_to_start, WHOLE_SITE)
        jobs: dict[str, list[str | Path]] = {
            "export --user": ["export", site.home / "one", "--user", sample.users[0]],
            "recommend": ["recommend", "--users", users, "--unseen-days", "7"],
            "import of a few rows": ["import", more],
            "models activate": ["models", "activate", republish(site.settings())],
            "models rollback": ["models", "rollback"],
            "experiments start": ["experiments", "start", "--variant", "own"],
        }
        for plain in (
            "experiments show",
            "experiments stop",
            "models list",
            "models unpin",
            "models prune",
            "migrate",
            "--help",
        ):
            jobs[plain] = [*plain.split()]
        for what, arguments in jobs.items():
            yield Timing(what, site.run(*arguments).seconds)
