"""Print one line a row with its ratio to a peer, and fail if any row misses its target."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generator import generate, write_folder
from benchmarks.harness import Workload

# Each is a module of this package with `run(workload) -> Iterator[Row]`.
NAMES = ["mc", "pitf", "index", "writes", "training", "requests", "throughput", "startup"]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--folder", type=Path, help="an import folder to use instead of the generated site")
    parser.add_argument("--scale", type=float, default=1.0, help="of the generated site; 1 is 1M accounts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the generated site, for import")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if options.write:
        write_folder(generate(options.scale, options.seed), options.write, options.seed)
        return 0

    short = False
    with TemporaryDirectory(prefix="blogroll-benchmarks-") as scratch:
        workload = Workload(options.folder, options.scale, options.seed, Path(scratch))
        for name in options.names or NAMES:
            for row in import_module(f"benchmarks.{name}").run(workload):
                print(row, flush=True)
                short |= not row.met
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
