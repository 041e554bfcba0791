"""Fitting BIMC, the maps and the graph on a site, with settings already chosen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Floats, Keys, Mask, descending
from blogroll.models.als import McConfig, fit_mc, gram_diagonal
from blogroll.models.imc import ImcConfig, fit_imc
from blogroll.models.index import TieredIndex
from blogroll.models.walks import Sparse, nearest_rows
from blogroll.ranking.blogs.arrivals import find_proxies
from blogroll.ranking.blogs.graph import Graph
from blogroll.ranking.blogs.model import BlogModel, UserTable
from blogroll.ranking.blogs.projection import FactorMap, with_constant
from blogroll.ranking.blogs.table import BlogTable, Shelf
from blogroll.training.blogs.sides import Side, SideRecipe
from blogroll.training.blogs.site import Site, thinned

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


def fit_model(site: Site, recipe: Recipe, seed: int) -> BlogModel:
    """Fit everything but the rankers."""
    A = site.follows()
    U, V = fit_mc(A, recipe.mc, seed, cluster=site.cluster)
    gram = gram_diagonal(V)
    users, blogs = Side.both(site, A, seed)
    user_embedder, blog_embedder = (
        users.fit_embedder(recipe.users.weights),
        blogs.fit_embedder(recipe.blogs.weights),
    )
    X, Y = user_embedder.embed(site.users, users.counts), blog_embedder.embed(site.blogs, blogs.counts)
    user_map, blog_map = users.fit_map(X, U, recipe.users), blogs.fit_map(Y, V, recipe.blogs)
    imc = ImcConfig(recipe.imc_rank, recipe.mc.confidence, recipe.imc_regularization)
    W, H = fit_imc(A, with_constant(X), with_constant(Y), imc, offset=(U, V), cluster=site.cluster)

    graph = Graph.of(A, users.counts, site.catalogue)
    user_table = _user_table(users, U, X, user_map, graph, blogs.degrees)
    waiting = (blogs.degrees == 0) & site.catalogue.suggestible
    waiting[np.flatnonzero(waiting)[:-MOST_PROXIED]] = False
    shelf = _blog_shelf(site, V, Y, H, blog_map, graph, waiting)
    asked = thinned(np.flatnonzero(users.degrees), _INDEX_QUERIES)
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
        users=user_table,
        blogs=shelf,
        index=TieredIndex.build(shelf.table.vectors(), np.hstack([U[asked], with_constant(X[asked]) @ W])),
        graph=graph,
        popular=descending(blogs.degrees),
        young=np.flatnonzero(waiting & _began_lately(site)).astype(np.int32),
    )


def _user_table(
    users: Side, U: Floats, X: Floats, factor_map: FactorMap, graph: Graph, fame: Keys
) -> UserTable:
    """Users without follows get their mapped factors, written into U."""
    terms, idle = users.features.terms, users.degrees == 0
    U[idle] = factor_map.apply(Sparse.of(terms[np.flatnonzero(idle)]), X[idle])[0]
    voters = csr_array(terms * ~idle[:, None])
    voters.eliminate_zeros()
    postings = Sparse.of(voters).transposed(terms.shape[1])
    # The chance of a follow given a term, cubed so that one telling term outweighs many vague ones.
    holders = np.diff(postings.indptr)
    shares = replace(postings, data=np.repeat(1 / (holders + 2), holders).astype(np.float32))
    hints = nearest_rows(
        shares, graph.follows, (fame.clip(1) ** -0.15).astype(np.float32), HINTS, _HINT_BUDGET
    )
    return UserTable(
        U, X, Sparse.of(terms), postings, replace(hints, data=np.power(hints.data, np.float32(3)))
    )


def _blog_shelf(
    site: Site, V: Floats, Y: Floats, H: Floats, factor_map: FactorMap, graph: Graph, proxied: Mask
) -> Shelf:
    """Blogs without followers get their mapped factors, written into V."""
    terms, keys = Sparse.of(site.blogs.terms), np.arange(len(V), dtype=np.int32)
    mapped, appeal = factor_map.apply(terms, Y)
    np.copyto(V, mapped, where=graph.followers.lengths(keys)[:, None] == 0)
    no_proxies = Sparse.of(csr_array((len(V), 1)))
    table = BlogTable(keys, V, mapped, with_constant(Y) @ H, Y, terms, no_proxies, appeal, site.fingerprints)
    shelf = Shelf(table, terms.transposed(site.blogs.terms.shape[1]))
    return replace(shelf, table=replace(table, proxies=find_proxies(terms, proxied, shelf, graph.followers)))


def _began_lately(site: Site) -> Mask:
    catalogue = site.catalogue
    timed = (catalogue.post_blog != NO_KEY) & ~np.isnan(catalogue.post_time)
    first_post = np.full(site.shape[1], np.nan)
    if timed.any():
        np.fmin.at(first_post, catalogue.post_blog[timed], catalogue.post_time[timed])
        first_post -= np.quantile(catalogue.post_time[timed], 0.999)
    return first_post > -YOUNG_SECONDS
