"""What training learns about tags. All of it comes from public uses, and tags go by the ledger's numbers."""

from dataclasses import dataclass, field

import numpy as np

from blogroll.arrays import Floats, Keys, no_keys
from blogroll.models.forest import Forest
from blogroll.models.index import TieredIndex
from blogroll.models.pitf import Pitf
from blogroll.ranking.tags.ledger import Ledger
from blogroll.ranking.tags.table import Table


def _no_floats() -> Floats:
    return np.zeros(1, np.float32)


@dataclass(frozen=True)
class Factors:
    """PITF over the commonest tags. Row 0 of its users and of its posts is zero, and stands for the unknown."""

    pitf: Pitf
    index: TieredIndex
    voices: Keys  # of its users, ascending from NO_KEY
    posts: Keys  # likewise
    from_terms: Floats  # (terms + 1, rank) the map from a draft's terms to post factors, after a row of zeros
    term_rows: Keys  # by term
    from_dense: dict[str, Floats]  # the same from each dense feature block


@dataclass(frozen=True)
class Counts:
    """Who tagged what. Arrays by tag end in a zero, for tags that came later."""

    post_tags: Table = field(default_factory=Table)  # how many authors put a tag on a post
    voice_tags: Table = field(default_factory=Table)  # rows of unit length
    blog_posts: Table = field(default_factory=Table)  # a blog's latest tagged posts
    related: Table = field(default_factory=Table)  # the chance of a tag, given another in the same use
    uses: Floats = field(default_factory=_no_floats)  # by tag, as a share of all uses
    trend: Floats = field(default_factory=_no_floats)  # the same among the latest uses
    topics: Keys = field(
        default_factory=no_keys
    )  # popular tags, each reaching authors that earlier ones miss
    usual_length: float = 3.0  # tags a use


@dataclass(frozen=True)
class Associations:
    """How the content of posts goes with their tags."""

    post_terms: Table = field(default_factory=Table)
    term_posts: Table = field(default_factory=Table)
    term_tags: Table = field(default_factory=Table)
    mentioned: Floats = field(default_factory=_no_floats)  # by tag: in how many posts' text it stands
    mentioned_and_used: Floats = field(default_factory=_no_floats)
    classifiers: dict[str, Floats] = field(default_factory=dict)  # by dense block: (columns + 1, first tags)


@dataclass(frozen=True)
class TagModel:
    """The default is the model of a site that has not been trained."""

    ledger: Ledger = field(default_factory=lambda: Ledger.of([]))
    counts: Counts = field(default_factory=Counts)
    associations: Associations = field(default_factory=Associations)
    factors: Factors | None = None
    forest: Forest | None = None  # corrects the fixed blend; None if there was too little to learn from
