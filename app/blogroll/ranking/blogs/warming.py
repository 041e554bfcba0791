"""A rehearsal of every kind of request, so that no real one waits for a kernel to load or compile."""

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import no_keys
from blogroll.features.space import Encoder
from blogroll.ranking.blogs.candidates import WHOLE_POOL
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.blogs.question import Asker
from blogroll.ranking.blogs.ranker import BlogRanker
from blogroll.ranking.eligible import Eligible, Pool
from blogroll.storage.entities import Content, Profile


def warm_up(model: BlogModel, encoder: Encoder) -> None:
    """The ranker is a spare one, since it admits a blog that does not exist."""
    ranker, content = BlogRanker(model, encoder), Content(Profile(text="warm", tags=("warm",)))
    some, blogs = np.sort(model.popular[:3]), len(model.blogs.table)
    ranker.admit(np.array([blogs], np.int32), [content], csr_array((1, 1)))
    # A small site may outgrow WHOLE_POOL before it is next trained.
    eligible = Eligible(Pool.of(np.ones(max(blogs, WHOLE_POOL) + 1, bool)), no_keys())
    asker = Asker(
        follows=some, dismissed=some[:1], liked=some, like_counts=np.ones_like(some), content=content
    )
    ranking = ranker.rank(asker, eligible, 10)
    ranking.reasons(ranking.keys)
    rows = ranker.examine(asker, some).rows
    for scorer in model.scorers.values():
        scorer.score(rows)
    # A narrow filter leaves the index too few, and has its blogs scanned.
    ranker.rank(
        asker, Eligible(Pool.of(np.arange(len(eligible.pool.mask)) <= WHOLE_POOL), no_keys()), WHOLE_POOL
    )
    ranker.audience(int(some[0]), 10)
