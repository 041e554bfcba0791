"""What one asker likes, in the model's terms."""

from dataclasses import dataclass, replace

import numpy as np

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.features.space import Encoder
from blogroll.models.als import McConfig, fold_in
from blogroll.models.walks import NO_VOTES, Sparse, Votes
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.projection import imc_factors
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.blogs.table import BlogTable, Shelves
from blogroll.storage.entities import Content

FOLDED_FOLLOWS = 400
COMPARED_BLOGS = 64  # each is compared with each candidate


@dataclass(frozen=True, slots=True)
class Taste:
    asker: Asker
    follows: Keys  # a sample, if there are very many
    followed: BlogTable  # a smaller sample
    dismissed: BlogTable | None
    terms: Votes  # of their own content
    wishes: Votes
    admired: Votes  # log-weighted likes and reblogs
    described: bool  # whether they have any features that the model can use
    as_blog: Floats  # their own content, embedded as a blog's is
    mapped: Floats  # the factors that their features predict
    u: Floats
    Wx: Floats
    vector: Floats  # [u, Wᵀx], whose inner product with a blog's [v, Hᵀy] is the BIMC score

    @classmethod
    def of(cls, asker: Asker, model: BlogModel, shelves: Shelves, encoder: Encoder) -> "Taste":
        counts = _activity_counts(asker)
        terms, embedding, as_blog = _features(asker, counts, model, encoder)
        if NO_KEY < asker.blog < len(model.blogs.table):
            as_blog = model.blogs.table.embedding[asker.blog]
        mapped = model.user_map.apply(terms, embedding)[0][0]
        follows = _sample(asker.follows, FOLDED_FOLLOWS)
        followed = shelves.gather(_sample(follows, COMPARED_BLOGS))
        V = followed.V if len(follows) <= COMPARED_BLOGS else shelves.factors(follows)
        wishes = NO_VOTES
        if asker.wishes:
            wishes = encoder.space.vocabulary.weigh([Content(asker.wishes)]).row(0)
        dismissed = _sample(asker.dismissed, COMPARED_BLOGS)
        u = place_user(V, mapped, model.gram, model.mc, model.patience)
        Wx = imc_factors(embedding, model.W)[0]
        return cls(
            asker=asker,
            follows=follows,
            followed=followed,
            dismissed=shelves.gather(dismissed) if len(dismissed) else None,
            terms=terms.row(0),
            wishes=wishes,
            admired=Votes(counts.keys, np.log1p(counts.values)),
            described=bool(len(terms.indices) or embedding.any() or as_blog.any()),
            as_blog=as_blog,
            mapped=mapped,
            u=u,
            Wx=Wx,
            vector=np.concatenate([u, Wx]),
        )


def place_user(V: Floats, mapped: Floats, gram: Floats, mc: McConfig, patience: float) -> Floats:
    """Return u for a user who follows the rows of V. Their `mapped` factors fade as the follows add up."""
    folded = fold_in(V, gram, np.arange(len(V), dtype=np.int32), mc.confidence, mc.regularization)
    return folded + mapped * np.float32(patience / (patience + len(V)))


def _sample(keys: Keys, most: int) -> Keys:
    return keys if len(keys) <= most else keys[np.arange(most) * len(keys) // most]


def _activity_counts(asker: Asker) -> Votes:
    if not len(asker.liked) + len(asker.reblogged):
        return NO_VOTES
    counts = dict(zip(asker.liked.tolist(), asker.like_counts.tolist(), strict=True))
    for blog, count in zip(asker.reblogged.tolist(), asker.reblog_counts.tolist(), strict=True):
        counts[blog] = counts.get(blog, 0) + count
    return Votes(np.fromiter(counts, np.int32), np.fromiter(counts.values(), np.float32))


def _features(
    asker: Asker, counts: Votes, model: BlogModel, encoder: Encoder
) -> tuple[Sparse, Floats, Floats]:
    """Return the asker's terms and embedding, as one row each, and their content embedded as a blog's."""
    users = model.users
    if asker.content is None and NO_KEY < asker.user < len(users.embedding):
        key = np.array([asker.user], np.int32)
        return (
            users.terms.take(key),
            users.embedding[key].astype(np.float32),
            np.zeros(model.blog_embedder.width, np.float32),
        )
    features = encoder.encode([asker.content or Content()], "user")
    activity = Sparse.of_row(counts) if len(counts.keys) else None
    shared = {source: rows for source, rows in features.dense.items() if encoder.space.is_shared(source)}
    as_blog = model.blog_embedder.embed(replace(features, dense=shared), None)[0]
    return features.terms, model.user_embedder.embed(features, activity), as_blog
