"""Everything that an evaluation measured. The JSON output is these classes, field for field."""

from dataclasses import dataclass, field

from blogroll.evaluation.estimates import Estimate


@dataclass(frozen=True)
class Accuracy:
    """Of lists of 10 blogs, but for `recalls`."""

    questions: int
    precision: Estimate
    recall: Estimate
    ndcg: Estimate
    auc: Estimate
    recalls: list[float]  # for lists of 1 to 20


@dataclass(frozen=True)
class BlogResult:
    title: str
    idea: str
    seconds: float  # of CPU time, to fit once
    cases: dict[str, Accuracy]  # "known", "new user" and "new blog"
    served_lead: dict[str, Estimate]  # by case: the served model's recall less this one's, on the same users
    # The rest is for known users.
    coverage: float  # the share of blogs that were suggested to anyone
    popular_share: float  # of suggestions, that went to the most followed 1% of blogs
    by_user: dict[str, Accuracy]
    by_blog: dict[str, Accuracy]
    grid: dict[str, dict[str, Accuracy]]  # by user group, then blog group


@dataclass(frozen=True)
class NoisePoint:
    noise: float  # its length, relative to that of the clean feature
    imc_error: float
    bimc_error: float


@dataclass(frozen=True)
class BlogResults:
    split: str
    user_limits: tuple[int, int]  # the most follows of the low and of the medium group
    blog_limits: tuple[int, int]  # the same for followers
    methods: dict[str, BlogResult]
    sources: dict[str, dict[str, BlogResult]]  # by feature source, then method
    noise: list[NoisePoint]


@dataclass(frozen=True)
class TrainingPoint:
    seconds: float
    f1: float


@dataclass(frozen=True)
class TagResult:
    title: str
    idea: str
    seconds: float
    f1: list[Estimate]  # for lists of 1 to 10
    adaptive_f1: Estimate
    served_lead: Estimate | None  # in F1 for lists of 5
    training: list[TrainingPoint]  # after shorter fits, and the full one


@dataclass(frozen=True)
class TagResults:
    split: str
    questions: int
    methods: dict[str, TagResult]


@dataclass(frozen=True)
class Results:
    counts: dict[str, int]
    seed: int
    blogs: BlogResults | None
    tags: TagResults | None
    skipped: dict[str, str] = field(default_factory=dict)  # with the reason
    notes: list[str] = field(default_factory=list)
