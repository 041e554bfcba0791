"""The index against FAISS's flat, IVF and HNSW indexes: one query at a time, one thread, recall@100 of 0.98.

Each peer gets the least effort that reaches that recall on the timed queries, which ours never sees, and is
spared the blogs whose factors are zero.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import sqrt

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, Workload, seconds
from blogroll.models.als import McConfig, fit_mc
from blogroll.models.arrays import Floats
from blogroll.models.index import TieredIndex

RANK, COUNT, RECALL, QUERIES = 128, 100, 0.98, 300


def run(workload: Workload) -> Iterator[Row]:
    U, V = fit_mc(workload.follows, McConfig(RANK), workload.seed)
    users = np.random.default_rng(workload.seed).permutation(np.flatnonzero(U.any(axis=1)))
    queries, typical = U[users[:QUERIES]], U[users[QUERIES : QUERIES + 1000]]
    exact, _ = faiss.knn(queries, V, COUNT, faiss.METRIC_INNER_PRODUCT)

    def recall(scores: Floats) -> float:
        return float(np.mean(scores >= exact[:, -1:] - 1e-5 * exact[:, :1]))

    def latency(search: Callable[[Floats, int], object], rows: Floats) -> float:
        with threadpool_limits(1):
            return min(seconds(lambda: [search(row, COUNT) for row in rows]) for _ in range(3)) / len(rows)

    peers = {}
    for name, index, knob, most in _peers(V[V.any(axis=1)]):
        if knob and not _tune(partial(_recall_at, index, knob, queries, recall), most):
            continue
        peers[name] = latency(index.search, queries[:, None])
    fastest = min(peers, key=peers.__getitem__)

    tiered = TieredIndex.build(V, typical)
    reached = recall(np.array([tiered.search(query, COUNT)[1] for query in queries]))
    ours = latency(tiered.search, queries)
    detail = f"{ours * 1e6:.0f} µs at recall {reached:.3f} against {peers[fastest] * 1e6:.0f} µs of {fastest}"
    yield Row("FAISS stage", peers[fastest] / ours if reached >= RECALL else 0, 2, detail)


def _peers(V: Floats) -> Iterator[tuple[str, faiss.Index, str, int]]:
    """Yield each index with the parameter that sets its effort, and the most that is worth trying."""
    cells = [round(factor * sqrt(len(V))) for factor in (1, 4, 16)]
    kinds = [("Flat", "", 0), ("HNSW32", "efSearch", 4096)]
    for name, knob, most in kinds + [
        (f"IVF{count},Flat", "nprobe", count) for count in cells if count <= 8192
    ]:
        index = faiss.index_factory(V.shape[1], name, faiss.METRIC_INNER_PRODUCT)
        if knob == "nprobe":
            index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 64
            index.train(V)
        index.add(V)
        yield name, index, knob, most


def _recall_at(
    index: faiss.Index, knob: str, queries: Floats, recall: Callable[[Floats], float], effort: int
) -> float:
    faiss.ParameterSpace().set_index_parameter(index, knob, effort)
    return recall(index.search(queries, COUNT)[0])


def _tune(recall_at: Callable[[int], float], most: int) -> bool:
    """Leave the index within 5% of the least effort that reaches the recall, if any effort does."""
    if recall_at(most) < RECALL:
        return False
    low, high = 1, most
    while high > max(low + 1, 1.05 * low):
        middle = max(low + 1, round(sqrt(low * high)))
        low, high = (low, middle) if recall_at(middle) >= RECALL else (middle, high)
    recall_at(high)
    return True
