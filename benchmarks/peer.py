"""implicit, as a site would run it: one ALS fit, and `recommend` behind FastAPI."""

import os
from pathlib import Path
from time import perf_counter

import numba
from fastapi import FastAPI
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array, csr_matrix, load_npz, save_npz
from threadpoolctl import threadpool_limits

from blogroll.models.als import McConfig

FOLDER = "PEER_FOLDER"


def fit_implicit(A: csr_array, config: McConfig, seed: int) -> tuple[AlternatingLeastSquares, float]:
    """Return the model and the seconds taken. The objective is ours, and the effort its default."""
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = AlternatingLeastSquares(
            factors=config.rank,
            regularization=config.regularization,
            alpha=config.confidence,
            num_threads=numba.config.NUMBA_NUM_THREADS,
            random_state=seed,
        )
        start = perf_counter()
        model.fit(csr_matrix(A), show_progress=False)
        return model, perf_counter() - start


def save(model: AlternatingLeastSquares, A: csr_array, folder: Path) -> None:
    folder.mkdir()
    model.save(folder / "implicit.npz")
    save_npz(folder / "follows.npz", csr_matrix(A), compressed=False)


def app() -> FastAPI:
    """Serves what `save` wrote to the folder in the environment, on one thread like our workers."""
    threadpool_limits(1)
    folder = Path(os.environ[FOLDER])
    model, follows = AlternatingLeastSquares.load(folder / "implicit.npz"), load_npz(folder / "follows.npz")
    model.num_threads = 1
    service = FastAPI()

    @service.get("/recommend/blogs/{user}")
    async def recommend(user: int) -> list[int]:
        return model.recommend(user, follows[user], N=10)[0].tolist()

    return service
