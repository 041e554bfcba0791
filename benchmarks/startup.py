"""`blogroll serve` until it is ready, and what a second worker adds, against the same on the demo's model."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, ceiling
from benchmarks.product import Installation
from benchmarks.workload import Workload

STARTS = 3


def run(workload: Workload) -> Iterator[Row]:
    site, demo = workload.trained, workload.demo.trained
    ours, base = (min(_seconds_to_start(each) for _ in range(STARTS)) for each in (site, demo))
    yield ceiling("start-up", ours, base, 2)

    size = sum(file.stat().st_size for file in (site.home / "model_store").rglob("*")) / 2**20
    added = _private_megabytes(site) - _private_megabytes(demo)
    detail = f"{added:.0f} MB over its base, against a model of {size:.0f} MB"
    yield Row("second worker", added / size, 0.15, detail, at_most=True)


def _seconds_to_start(site: Installation) -> float:
    with site.serving() as server:
        return server.seconds_to_start


def _private_megabytes(site: Installation) -> float:
    """Return the memory that the larger of two workers shares with no other process."""
    with site.serving(workers=2) as server:
        time.sleep(1)
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        usages = [Path(f"/proc/{child}/smaps_rollup").read_text() for child in children]
    return max(sum(map(int, re.findall(r"Private_\w+: +(\d+)", usage))) for usage in usages) / 1024
