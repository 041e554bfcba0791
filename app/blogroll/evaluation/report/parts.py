"""What a report is made of, whatever it is shown on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from blogroll.evaluation.estimates import Estimate

Cell = str | Estimate | None


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[str]
    rows: list[list[Cell]]  # each begins with its name

    def texts(self) -> list[list[str]]:
        return [[show(cell) for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Lines:
    """Panels side by side, each with a line of (x, y) points for each method."""

    x_label: str
    y_label: str
    panels: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]]
    logarithmic: bool = False  # the x axis


@dataclass(frozen=True)
class Bars:
    """Panels side by side, each with a bar and its interval for each method."""

    label: str
    panels: dict[str, dict[str, Estimate]]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    chart: Lines | Bars | None = None
    tables: list[Table] = field(default_factory=list)
    main: bool = False  # worth the room in a terminal


def show(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        return f"{cell.value:.3f}" + ("" if cell.margin is None else f" ±{cell.margin:.3f}")
    return "–" if cell is None else cell
