"""The report's scores on labelled rows, as the cells and points that its template prints."""

from dataclasses import dataclass
from typing import NamedTuple

from treecompile.formatting import plain
from treecompile.ir import Model, Target
from treecompile.showing.data.measures import Confusion, Residuals, scores
from treecompile.showing.data.observations import Observations
from treecompile.showing.words.tree import amount

# Of the points in the plot of residuals, whose frame is in scores.html.j2.
_LEFT, _WIDTH, _MIDDLE, _HALF_HEIGHT = 96, 448, 130, 114


class Cell(NamedTuple):
    text: str
    kind: str  # "right", "wrong" or "none"
    share: str  # of its row


@dataclass(frozen=True)
class Matrix:
    caption: str
    labels: list[str]
    rows: list[tuple[str, list[Cell]]]


@dataclass(frozen=True)
class Plot:
    points: list[tuple[str, str]]
    top: str
    bottom: str
    left: str
    right: str
    across: str  # the title of that axis


@dataclass(frozen=True)
class Section:
    heading: str
    note: str
    figures: dict[str, str]
    matrix: Matrix | None
    plot: Plot | None


def score_sections(model: Model, seen: Observations) -> list[Section]:
    """Score each target on the rows."""
    rows = f"On {amount(len(seen.encoded))} rows"
    if seen.n_unlabelled:
        rows += f", leaving out {amount(seen.n_unlabelled)} with no label"
    is_one_target = len(model.output.targets) == 1
    return [
        Section(
            heading="Score" if is_one_target else f"Score for {plain(target.name)}",
            note=f"{rows}. {seen.weighing}".rstrip(),
            figures=figures,
            matrix=_matrix(target, confusion) if confusion else None,
            plot=_plot(residuals, len(seen.encoded)) if residuals else None,
        )
        for target, figures, confusion, residuals in scores(model, seen)
    ]


def _matrix(target: Target, confusion: Confusion) -> Matrix:
    labels = [plain(str(target.classes[index])) for index in confusion.classes]
    rows = []
    for actual, counts in enumerate(confusion.counts.tolist()):
        cells, total = [], sum(counts) or 1
        for predicted, count in enumerate(counts):
            kind = "right" if predicted == actual else "wrong"
            cells.append(Cell(amount(count), kind if count else "none", f"{count / total:.2f}"))
        rows.append((labels[actual], cells))
    is_whole = len(labels) == len(target.classes)
    return Matrix("" if is_whole else f"The {len(labels)} commonest classes", labels, rows)


def _plot(residuals: Residuals, n_rows: int) -> Plot:
    n_points = len(residuals.points)
    return Plot(
        points=[
            (f"{_LEFT + _WIDTH * across:.1f}", f"{_MIDDLE - _HALF_HEIGHT * up:.1f}")
            for across, up in residuals.points
        ],
        top=amount(residuals.reach),
        bottom=amount(-residuals.reach),
        left=amount(residuals.lowest),
        right=amount(residuals.highest),
        across="predicted" if n_points == n_rows else f"predicted ({amount(n_points)} of the rows)",
    )
