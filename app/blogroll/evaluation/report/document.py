"""The whole report: what was found, then the evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

from blogroll.evaluation.estimates import Estimate
from blogroll.evaluation.report.blog_sections import CASES, blog_sections
from blogroll.evaluation.report.parts import Section
from blogroll.evaluation.report.tag_sections import tag_sections
from blogroll.evaluation.results import Results
from blogroll.evaluation.tags.experiments import JUDGED


@dataclass(frozen=True)
class Document:
    data: str
    findings: list[str]
    sections: list[Section]
    notes: list[str]
    glossary: dict[str, dict[str, str]]  # by family, then method

    @classmethod
    def of(cls, results: Results) -> "Document":
        blogs, tags = results.blogs, results.tags
        return cls(
            data=", ".join(f"{count:,} {name}" for name, count in results.counts.items() if count),
            findings=[*_blog_findings(results), *_tag_findings(results)],
            sections=[*(blog_sections(blogs) if blogs else ()), *(tag_sections(tags) if tags else ())],
            notes=[*results.notes, *(f"{what} skipped: {why}." for what, why in results.skipped.items())],
            glossary={
                family: {method.title: method.idea for method in part.methods.values()}
                for family, part in (("Blog methods", blogs), ("Tag methods", tags))
                if part
            },
        )


def _blog_findings(results: Results) -> Iterator[str]:
    if not results.blogs or "served" not in results.blogs.methods:
        return
    methods = results.blogs.methods
    for case, accuracy in methods["served"].cases.items():
        rivals = {name: method for name, method in methods.items() if case in method.served_lead}
        closest = sorted(rivals, key=lambda name: rivals[name].served_lead[case].value)[:1]
        verdicts = [
            _verdict(
                rivals[name].title,
                f"{rivals[name].cases[case].recall.value:.1%}",
                rivals[name].served_lead[case],
            )
            for name in dict.fromkeys([*closest, "baseline", "global"])
            if name in rivals
        ]
        found = f"{CASES[case]}: Blogroll's top 10 held {accuracy.recall.value:.1%} of the hidden follows."
        yield " ".join([found, *verdicts])


def _tag_findings(results: Results) -> Iterator[str]:
    if not results.tags or "served-tags" not in results.tags.methods:
        return
    methods = results.tags.methods
    leads = {
        name: lead for name, each in methods.items() if (lead := each.served_lead) and name != "upper-bound"
    }
    closest = sorted(leads, key=lambda name: leads[name].value)[:1]
    verdicts = [
        _verdict(methods[name].title, f"{methods[name].f1[JUDGED - 1].value:.3f}", leads[name])
        for name in dict.fromkeys([*closest, "popular-tags"])
        if name in leads
    ]
    found = (
        f"Tags: Blogroll's top {JUDGED} scored an F1 of {methods['served-tags'].f1[JUDGED - 1].value:.3f}."
    )
    yield " ".join([found, *verdicts])


def _verdict(title: str, score: str, lead: Estimate) -> str:
    if lead.margin is None or abs(lead.value) <= lead.margin:
        return f"{title} reached {score}, which is too close to call."
    return f"{title} reached {score}, which is clearly {'worse' if lead.value > 0 else 'better'}."
