"""PITF against the paper's training, compiled: one thread of SGD, one uniform negative a step.

Both sides run on one thread, to the best F1@5 that the peer reaches in 100 epochs at the usual settings.
"""

from collections.abc import Iterator
from time import perf_counter

import duckdb
import faiss
import numpy as np
from numba import njit

from benchmarks.harness import Row, UnsuitableError, seconds
from benchmarks.workload import Workload
from blogroll.models.arrays import Floats, Keys
from blogroll.models.bpr import Stream, Taggings, draw
from blogroll.models.pitf import PitfConfig, fit_pitf
from blogroll.models.simd import dot

RANK, LENGTH, MOST_TAGGINGS, QUESTIONS = 64, 5, 200_000, 2_000
RATE, REGULARIZATION, DEVIATION = np.float32(0.05), np.float32(5e-5), np.float32(0.01)
ROUNDS, EPOCHS_A_ROUND = 10, 10

Tagging = tuple[int, int, list[int]]


def run(workload: Workload) -> Iterator[Row]:
    rng = np.random.default_rng(workload.seed)
    rows, shape = _read(workload)
    latest = list({user: row for row, (user, _, _) in enumerate(rows)}.values())
    held = set(rng.permutation(latest)[:QUESTIONS].tolist())
    questions = [rows[row] for row in held]
    users, posts, tags = zip(*(tagging for row, tagging in enumerate(rows) if row not in held), strict=True)
    starts = np.cumsum([0, *map(len, tags)])
    taggings = Taggings(
        np.array(users, np.int32), np.array(posts, np.int32), starts, np.concatenate(tags, dtype=np.int32)
    )

    U, V, T = (
        DEVIATION * rng.standard_normal((count, width), np.float32)
        for count, width in zip(shape, (RANK, RANK, 2 * RANK), strict=True)
    )
    owners = np.arange(len(users), dtype=np.int32).repeat(np.diff(starts))
    stream = np.array([workload.seed], np.uint64)
    _plain_sgd(taggings, owners, U, V, T, 0, stream)  # compiles it
    spent = theirs = goal = 0.0
    for _ in range(ROUNDS):
        spent += seconds(lambda: _plain_sgd(taggings, owners, U, V, T, EPOCHS_A_ROUND * len(owners), stream))
        if (reached := _f1(U, V, T, questions)) > goal:
            theirs, goal = spent, reached

    fit_pitf(taggings, shape, PitfConfig(RANK, epochs=1), workload.seed)
    for epochs in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48):
        start = perf_counter()
        model = fit_pitf(taggings, shape, PitfConfig(RANK, epochs), workload.seed)
        ours = perf_counter() - start
        if (reached := _f1(model.users, model.posts, model.tags, questions)) >= goal:
            break
    detail = f"{ours:.2f} s to F1 {reached:.3f} against {theirs:.2f} s to {goal:.3f}"
    yield Row("PITF", theirs / ours if reached >= goal else 0, 4, detail)


def _read(workload: Workload) -> tuple[list[Tagging], tuple[int, int, int]]:
    """Return the latest taggings, oldest first."""
    # Posts' own tags are no stand-in: every held-out post would be one that PITF has no factors for.
    if not (file := workload.folder / "taggings.parquet").exists():
        raise UnsuitableError("it needs a --folder with taggings.parquet")
    query = 'SELECT "user", post, tags FROM read_parquet(?) WHERE len(tags) > 0'
    found = duckdb.execute(f'{query} ORDER BY time DESC, hash("user", post)', [str(file)])
    users: dict[str, int] = {}
    posts: dict[str, int] = {}
    tags: dict[str, int] = {}
    rows = [
        (
            users.setdefault(user, len(users)),
            posts.setdefault(post, len(posts)),
            [tags.setdefault(tag, len(tags)) for tag in dict.fromkeys(names)],
        )
        for user, post, names in reversed(found.fetchmany(MOST_TAGGINGS))
    ]
    return rows, (len(users), len(posts), len(tags))


def _f1(U: Floats, V: Floats, T: Floats, questions: list[Tagging]) -> float:
    users, posts, truths = map(list, zip(*questions, strict=True))
    _, lists = faiss.knn(np.hstack([U[users], V[posts]]), T, LENGTH, faiss.METRIC_INNER_PRODUCT)
    hits = np.array([np.isin(truth, found).sum() for truth, found in zip(truths, lists, strict=True)])
    precision, recall = hits.mean() / LENGTH, (hits / [len(truth) for truth in truths]).mean()
    return float(2 * precision * recall / (precision + recall or 1))


@njit(fastmath=True, error_model="numpy")
def _plain_sgd(
    taggings: Taggings, owners: Keys, U: Floats, V: Floats, T: Floats, steps: int, stream: Stream
) -> None:
    users, posts, starts, tags = taggings
    for _ in range(steps):
        entry, negative = draw(stream, len(tags)), draw(stream, len(T))
        s = owners[entry]
        clash = False
        for other in range(starts[s], starts[s + 1]):
            clash |= tags[other] == negative
        if clash:
            continue
        u, i, right, wrong = U[users[s]], V[posts[s]], T[tags[entry]], T[negative]
        margin = dot(u, right[:RANK]) - dot(u, wrong[:RANK]) + dot(i, right[RANK:]) - dot(i, wrong[RANK:])
        error = np.float32(1) / (np.float32(1) + np.exp(margin))
        _update(u, right[:RANK], wrong[:RANK], error)
        _update(i, right[RANK:], wrong[RANK:], error)


@njit(fastmath=True, inline="always")
def _update(x: Floats, right: Floats, wrong: Floats, error: np.float32) -> None:
    for k in range(len(x)):
        was = x[k]
        x[k] += RATE * (error * (right[k] - wrong[k]) - REGULARIZATION * was)
        right[k] += RATE * (error * was - REGULARIZATION * right[k])
        wrong[k] -= RATE * (error * was + REGULARIZATION * wrong[k])
