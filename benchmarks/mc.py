"""MC against implicit's ALS: the time to the loss that implicit reaches in its default 15 iterations.

Both minimise the same objective on the same number of threads, and both times include all set-up.
"""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

import numba
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, Workload
from blogroll.models.als import McConfig, fit_mc, mc_loss

MOST_SWEEPS = 30


def run(workload: Workload) -> Iterator[Row]:
    A = workload.follows
    fit_mc(A[:100], McConfig(), workload.seed)  # loads the compiled kernels
    for rank in (64, 128):
        config = McConfig(rank)
        theirs, goal = _fit_implicit(A, config, workload.seed)
        for sweeps in range(2, MOST_SWEEPS + 1):
            start = perf_counter()
            U, V = fit_mc(A, replace(config, sweeps=sweeps), workload.seed)
            ours = perf_counter() - start
            if mc_loss(A, U, V, config) <= goal:
                detail = f"{ours:.1f} s ({sweeps} sweeps) against implicit's {theirs:.1f} s"
                yield Row(f"MC, rank {rank}", theirs / ours, 4, detail)
                break
        else:
            yield Row(f"MC, rank {rank}", 0, 4, f"never reached implicit's loss in {MOST_SWEEPS} sweeps")


def _fit_implicit(A: csr_array, config: McConfig, seed: int) -> tuple[float, float]:
    """Return the seconds taken and the loss reached."""
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = AlternatingLeastSquares(
            config.rank,
            config.regularization,
            config.confidence,
            num_threads=numba.config.NUMBA_NUM_THREADS,
            random_state=seed,
        )
        start = perf_counter()
        model.fit(csr_matrix(A), show_progress=False)
        elapsed = perf_counter() - start
    return elapsed, mc_loss(A, model.user_factors, model.item_factors, config)
