"""What one evaluation is asked to do."""

from dataclasses import dataclass
from pathlib import Path

FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class Plan:
    methods: frozenset[str] = frozenset()  # names, "blogs" or "tags"; none means all
    temporal: bool = False
    since: float | None = None  # where the temporal split falls, if not at the last fifth of follows
    folds: int = 1  # how many of the FOLDS to run
    questions: int = 1_000  # the most for each case in each fold
    baseline: Path | None = None
    seed: int = 0
