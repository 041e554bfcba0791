"""BIMC against cmfrec and LightFM, all with features: the time to the recall@10 of the faster peer.

A tenth of the follows is hidden, and every setting is chosen on the timed questions. The features are encoded
beforehand, untimed. cmfrec shares MC's objective for follows, so one grid sets the rank, confidence and λ of
both; it then gets its best weight for features, and the fewest iterations that come within 1% of its best.
LightFM runs until it has that recall too, or has taken longer. BIMC gets the fewest sweeps of MC that reach
it, and one step of IMC for each of W and H.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from time import perf_counter
from typing import Self

import numba
import numpy as np
from cmfrec import CMF_implicit
from lightfm import LightFM
from scipy.sparse import coo_matrix, csr_array, csr_matrix, eye_array, hstack

from benchmarks.harness import Row, UnsuitableError, seconds
from benchmarks.workload import Workload
from blogroll.arrays import Floats, Keys
from blogroll.features.fitting import fit_space
from blogroll.features.space import Encoder, Features
from blogroll.models.als import McConfig, fit_mc
from blogroll.models.imc import Factors, ImcConfig
from blogroll.ranking.blogs.projection import imc_factors, with_constant
from blogroll.ranking.catalogue import Catalogue
from blogroll.storage.snapshot_reader import read_snapshot
from blogroll.training.blogs.fitting import fit_residual
from blogroll.training.blogs.site import Site, matrix_of

HIDDEN_SHARE, QUESTIONS, LENGTH = 0.1, 1_000, 10
RANKS, CONFIDENCES, REGULARIZATIONS = (32, 128), (5, 20), (10, 50)
ITERATIONS = (2, 3, 4, 5, 7, 10)  # cmfrec's default is the last
TRIAL_ITERATIONS = 4
FEATURE_WEIGHTS = (0.1, 1, 10)
LIGHTFM_FEATURES = 30
IMC_RANK, IMC_REGULARIZATIONS = 16, (30, 1_000, 30_000)


@dataclass(frozen=True)
class Problem:
    A: csr_array
    users: Features
    blogs: Features
    X: Floats  # the dense form of `users`
    Y: Floats
    asked: Keys
    hidden: csr_array  # a row for each user asked
    seed: int

    @classmethod
    def of(cls, workload: Workload) -> Self:
        with workload.imported.database() as database:
            snapshot = read_snapshot(database, shared_ids=True)
        encoder = Encoder(fit_space(snapshot, workload.seed))
        site = Site.of(snapshot, Catalogue.of(snapshot.blogs, snapshot.posts), encoder)
        X, Y = (
            np.hstack([side.terms.to_scipy() @ site.term_axes, *side.dense.values()], dtype=np.float32)
            for side in (site.users, site.blogs)
        )
        if not (X.any() and Y.any() and len(snapshot.follows)):
            raise UnsuitableError("it needs follows, and features of both users and blogs")
        rng = np.random.default_rng(workload.seed)
        is_hidden = rng.random(len(snapshot.follows)) < HIDDEN_SHARE
        A, hidden = (matrix_of(snapshot.follows.where(part), site.shape) for part in (~is_hidden, is_hidden))
        asked = rng.permutation(np.flatnonzero(np.diff(hidden.indptr)))[:QUESTIONS].astype(np.int32)
        return cls(A, site.users, site.blogs, X, Y, asked, hidden[asked], workload.seed)

    def recall(self, U: Floats, V: Floats) -> float:
        recalls = []
        for rows in np.array_split(np.arange(len(self.asked)), min(20, len(self.asked))):
            scores, hidden = U[self.asked[rows]] @ V.T, self.hidden[rows].toarray()
            scores[self.A[self.asked[rows]].nonzero()] = -np.inf
            best = scores.argpartition(-LENGTH, axis=1)[:, -LENGTH:]
            recalls.append(np.take_along_axis(hidden, best, 1).sum(axis=1) / hidden.sum(axis=1))
        return float(np.concatenate(recalls).mean())


@dataclass(frozen=True)
class Trial:
    name: str
    seconds: float
    recall: float

    def __str__(self) -> str:
        return f"{self.name} {self.seconds:.1f} s to {self.recall:.3f}"


def run(workload: Workload) -> Iterator[Row]:
    problem = Problem.of(workload)
    grid = (McConfig(*each, TRIAL_ITERATIONS) for each in product(RANKS, CONFIDENCES, REGULARIZATIONS))
    config = max(grid, key=lambda each: problem.recall(*fit_mc(problem.A, each, problem.seed)))
    cmfrec = _tuned_cmfrec(problem, config)
    lightfm = max(_lightfm_trials(problem, cmfrec), key=lambda each: each.recall)
    able = [peer for peer in (cmfrec, lightfm) if peer.recall >= cmfrec.recall]
    peer = min(able, key=lambda each: each.seconds)

    imcs = (
        ImcConfig(IMC_RANK, config.confidence, each, alternations=1, steps=1) for each in IMC_REGULARIZATIONS
    )
    imc = max(imcs, key=lambda each: problem.recall(*_fit_bimc(problem, config, each)))
    for sweeps in (*ITERATIONS, 15, 20):
        ours = _trial("BIMC", problem, partial(_fit_bimc, problem, replace(config, sweeps=sweeps), imc))
        if ours.recall >= peer.recall:
            break
    ratio = peer.seconds / ours.seconds if ours.recall >= peer.recall else 0
    yield Row("BIMC", ratio, 4, f"at rank {config.rank}: {ours}, {cmfrec}, {lightfm}")


def _trial(name: str, problem: Problem, fit: Callable[[], Factors]) -> Trial:
    start = perf_counter()
    factors = fit()
    return Trial(name, perf_counter() - start, problem.recall(*factors))


def _fit_bimc(problem: Problem, config: McConfig, imc: ImcConfig) -> Factors:
    U, V = fit_mc(problem.A, config, problem.seed)
    W, H = fit_residual(problem.A, (problem.X, problem.Y), (U, V), imc)
    return np.hstack([U, imc_factors(problem.X, W)]), np.hstack([V, imc_factors(problem.Y, H)])


def _tuned_cmfrec(problem: Problem, config: McConfig) -> Trial:
    follows = coo_matrix(problem.A)

    def fit(weight: float, iterations: int) -> Factors:
        model = CMF_implicit(
            k=config.rank,
            alpha=config.confidence - 1,
            lambda_=config.regularization,
            w_user=weight,
            w_item=weight,
            niter=iterations,
            precompute_for_predictions=False,
            random_state=problem.seed,
            nthreads=numba.config.NUMBA_NUM_THREADS,
        ).fit(follows, problem.X, problem.Y)
        return model.A_, model.B_

    @cache
    def trial(weight: float, iterations: int) -> Trial:
        return _trial("cmfrec", problem, partial(fit, weight, iterations))

    weight = max(FEATURE_WEIGHTS, key=lambda each: trial(each, TRIAL_ITERATIONS).recall)
    goal = 0.99 * trial(weight, ITERATIONS[-1]).recall
    return next(trial(weight, count) for count in ITERATIONS if trial(weight, count).recall >= goal)


def _lightfm_trials(problem: Problem, rival: Trial) -> Iterator[Trial]:
    """Train with the WARP loss, an epoch at a time, until the rival's recall or its time is passed."""
    follows, threads = coo_matrix(problem.A), numba.config.NUMBA_NUM_THREADS
    users, blogs = _lightfm_features(problem.users), _lightfm_features(problem.blogs)
    for rank in RANKS:
        model, recall = LightFM(rank, loss="warp", random_state=problem.seed), 0.0
        epochs: list[float] = []
        while sum(epochs) < rival.seconds and recall < rival.recall:
            epochs.append(seconds(partial(model.fit_partial, follows, users, blogs, num_threads=threads)))
            _, U = model.get_user_representations(users)
            biases, V = model.get_item_representations(blogs)
            recall = problem.recall(with_constant(U), np.column_stack([V, biases]))
        yield Trial("LightFM", sum(epochs), recall)
        if epochs[0] > rival.seconds:  # an epoch at a higher rank takes longer still
            return


def _lightfm_features(features: Features) -> csr_matrix:
    """Return each row's identity and its heaviest features, since an update takes time for each."""
    dense = [csr_array(block.astype(np.float32)) for block in features.dense.values()]
    rows = hstack([features.terms.to_scipy(), *dense], format="csr")
    for weights in np.split(rows.data, rows.indptr[1:-1]):
        weights[np.argsort(abs(weights))[:-LIGHTFM_FEATURES]] = 0
    rows.eliminate_zeros()
    return csr_matrix(hstack([eye_array(rows.shape[0]), rows[:, np.unique(rows.indices)]]), dtype=np.float32)
