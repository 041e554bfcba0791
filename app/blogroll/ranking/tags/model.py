"""What training learns about tags. All of it comes from public uses, and tags go by the ledger's numbers."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import Floats, Keys, no_keys
from blogroll.models.index import TieredIndex
from blogroll.models.listwise import Network
from blogroll.models.pitf import Pitf
from blogroll.models.walks import Sparse
from blogroll.ranking.tags.ledger import Ledger


def _no_rows() -> Sparse:
    return Sparse.of(csr_array((0, 0)))


def _just_zero() -> Floats:
    return np.zeros(1, np.float32)


@dataclass(frozen=True)
class Factors:
    """PITF over the commonest tags. Except among tags, row 0 is zero and stands for the unknown."""

    pitf: Pitf
    index: TieredIndex
    voices: Keys  # of its users, ascending from NO_KEY
    posts: Keys  # likewise
    from_terms: Floats  # the map from a draft's terms to post factors
    term_rows: Keys  # of that map, by term
    from_dense: dict[str, Floats]  # the same map from each dense feature block


@dataclass(frozen=True)
class Counts:
    """Who tagged what. Arrays by tag end in a zero, for tags that came later."""

    post_tags: Sparse = field(default_factory=_no_rows)  # how many authors put a tag on a post
    voice_tags: Sparse = field(default_factory=_no_rows)  # rows of unit length
    blog_posts: Sparse = field(default_factory=_no_rows)  # a blog's latest tagged posts
    related: Sparse = field(default_factory=_no_rows)  # the chance of a tag, given another in the same use
    uses: Floats = field(default_factory=_just_zero)  # by tag, as a share of all uses
    trend: Floats = field(default_factory=_just_zero)  # the same among the latest uses
    topics: Keys = field(default_factory=no_keys)  # popular tags, each for authors whom earlier ones miss


@dataclass(frozen=True)
class Associations:
    """How the content of posts goes with their tags."""

    post_terms: Sparse = field(default_factory=_no_rows)
    term_posts: Sparse = field(default_factory=_no_rows)
    term_tags: Sparse = field(default_factory=_no_rows)
    mentioned: Floats = field(default_factory=_just_zero)  # by tag: in how many posts' text it stands
    mentioned_and_used: Floats = field(default_factory=_just_zero)
    classifiers: dict[str, Floats] = field(default_factory=dict)  # by dense block: (columns + 1, first tags)


@dataclass(frozen=True)
class Judge:
    """The learned ranker. Its scores compare only within a list; a logistic fit turns them into chances."""

    network: Network
    calibration: Floats


@dataclass(frozen=True)
class TagModel:
    """The default is the model of a site that has not been trained."""

    ledger: Ledger = field(default_factory=lambda: Ledger.of([]))
    counts: Counts = field(default_factory=Counts)
    associations: Associations = field(default_factory=Associations)
    factors: Factors | None = None
    judge: Judge | None = None  # None if there was too little to learn from
