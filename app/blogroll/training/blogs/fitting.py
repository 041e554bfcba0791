"""Fitting BIMC, the maps and the graph on a site, with settings already chosen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Mask, descending
from blogroll.models.als import McConfig, fit_mc, gram_diagonal
from blogroll.models.imc import ImcConfig, fit_imc
from blogroll.models.index import TieredIndex
from blogroll.models.walks import Sparse
from blogroll.ranking.blogs.arrivals import find_proxies
from blogroll.ranking.blogs.graph import Graph
from blogroll.ranking.blogs.model import BlogModel, UserTable
from blogroll.ranking.blogs.projection import with_constant
from blogroll.ranking.blogs.table import BlogTable, Shelf
from blogroll.training.blogs.sides import Side, SideRecipe
from blogroll.training.blogs.site import Site, thinned

MOST_PROXIED = 5_000  # the latest blogs without followers
YOUNG_SECONDS = 30 * 86_400
_INDEX_QUERIES = 400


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
    U, V = fit_mc(A, recipe.mc, seed)
    gram = gram_diagonal(V)
    users, blogs = Side.both(site, A, seed)
    user_embedder, blog_embedder = (
        users.fit_embedder(recipe.users.weights),
        blogs.fit_embedder(recipe.blogs.weights),
    )
    X, Y = user_embedder.embed(site.users, users.counts), blog_embedder.embed(site.blogs, blogs.counts)
    user_map, blog_map = users.fit_map(X, U, recipe.users), blogs.fit_map(Y, V, recipe.blogs)
    imc = ImcConfig(recipe.imc_rank, recipe.mc.confidence, recipe.imc_regularization)
    W, H = fit_imc(A, with_constant(X), with_constant(Y), imc, offset=(U, V))

    graph = Graph.of(A, users.counts, site.catalogue)
    terms, vocabulary = Sparse.of(site.blogs.terms), site.blogs.terms.shape[1]
    mapped, appeal = blog_map.apply(terms, Y)
    unfollowed = blogs.degrees == 0
    V[unfollowed] = mapped[unfollowed]
    keys = np.arange(len(V), dtype=np.int32)
    table = BlogTable(keys, V, with_constant(Y) @ H, Y, terms, terms, appeal, site.fingerprints)
    shelf = Shelf(table, terms.transposed(vocabulary))
    latest = unfollowed & site.catalogue.suggestible
    latest[np.flatnonzero(latest)[:-MOST_PROXIED]] = False
    shelf = replace(shelf, table=replace(table, proxies=find_proxies(terms, latest, shelf, graph.followers)))

    user_terms, following = Sparse.of(site.users.terms), users.degrees > 0
    U[~following] = user_map.apply(user_terms, X)[0][~following]
    asked = thinned(np.flatnonzero(following), _INDEX_QUERIES)
    queries = np.hstack([U[asked], with_constant(X[asked]) @ W]) if len(asked) else None
    followers_terms = csr_array(site.users.terms * following[:, None])
    followers_terms.eliminate_zeros()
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
        users=UserTable(U, X, user_terms, Sparse.of(followers_terms).transposed(vocabulary)),
        blogs=shelf,
        index=TieredIndex.build(table.vectors(), queries),
        graph=graph,
        popular=descending(blogs.degrees),
        young=np.flatnonzero(latest & _began_lately(site)).astype(np.int32),
    )


def _began_lately(site: Site) -> Mask:
    catalogue = site.catalogue
    timed = (catalogue.post_blog != NO_KEY) & ~np.isnan(catalogue.post_time)
    first_post = np.full(site.shape[1], np.nan)
    if timed.any():
        np.fmin.at(first_post, catalogue.post_blog[timed], catalogue.post_time[timed])
        first_post -= np.quantile(catalogue.post_time[timed], 0.999)
    return first_post > -YOUNG_SECONDS
