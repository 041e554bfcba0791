"""Fitting BIMC, the maps and the graph on a site, with settings already chosen."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Keys, Mask, descending
from blogroll.models.als import McConfig, fit_mc, gram_diagonal
from blogroll.models.cluster import LOCAL, Cluster
from blogroll.models.imc import Factors, ImcConfig, fit_imc
from blogroll.models.index import TieredIndex
from blogroll.models.walks import Sparse, nearest_rows
from blogroll.ranking.blogs.arrivals import find_proxies
from blogroll.ranking.blogs.graph import Graph
from blogroll.ranking.blogs.model import BlogModel, UserTable
from blogroll.ranking.blogs.projection import imc_factors, with_constant
from blogroll.ranking.blogs.table import POSTINGS, BlogTable, Shelf
from blogroll.training.blogs.sides import Side, SideRecipe
from blogroll.training.blogs.site import Site, thinned

MOST_IMC_USERS = 30_000
MOST_PROXIED = 5_000  # the latest blogs without followers
YOUNG_SECONDS = 30 * 86_400
HINTS = 30  # blogs a term
_HINT_BUDGET = 4_000
_INDEX_QUERIES = 600


@dataclass(frozen=True)
class Recipe:
    """Every setting that training chooses for itself."""

    mc: McConfig
    users: SideRecipe
    blogs: SideRecipe
    imc_rank: int = 16
    imc_regularization: float = 1_000.0
    patience: float = 2.0


def fit_model(site: Site, recipe: Recipe, seed: int, *, with_audience: bool = False) -> BlogModel:
    """Fit everything but the rankers."""
    A = site.follows()
    U, V = fit_mc(A, recipe.mc, seed, cluster=site.cluster)
    gram = gram_diagonal(V)
    users, blogs = Side.both(site, A, seed)
    user_embedder = users.fit_embedder(recipe.users.weights)
    blog_embedder = blogs.fit_embedder(recipe.blogs.weights)
    X, Y = users.embed(user_embedder), blogs.embed(blog_embedder)
    user_map, blog_map = users.fit_map(X, U, recipe.users), blogs.fit_map(Y, V, recipe.blogs)
    imc = ImcConfig(recipe.imc_rank, recipe.mc.confidence, recipe.imc_regularization)
    W, H = fit_residual(A, (X, Y), (U, V), imc, site.cluster)

    asked = thinned(np.flatnonzero(users.degrees), _INDEX_QUERIES)
    tastes = np.hstack([U[asked], imc_factors(X[asked], W)])
    audience = None
    if with_audience:
        shown = thinned(np.flatnonzero(blogs.degrees), _INDEX_QUERIES)
        idle = np.flatnonzero(users.degrees == 0).astype(np.int32)
        U[idle] = user_map.apply(site.users.terms.take(idle), X[idle])[0]
        queries = np.hstack([V[shown], imc_factors(Y[shown], H)])
        audience = TieredIndex.build(np.hstack([U, imc_factors(X, W)]), queries)
    halves = U.astype(np.float16), X.astype(np.float16)
    del U, X

    mapped, appeal = blog_map.apply(site.blogs.terms, Y)
    np.copyto(V, mapped, where=blogs.degrees[:, None] == 0)
    keys, no_proxies = np.arange(len(V), dtype=np.int32), Sparse.of(csr_array((len(V), 1)))
    table = BlogTable(
        keys, V, mapped, imc_factors(Y, H), Y, site.blogs.terms, no_proxies, appeal, site.fingerprints
    )
    # Before the graph is there, the index's copy of the vectors does not add to the peak of memory.
    index = TieredIndex.build(table.vectors(), tastes)
    graph = Graph.of(A, users.counts, site.catalogue)
    waiting = (blogs.degrees == 0) & site.catalogue.suggestible
    waiting[np.flatnonzero(waiting)[:-MOST_PROXIED]] = False
    return BlogModel(
        mc=recipe.mc,
        gram=gram,
        patience=recipe.patience,
        W=W,
        H=H,
        user_embedder=user_embedder,
        blog_embedder=blog_embedder,
        user_map=user_map,
        blog_map=blog_map,
        users=_user_table(users, *halves, graph, blogs.degrees),
        blogs=_blog_shelf(table, graph, waiting),
        index=index,
        graph=graph,
        popular=descending(blogs.degrees),
        young=np.flatnonzero(waiting & _began_lately(site)).astype(np.int32),
        audience=audience,
    )


def fit_residual(
    A: csr_array, embeddings: Factors, mc: Factors, config: ImcConfig, cluster: Cluster = LOCAL
) -> Factors:
    """Return IMC's W and H. A sample of a large site's users is enough to settle so few numbers."""
    (X, Y), (U, V), users = embeddings, mc, thinned(np.arange(A.shape[0]), MOST_IMC_USERS)
    return fit_imc(A[users], with_constant(X[users]), with_constant(Y), config, (U[users], V), cluster)


def _user_table(
    users: Side, U: NDArray[np.float16], X: NDArray[np.float16], graph: Graph, fame: Keys
) -> UserTable:
    terms = users.features.terms
    voters = terms.take(np.where(users.degrees, np.arange(len(terms)), NO_KEY).astype(np.int32))
    postings = voters.transposed(POSTINGS)
    holders = np.diff(postings.indptr)
    # The chance of a follow given a term, cubed so that one telling term outweighs many vague ones.
    shares = replace(postings, data=(1 / (holders + 2)).astype(np.float32).repeat(holders))
    hints = nearest_rows(
        shares, graph.follows, (fame.clip(1) ** -0.15).astype(np.float32), HINTS, _HINT_BUDGET
    )
    return UserTable(U, X, terms, postings, replace(hints, data=np.power(hints.data, np.float32(3))))


def _blog_shelf(table: BlogTable, graph: Graph, proxied: Mask) -> Shelf:
    shelf = Shelf(table, table.terms.transposed(POSTINGS))
    return replace(
        shelf, table=replace(table, proxies=find_proxies(table.terms, proxied, shelf, graph.followers))
    )


def _began_lately(site: Site) -> Mask:
    catalogue = site.catalogue
    timed = (catalogue.post_blog != NO_KEY) & ~np.isnan(catalogue.post_time)
    first_post = np.full(site.shape[1], np.nan)
    if timed.any():
        np.fmin.at(first_post, catalogue.post_blog[timed], catalogue.post_time[timed])
        first_post -= np.quantile(catalogue.post_time[timed], 0.999)
    return first_post > -YOUNG_SECONDS
