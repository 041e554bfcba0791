"""Print one line a row with its ratio to a peer, and fail if any row misses its target."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.generator import generate, write_folder
from benchmarks.harness import UnsuitableError
from benchmarks.workload import Workload

# Each is a module of this package with `run(workload) -> Iterator[Row]`.
NAMES = ["mc", "index", "writes", "training", "requests", "throughput", "startup", "growth"]
ON_REQUEST = [
    "bimc",
    "pitf",
    "evaluate",
    "growth.commands",
    "growth.routes",
]  # slow at full scale, in need of real data, or parts of another


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(NAMES)} (the default is all those); {', '.join(ON_REQUEST)}",
    )
    parser.add_argument("--folder", type=Path, help="an import folder to use instead of the generated site")
    parser.add_argument("--scale", type=float, default=1.0, help="of the generated site; 1 is 1M accounts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep sites and models here, for later runs to reuse"
    )
    parser.add_argument(
        "--postgres", action="store_true", help="start Postgres and Redis for requests, writes and growth"
    )
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the generated site, for import")
    options = parser.parse_args()
    if unknown := set(options.names) - {*NAMES, *ON_REQUEST}:
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if options.write:
        write_folder(generate(options.scale, options.seed), options.write, options.seed)
        return 0

    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="blogroll-benchmarks-", dir=options.keep) as temporary:
        scratch = Path(temporary).resolve()
        given, kept = options.folder and options.folder.resolve(), (options.keep or scratch).resolve()
        workload = Workload(given, options.scale, options.seed, options.postgres, kept, scratch / "scratch")
        met = [_report(name, workload) for name in options.names or NAMES]
    return int(not all(met))


def _report(name: str, workload: Workload) -> bool:
    """Print a benchmark's rows, and return whether all met their targets."""
    start, met = perf_counter(), True
    try:
        for row in import_module(f"benchmarks.{name}").run(workload):
            print(row, flush=True)
            met &= row.met
    except UnsuitableError as reason:
        print(f"skip   {name}: {reason}", flush=True)
    else:
        print(f"({name} took {perf_counter() - start:.0f} s)", file=sys.stderr)
    return met


if __name__ == "__main__":
    sys.exit(main())
