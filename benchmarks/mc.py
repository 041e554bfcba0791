"""MC against implicit's ALS: the time to the loss that implicit reaches in its default 15 iterations.

Both minimise the same objective on the same number of threads, and both times include all set-up.
"""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

from benchmarks.harness import Row
from benchmarks.peer import fit_implicit
from benchmarks.workload import PEER, Workload
from blogroll.models.als import McConfig, fit_mc, mc_loss

MOST_SWEEPS = 30


def run(workload: Workload) -> Iterator[Row]:
    A = workload.follows
    fit_mc(A[:100], McConfig(), workload.seed)  # loads the compiled kernels
    sweeps = 2  # the search at the higher rank starts where the last one ended, which can only cost us
    for rank in (64, PEER.rank):
        config = replace(PEER, rank=rank)
        peer, theirs = workload.peer_fit if config == PEER else fit_implicit(A, config, workload.seed)
        goal = mc_loss(A, peer.user_factors, peer.item_factors, config)
        while sweeps <= MOST_SWEEPS:
            start = perf_counter()
            U, V = fit_mc(A, replace(config, sweeps=sweeps), workload.seed)
            ours = perf_counter() - start
            if mc_loss(A, U, V, config) <= goal:
                detail = f"{ours:.1f} s ({sweeps} sweeps) against implicit's {theirs:.1f} s"
                yield Row(f"MC, rank {rank}", theirs / ours, 4, detail)
                break
            sweeps += 1
        else:
            yield Row(f"MC, rank {rank}", 0, 4, f"never reached implicit's loss in {MOST_SWEEPS} sweeps")
