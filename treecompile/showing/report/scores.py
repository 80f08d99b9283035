"""The report's scores on labelled rows, as the cells and points that its template prints."""

from dataclasses import dataclass
from typing import NamedTuple

from treecompile.formatting import legible
from treecompile.ir import Model, Target
from treecompile.lowering.rules import category_word
from treecompile.showing.data.measures import Confusion, Residuals, Score, scores
from treecompile.showing.data.observations import Observations
from treecompile.showing.data.training_rows import are_training_rows
from treecompile.showing.words.abridging import abridged_labels
from treecompile.showing.words.tree import amount

# The figures of a model's held-out score, by their keys in it.
_HELD_OUT_FIGURES = {
    "accuracy": {
        "value": "accuracy",
        "baseline": "always guessing the commonest class",
        "auc": "AUC",
        "log_loss": "log loss",
    },
    "RMSE": {
        "value": "RMSE",
        "baseline": "RMSE of always guessing the mean",
        "mae": "mean absolute error",
        "r_squared": "R²",
    },
}
_FEWEST_SUSPECT_ROWS = 200  # on fewer, an error of half the held-out one may be luck


class HeldOut(NamedTuple):
    method: str  # words that follow a figure: "in 5-fold cross-validation"
    figures: dict[str, str]  # the main one first
    error: float  # the share of wrong classes, or the RMSE

    def __str__(self) -> str:
        metric, figure = next(iter(self.figures.items()))
        return f"{metric} {figure} {self.method}"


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
    caption: str


@dataclass(frozen=True)
class Section:
    heading: str
    caution: str  # on whether the rows are new to the model
    is_flattering: bool
    note: str
    figures: dict[str, str]
    matrix: Matrix | None
    plot: Plot | None


def held_out_score(model: Model) -> HeldOut | None:
    """Word the score that training measured, if the model has one."""
    note = model.score or {}
    names = _HELD_OUT_FIGURES.get(str(note.get("metric")), {})
    numbers = {key: note[key] for key in names if isinstance(note.get(key), int | float)}
    if "value" not in numbers:
        return None
    is_accuracy = note["metric"] == "accuracy"
    figures = {
        names[key]: f"{number:.3f}" if is_accuracy or key == "r_squared" else amount(number)
        for key, number in numbers.items()
    }
    error = 1 - numbers["value"] if is_accuracy else numbers["value"]
    return HeldOut(legible(str(note.get("method", "on held-out rows"))), figures, error)


def score_sections(model: Model, seen: Observations, data_name: str | None) -> list[Section]:
    """Score each target on the rows. `data_name` is that of their file, if they came from one."""
    n_rows, name = len(seen.encoded), legible(data_name) if data_name else "the data"
    rows = f"On {amount(n_rows)} rows"
    if seen.n_unlabelled:
        rows += f", leaving out {amount(seen.n_unlabelled)} with no label"
    is_training = are_training_rows(model, seen.encoded)
    sections = []
    for score in scores(model, seen):
        which = f" for {legible(score.target.name)}" if len(model.output.targets) > 1 else ""
        caution, is_flattering = _caution(model, score, name, n_rows, is_training)
        sections.append(
            Section(
                heading=f"Score{which} on {name}{' (training rows)' if is_training else ''}",
                caution=caution,
                is_flattering=is_flattering,
                note=f"{rows}. {seen.weighing}".rstrip(),
                figures=score.figures,
                matrix=score.confusion and _matrix(score.target, score.confusion),
                plot=score.residuals and _plot(score.residuals, n_rows),
            )
        )
    return sections


def _caution(
    model: Model, score: Score, name: str, n_rows: int, is_training: bool
) -> tuple[str, bool]:
    """Say how far the score can be trusted, and whether it is known to flatter the model."""
    held_out = held_out_score(model)
    if is_training:
        instead = "Score it on rows that it has not seen."
        if held_out:
            instead = f"Go by its held-out score: {held_out}."
        return f"The model was trained on the rows of {name}, so this flatters it. {instead}", True
    if held_out and n_rows >= _FEWEST_SUSPECT_ROWS and score.error < held_out.error / 2:
        return (
            f"The error on {name} is less than half of the held-out one, so the model may have "
            f"been trained on many of these rows. Its held-out score is {held_out}."
        ), True
    if model.rows_digest:
        known = f"The rows of {name} differ from those of the training table"
    else:
        known = "The model has no record of its training rows"
    return f"{known}. If it was trained on some of these, it will do worse on new ones.", False


def _matrix(target: Target, confusion: Confusion) -> Matrix:
    classes = abridged_labels(target.classes)
    labels = [category_word(classes[index]) for index in confusion.classes]
    rows = []
    for actual, counts in enumerate(confusion.counts.tolist()):
        cells, total = [], sum(counts) or 1
        for predicted, count in enumerate(counts):
            kind = "right" if predicted == actual else "wrong"
            cells.append(Cell(amount(count), kind if count else "none", f"{count / total:.2f}"))
        rows.append((labels[actual], cells))
    is_whole = len(labels) == len(target.classes)
    caption = "Confusion matrix" if is_whole else f"The {len(labels)} commonest classes"
    return Matrix(caption, labels, rows)


def _plot(residuals: Residuals, n_rows: int) -> Plot:
    caption = "Each point is a row."
    if (n_points := len(residuals.points)) < n_rows:
        caption = f"{n_points:,} of the rows: a sample, the worst errors, and all that stand apart."
    return Plot(
        points=[(f"{across:.2%}", f"{(1 - up) / 2:.2%}") for across, up in residuals.points],
        top=amount(residuals.reach),
        bottom=amount(-residuals.reach),
        left=amount(residuals.lowest),
        right=amount(residuals.highest),
        caption=caption,
    )
