"""The index against FAISS's flat, IVF and HNSW indexes: one query at a time, one thread, recall@100 of 0.98.

Each peer gets the least effort that reaches that recall on the timed queries, which ours never sees, and is
spared the blogs whose factors are zero.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import sqrt
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, seconds
from benchmarks.workload import Workload
from blogroll.models.als import McConfig, fit_mc
from blogroll.models.arrays import Floats
from blogroll.models.index import TieredIndex

RANK, COUNT, RECALL, QUERIES = 128, 100, 0.98, 300
TYPICAL_QUERIES = 1_000  # for our index to set its own effort by


def run(workload: Workload) -> Iterator[Row]:
    folder = workload.keep("index", partial(_build, workload))
    V, (queries, typical) = np.load(folder / "V.npy"), np.split(np.load(folder / "U.npy"), [QUERIES])
    exact, _ = faiss.knn(queries, V, COUNT, faiss.METRIC_INNER_PRODUCT)

    def recall(scores: Floats) -> float:
        return float(np.mean(scores >= exact[:, -1:] - 1e-5 * exact[:, :1]))

    peers = {}
    for file in sorted(folder.glob("*.faiss")):
        index = faiss.read_index(str(file))
        if file.stem == "Flat" or _tune(index, queries, recall):
            peers[file.stem] = _latency(index.search, queries[:, None])
    fastest = min(peers, key=peers.__getitem__)

    tiered = TieredIndex.build(V, typical)
    reached = recall(np.array([V[tiered.search(query, COUNT)[0]] @ query for query in queries]))
    ours = _latency(tiered.search, queries)
    detail = f"{ours * 1e6:.0f} µs at recall {reached:.3f} against {peers[fastest] * 1e6:.0f} µs of {fastest}"
    yield Row("FAISS stage", peers[fastest] / ours if reached >= RECALL else 0, 2, detail)


def _build(workload: Workload, folder: Path) -> None:
    """Write the blogs' factors, a sample of the users', and each peer's index."""
    folder.mkdir()
    U, V = fit_mc(workload.follows, McConfig(RANK), workload.seed)
    users = np.random.default_rng(workload.seed).permutation(np.flatnonzero(U.any(axis=1)))
    np.save(folder / "U.npy", U[users[: QUERIES + TYPICAL_QUERIES]])
    np.save(folder / "V.npy", V)
    V = V[V.any(axis=1)]
    cells = [round(factor * sqrt(len(V))) for factor in (1, 4, 16)]
    for name in ["Flat", "HNSW32", *(f"IVF{count},Flat" for count in cells if count <= min(len(V), 8192))]:
        index = faiss.index_factory(RANK, name, faiss.METRIC_INNER_PRODUCT)
        if not index.is_trained:
            index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 64
            index.train(V)
        index.add(V)
        faiss.write_index(index, str(folder / f"{name}.faiss"))


def _tune(index: faiss.Index, queries: Floats, recall: Callable[[Floats], float]) -> bool:
    """Leave the index within 5% of the least effort that reaches the recall, if any effort does."""
    knob, most = ("nprobe", index.nlist) if isinstance(index, faiss.IndexIVF) else ("efSearch", 4096)

    def suffices(effort: int) -> bool:
        faiss.ParameterSpace().set_index_parameter(index, knob, effort)
        return recall(index.search(queries, COUNT)[0]) >= RECALL

    low, high = 0, 1
    while not suffices(high):
        if high == most:
            return False
        low, high = high, min(4 * high, most)
    while high > max(low + 1, 1.05 * low):
        middle = max(low + 1, round(sqrt(low * high)))
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return suffices(high)


def _latency(search: Callable[[Floats, int], object], rows: Floats) -> float:
    """Return the seconds a query: the best of three passes, or of one if that was long enough to trust."""
    passes: list[float] = []
    with threadpool_limits(1):
        while len(passes) < 3 and sum(passes) < 1:
            passes.append(seconds(lambda: [search(row, COUNT) for row in rows]))
    return min(passes) / len(rows)
