"""The report as one HTML file that needs nothing else."""

from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from blogroll.evaluation.report.charts import draw
from blogroll.evaluation.report.document import Document
from blogroll.evaluation.report.parts import Bars, Lines


def render_page(document: Document) -> str:
    titles = dict.fromkeys(title for family in document.glossary.values() for title in family)

    def picture(chart: Lines | Bars) -> str:
        return "data:image/svg+xml;base64," + b64encode(draw(chart, titles).encode()).decode()

    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(document=document, picture=picture)
