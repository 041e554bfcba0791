"""The blog results, explained."""

from collections.abc import Callable, Iterator, Mapping

from blogroll.evaluation.blogs.groups import GROUPS, Limits
from blogroll.evaluation.report.parts import Bars, Cell, Lines, Section, Table
from blogroll.evaluation.results import Accuracy, BlogResult, BlogResults

CASES = {"known": "Known users", "new user": "New users", "new blog": "New blogs"}
SOURCES = {
    "activity": "Likes and reblogs",
    "terms": "Words, tags and attributes",
    "topics": "Topics (word2vec)",
    "vector": "The site's vectors",
    "sentences": "Sentence embeddings",
    "pictures": "Picture embeddings",
    "picture_classes": "Picture classes",
}


def blog_sections(results: BlogResults) -> Iterator[Section]:
    methods = list(results.methods.values())
    users, blogs = _sizes(results.user_limits), _sizes(results.blog_limits)
    yield _overview(results.split, methods)
    yield _known_users(methods)
    yield _groups(
        "Light and heavy users",
        "Known users, by how many blogs they already follow. Longer lists always find more.",
        {group: f"Users with {size} follows" for group, size in users.items()},
        {method.title: method.by_user for method in methods},
    )
    yield _groups(
        "Small and large blogs",
        "The same lists, judged only on the hidden follows of blogs of one size. A method that knows only"
        " what is popular rarely finds small blogs.",
        {group: f"Blogs with {size} followers" for group, size in blogs.items()},
        {method.title: method.by_blog for method in methods},
    )
    yield Section(
        "Users and blogs together",
        "Each kind of user against each size of blog, for lists of 10. A dash means that no such follow"
        " was hidden.",
        tables=[
            _grid("Recall", results, lambda accuracy: f"{accuracy.recall.value:.3f}"),
            _grid("Precision", results, lambda accuracy: f"{accuracy.precision.value:.3f}"),
        ],
    )
    if results.sources:
        yield _sources(results)
    if results.noise:
        lines = {
            "IMC": [(point.noise, point.imc_error) for point in results.noise],
            "BIMC": [(point.noise, point.bimc_error) for point in results.noise],
        }
        yield Section(
            "When features are noisy",
            "Ideal features were made from the follows themselves, and the users' were then drowned in noise."
            " The lines show how far each model is from reproducing the follows: lower is better, and 1 is no"
            " model at all. IMC has only features to go by, while BIMC can fall back on follows.",
            Lines("Noise, as a multiple of the signal", "Relative error", {"": lines}),
        )


def _overview(split: str, methods: list[BlogResult]) -> Section:
    panels = {
        f"{CASES[case]} ({accuracy.questions:,} lists)": {
            method.title: method.cases[case].recall for method in methods if case in method.cases
        }
        for case, accuracy in methods[0].cases.items()
    }
    rows: list[list[Cell]] = [
        [method.title, *(panel.get(method.title) for panel in panels.values()), f"{method.seconds:.2f} s"]
        for method in methods
    ]
    return Section(
        "Who to follow",
        f"{split} Each method learned from the rest and then suggested 10 blogs to each user. Recall is"
        " the share of a user's hidden follows that were among the 10. New users had all follows hidden."
        " New blogs had all followers hidden and competed only with each other, which is easier.",
        Bars("Recall in a list of 10", panels),
        [Table("Recall in a list of 10", ["Method", *panels, "CPU to train"], rows)],
        main=True,
    )


def _known_users(methods: list[BlogResult]) -> Section:
    rows: list[list[Cell]] = []
    for method in methods:
        known, shares = method.cases["known"], (method.coverage, method.popular_share)
        rows.append(
            [method.title, known.precision, known.ndcg, known.auc, *(f"{share:.1%}" for share in shares)]
        )
    return Section(
        "Known users in detail",
        "Precision is the share of the 10 suggestions that the user went on to follow. NDCG also rewards"
        " putting those first. AUC is the chance that a followed blog outranks any other; guessing gives 0.5."
        " Coverage is the share of all blogs that anyone was shown. The last column is the share of"
        " suggestions that went to the most followed 1% of blogs.",
        tables=[Table("Lists of 10", ["Method", "Precision", "NDCG", "AUC", "Coverage", "To top 1%"], rows)],
        main=True,
    )


def _groups(
    title: str, text: str, headings: dict[str, str], methods: Mapping[str, dict[str, Accuracy]]
) -> Section:
    groups = next(iter(methods.values()))
    names = {group: f"{headings[group]} ({found.questions:,} lists)" for group, found in groups.items()}
    panels = {
        name: {
            method: list(enumerate(own[group].recalls, 1)) for method, own in methods.items() if group in own
        }
        for group, name in names.items()
    }
    rows: list[list[Cell]] = [
        [method, *(own[group].auc if group in own else None for group in names)]
        for method, own in methods.items()
    ]
    table = Table("AUC", ["Method", *(headings[group] for group in names)], rows)
    return Section(title, text, Lines("Blogs suggested", "Recall", panels), [table])


def _grid(measure: str, results: BlogResults, text: Callable[[Accuracy], str]) -> Table:
    methods = results.methods.values()
    rows: list[list[Cell]] = [
        [
            f"{follows} / {followers}",
            *(text(method.grid[users][blogs]) if blogs in method.grid[users] else None for method in methods),
        ]
        for users, follows in _sizes(results.user_limits).items()
        for blogs, followers in _sizes(results.blog_limits).items()
    ]
    return Table(measure, ["User's follows / blog's followers", *(method.title for method in methods)], rows)


def _sizes(limits: Limits) -> dict[str, str]:
    low, medium = limits
    return dict(zip(GROUPS, (f"up to {low}", f"{low + 1} to {medium}", f"over {medium}"), strict=True))


def _sources(results: BlogResults) -> Section:
    tables = []
    for name in next(iter(results.sources.values())):
        together = results.methods[name]
        named = {SOURCES[source]: methods[name] for source, methods in results.sources.items()}
        rows: list[list[Cell]] = [
            [
                source,
                *(result.cases[case].recall if case in result.cases else None for case in together.cases),
            ]
            for source, result in (named | {"All together": together}).items()
        ]
        columns = ["Features", *(CASES[case] for case in together.cases)]
        tables.append(Table(f"{together.title}: recall in a list of 10", columns, rows))
    text = "Features describe a user or a blog apart from follows. Here the methods get one kind at a time."
    return Section("What each kind of feature is worth", text, tables=tables)
