"""What every benchmark is given: one site, in each form that some benchmark needs."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self
from zlib import crc32

import duckdb
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array

from benchmarks import peer
from benchmarks.generator import Site, follow_matrix, generate, write_folder
from benchmarks.harness import UnsuitableError
from benchmarks.product import Cost, Installation
from blogroll.demo import community
from blogroll.models.als import McConfig

PEER = McConfig(rank=128)


@dataclass(frozen=True)
class Workload:
    """The generated site, or an import folder.

    Each form of it is made when first asked for, unless an earlier run kept it. A timing (`importing`,
    `training`, `peer_fit`) is always made in this run, once, and leaves its result for the rest to use.
    """

    given: Path | None
    scale: float
    seed: int
    on_postgres: bool  # with Redis, for the sites that `benchmarks.sites` makes
    kept_root: Path
    scratch_root: Path  # on the same file system, and removed after the run

    @cached_property
    def scratch(self) -> Path:
        return self._own_folder(self.scratch_root)

    @cached_property
    def tenth(self) -> Self:
        if self.given:
            raise UnsuitableError("only the generated site has a tenth")
        return replace(self, scale=self.scale / 10)

    @cached_property
    def demo(self) -> Self:
        folder = self.scratch / "demo"
        community.write(community.generate(self.seed), folder)
        return replace(self, given=folder, kept_root=self.scratch)

    @cached_property
    def folder(self) -> Path:
        return self.given or self.keep("site", lambda folder: write_folder(self._site, folder, self.seed))

    @cached_property
    def follows(self) -> csr_array:
        if not self.given:
            return self._site.follows
        edges = duckdb.execute(
            'SELECT dense_rank() OVER (ORDER BY "user") - 1 AS u, dense_rank() OVER (ORDER BY blog) - 1 AS b'
            " FROM query_table(?)",
            [str(self.follows_file)],
        ).fetchnumpy()
        users, blogs = (edges[column].astype("int64") for column in "ub")
        return follow_matrix(users, blogs, (users.max() + 1, blogs.max() + 1))

    @property
    def follows_file(self) -> Path:
        if file := min(self.folder.glob("follows.*"), default=None):
            return file
        raise UnsuitableError(f"{self.folder} has no follows table")

    @cached_property
    def importing(self) -> Cost:
        """A kept home is not replaced, since its model belongs to its database."""
        home = self.scratch / "imported"
        cost = Installation(home).run("import", self.folder)
        self.keep("home", home.rename)
        shutil.rmtree(home, ignore_errors=True)
        return cost

    @property
    def imported(self) -> Installation:
        if not (self._kept / "home").exists():
            _ = self.importing
        return Installation(self._kept / "home")

    @cached_property
    def training(self) -> Cost:
        return self.imported.train_afresh()

    @property
    def trained(self) -> Installation:
        if not self.imported.active_model():
            _ = self.training
        return self.imported

    @cached_property
    def peer_fit(self) -> tuple[AlternatingLeastSquares, float]:
        """implicit at rank 128, and the seconds that it took."""
        model, seconds = peer.fit_implicit(self.follows, PEER, self.seed)
        self.keep("implicit", partial(peer.save, model, self.follows))
        return model, seconds

    @property
    def peer_folder(self) -> Path:
        if not (self._kept / "implicit").exists():
            _ = self.peer_fit
        return self._kept / "implicit"

    def keep(self, name: str, make: Callable[[Path], object]) -> Path:
        """Return the kept folder of this name, which `make` creates if need be: whole, or not at all."""
        if not (self._kept / name).exists():
            make(self.scratch / name)
            (self.scratch / name).rename(self._kept / name)
        return self._kept / name

    @cached_property
    def _kept(self) -> Path:
        return self._own_folder(self.kept_root)

    def _own_folder(self, root: Path) -> Path:
        source = (
            f"{self.given.name}-{crc32(bytes(self.given)):08x}" if self.given else f"scale-{self.scale:g}"
        )
        folder = root / f"{source}-seed-{self.seed}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @cached_property
    def _site(self) -> Site:
        return generate(self.scale, self.seed)
