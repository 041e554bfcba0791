"""Everything that one training produces and a worker serves from."""

from dataclasses import dataclass

from blogroll.features.space import FeatureSpace
from blogroll.ranking.blogs.model import BlogModel
from blogroll.ranking.catalogue import Catalogue
from blogroll.ranking.tags.model import TagModel


@dataclass(frozen=True)
class Model:
    database: str  # the identity of the database whose keys are this model's row numbers
    change: int  # the last change that training saw
    catalogue: Catalogue
    features: FeatureSpace
    blogs: BlogModel | None
    tags: TagModel | None
