"""Charts as SVG."""

from collections.abc import Iterable
from io import StringIO

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from blogroll.evaluation.estimates import Estimate
from blogroll.evaluation.report.parts import Bars, Lines

OURS = "Blogroll"
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "svg.hashsalt": "blogroll",  # the same results give the same file
}
_MARKERS = "os^vDPX<>p"  # so that colour is not all that tells lines apart


def draw(chart: Lines | Bars, titles: Iterable[str]) -> str:
    """`titles` lists the methods of the family, so that each keeps its colour from chart to chart."""
    places = {title: place for place, title in enumerate(title for title in titles if title != OURS)}
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((10, 3.4), layout="constrained")
        panels = figure.subplots(1, len(chart.panels), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, chart.panels, strict=True):
            axes.set_title(name.replace(" (", "\n("))
            if isinstance(chart, Bars):
                _bars(axes, chart.panels[name], chart.label)
            else:
                _lines(axes, chart, name, places)
        if isinstance(chart, Bars):
            panels[0].invert_yaxis()
        else:
            panels[0].set_ylabel(chart.y_label)
            figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
        figure.savefig(text := StringIO(), format="svg", metadata={"Date": None})
    return text.getvalue()


def _bars(axes: Axes, bars: dict[str, Estimate], label: str) -> None:
    axes.barh(
        list(bars),
        [bar.value for bar in bars.values()],
        xerr=[bar.margin or 0 for bar in bars.values()],
        color=["#1d6b57" if title == OURS else "#b4bcc2" for title in bars],
        error_kw={"linewidth": 1},
    )
    axes.set(xlabel=label, xlim=(0, None))
    axes.grid(axis="x")


def _lines(axes: Axes, chart: Lines, panel: str, places: dict[str, int]) -> None:
    for title, points in chart.panels[panel].items():
        x, y = zip(*points, strict=True)
        if title == OURS:
            axes.plot(x, y, label=title, color="#1d6b57", linewidth=3, zorder=3)
        else:
            place = places.get(title, len(axes.lines)) % len(_MARKERS)
            colour = colormaps["tab10"](place)
            axes.plot(x, y, label=title, color=colour, linewidth=1.1, marker=_MARKERS[place], markersize=3)
    axes.set_xlabel(chart.x_label)
    axes.grid()
    if chart.logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
