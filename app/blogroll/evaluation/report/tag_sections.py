"""The tag results, explained."""

from collections.abc import Iterator

from blogroll.evaluation.report.parts import Cell, Lines, Section, Table
from blogroll.evaluation.results import TagResults

SHOWN_LENGTHS = (1, 3, 5, 10)


def tag_sections(results: TagResults) -> Iterator[Section]:
    methods = results.methods.values()
    lines = {
        method.title: [(length, f1.value) for length, f1 in enumerate(method.f1, 1)] for method in methods
    }
    rows: list[list[Cell]] = [
        [
            method.title,
            *(method.f1[n - 1] for n in SHOWN_LENGTHS),
            method.adaptive_f1,
            f"{method.seconds:.2f} s",
        ]
        for method in methods
    ]
    columns = ["Method", *(f"List of {length}" for length in SHOWN_LENGTHS), "Adaptive", "CPU to train"]
    yield Section(
        "Which tags",
        f"{results.split} Each method learned from the rest and then suggested tags for {results.questions:,}"
        " posts. F1 balances how many of the suggestions were used against how many of the used tags were"
        " suggested; 1 is perfect. An adaptive list has its length chosen for each post. The upper bound"
        " is no real method: it reads the answers, to show the most that knowing only the post could give.",
        Lines("Tags suggested", "F1", {"": lines}),
        [Table("F1", columns, rows)],
        main=True,
    )
    curves = {
        method.title: [(point.seconds, point.f1) for point in method.training]
        for method in methods
        if len(method.training) > 1
    }
    if curves:
        yield Section(
            "Tag quality against training time",
            "The methods that learn step by step, each trained for 1, 2, 4 and 16 passes over the data."
            " Higher and further left is better.",
            Lines("Seconds of CPU time", "F1 in a list of 5", {"": curves}, logarithmic=True),
        )
