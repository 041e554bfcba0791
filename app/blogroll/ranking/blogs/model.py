"""Everything that training learns about blogs."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from blogroll.arrays import Floats, Keys
from blogroll.models.als import McConfig
from blogroll.models.index import TieredIndex
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.graph import Graph
from blogroll.ranking.blogs.projection import Embedder, FactorMap
from blogroll.ranking.blogs.scoring import Scorer
from blogroll.ranking.blogs.table import Shelf


@dataclass(frozen=True)
class UserTable:
    """One row a user, by key."""

    U: NDArray[np.float16]  # MC factors, for other tools to read; a request folds in the present follows
    embedding: NDArray[np.float16]
    terms: Sparse
    postings: Sparse  # terms × users with follows, heaviest first
    hints: Sparse  # terms × the blogs that users with the term are likeliest to follow


@dataclass(frozen=True)
class BlogModel:
    mc: McConfig
    gram: Floats  # the diagonal of VᵀV
    patience: float  # the number of follows that weigh as much as what a user's features predict
    W: Floats
    H: Floats
    user_embedder: Embedder
    blog_embedder: Embedder
    user_map: FactorMap
    blog_map: FactorMap
    users: UserTable
    blogs: Shelf
    index: TieredIndex  # of [v, Hᵀy]
    graph: Graph
    popular: Keys  # most followed first
    young: Keys  # blogs that began lately and have no followers yet
    audience: TieredIndex | None  # of users' [u, Wᵀx]; a model that only teaches the rankers needs none
    scorers: dict[str, Scorer] = field(default_factory=dict)  # by case; without one, the fixed blend ranks
