"""What every benchmark is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter

import duckdb
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array

from benchmarks.generator import Site, follow_matrix, generate, write_folder
from benchmarks.peer import fit_implicit
from benchmarks.product import Cost, Installation


@dataclass(frozen=True)
class Row:
    what: str
    ratio: float
    target: float
    detail: str  # the two measurements behind the ratio
    at_most: bool = False  # the target is a ceiling, not a floor

    @property
    def met(self) -> bool:
        return self.ratio <= self.target if self.at_most else self.ratio >= self.target

    def __str__(self) -> str:
        bound = f"at {'most' if self.at_most else 'least'} {self.target:g}x"
        return (
            f"{'ok' if self.met else 'SHORT':5}  {self.what:28} {self.ratio:6.2f}x  {bound:13}  {self.detail}"
        )


@dataclass(frozen=True)
class Workload:
    """The generated site, or an import folder. Each form of it is made when first asked for."""

    given: Path | None
    scale: float
    seed: int
    scratch: Path  # removed after the run

    @cached_property
    def folder(self) -> Path:
        if self.given:
            return self.given
        write_folder(self._site, self.scratch / "site", self.seed)
        return self.scratch / "site"

    @cached_property
    def follows(self) -> csr_array:
        if not self.given:
            return self._site.follows
        files = sorted(self.given.glob("follows.*"))
        if not files:
            raise SystemExit(f"{self.given} has no follows table")
        edges = duckdb.execute(
            'SELECT dense_rank() OVER (ORDER BY "user") - 1 AS u, dense_rank() OVER (ORDER BY blog) - 1 AS b'
            " FROM query_table(?)",
            [str(files[0])],
        ).fetchnumpy()
        users, blogs = (edges[column].astype("int64") for column in "ub")
        return follow_matrix(users, blogs, (users.max() + 1, blogs.max() + 1))

    @cached_property
    def trained(self) -> tuple[Installation, Cost]:
        """The product with the site imported and trained, and what the training took."""
        site = Installation(self.scratch / "home")
        site.run("import", self.folder)
        return site, site.run("train")

    @cached_property
    def peer(self) -> tuple[AlternatingLeastSquares, float]:
        """implicit on its defaults at rank 128, and the seconds that it took."""
        return fit_implicit(self.follows, self.seed, factors=128)

    @cached_property
    def _site(self) -> Site:
        return generate(self.scale, self.seed)


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start
