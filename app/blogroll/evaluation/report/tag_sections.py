"""The tag results, explained."""

from collections.abc import Iterator

from blogroll.evaluation.report.parts import Cell, Lines, Section, Table
from blogroll.evaluation.results import TagResults
from blogroll.evaluation.tags.experiments import JUDGED, SHORTER_FITS
from blogroll.evaluation.tags.factorisations import EPOCHS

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
    text = (
        f"{results.split} Each method learned from the rest and then suggested tags for {results.questions:,}"
        " posts. F1 balances how many of the suggestions were used against how many of the used tags were"
        " suggested; 1 is perfect. An adaptive list has its length chosen for each post."
    )
    if "upper-bound" in results.methods:
        text += (
            " The upper bound is no real method: it reads the answers, to show the most that knowing only the"
            " post could give."
        )
    chart = Lines("Tags suggested", "F1", {"": lines})
    yield Section("Which tags", text, chart, [Table("F1", columns, rows)], main=True)
    curves = {
        method.title: [(point.seconds, point.f1) for point in method.training]
        for method in methods
        if len(method.training) > 1
    }
    if curves:
        yield Section(
            "Tag quality against training time",
            f"The methods that learn step by step, each trained for {', '.join(map(str, SHORTER_FITS))} and"
            f" {EPOCHS} passes over the data. Higher and further left is better.",
            Lines("Seconds of CPU time", f"F1 in a list of {JUDGED}", {"": curves}, logarithmic=True),
        )
