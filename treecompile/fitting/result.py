"""What training found, and the words for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from treecompile.errors import listing, option
from treecompile.ir import Model, Trained
from treecompile.train import Estimator, Score, Trial

if TYPE_CHECKING:
    from treecompile.targets.c.footprint import Footprint


@dataclass(frozen=True)
class Fit(Trained):
    """A trained model and its score. `str` gives what the command line prints."""

    model: Model
    score: Score | None  # None if there were too few rows to hold any out
    notes: Sequence[str] = ()  # how each column was read
    leaks: Sequence[str] = ()  # the columns that alone give the label
    trials: Sequence[Trial] = ()  # of a search
    shuffled_score: Score | None = None  # where `score` is that of the latest rows, unasked
    new_rows_score: Score | None = None  # where `score` owes much to rows that recur
    differing: Sequence[str] = ()  # the columns in which those rows differ
    overfitted_score: float | None = None  # accuracy or R squared of a tree on its own rows
    out_of_bag: float | None = None
    footprint: "Footprint | None" = None  # of its C, if the search was by bytes

    def fitted_model(self) -> Model:
        return self.model

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        if self.trials:
            yield from _trial_lines(self.trials)
        yield f"Model: {self.model.origin} ({self.model.size})"
        if self.footprint:
            precision = (self.model.training or {}).get("precision", "float64")
            yield (
                f"Flash: {self.footprint.flash:,} bytes on {self.footprint.machine}, as C with "
                f"{option('optimize', 'size')} and {option('precision', precision)}"
            )
        yield f"Score: {self.score or 'too few rows to hold any out'}"
        if self.score and self.score.details():
            yield f"       {self.score.details()}"
        if shuffled := self.shuffled_score:
            yield (
                f"Shuffled rows flatter this model, with {shuffled.metric} {shuffled.figure}, "
                "so the score is that of the latest rows."
            )
        if new := self.new_rows_score:
            doubt = (
                f"Many rows are equal but for {listing(self.differing)}. That score holds only if "
                "future rows repeat them in the same way. If a join made them,"
                if self.differing
                else "That holds only if future rows repeat these. If the equal rows are copies,"
            )
            yield (
                f"{doubt} expect {new.metric} {new.figure}, which is the score on rows that are "
                "new."
            )
        metric = "accuracy" if self.model.output.is_classifier else "R squared"
        if self.overfitted_score is not None:
            yield (
                f"The tree overfits: it has {metric} {self.overfitted_score:.3f} on its own rows. "
                f"{option('model', 'auto')} looks for a better kind and size."
            )
        if self.out_of_bag is not None:
            yield f"Out of bag: {metric} {self.out_of_bag:.3f}"
        if self.leaks:
            subject = "alone gives" if len(self.leaks) == 1 else "each alone give"
            yield (
                f"Likely leak: {listing(self.leaks)} {subject} the label. Use {option('drop')} for "
                "any column that is not known before the label is."
            )


def _trial_lines(trials: Sequence[Trial]) -> Iterator[str]:
    first = trials[0].score
    yield f"{'nodes':>8}  {first.metric:>9}{'' if first.brier is None else '  Brier'}  model"
    for trial in trials:
        brier = "" if trial.score.brier is None else f"  {trial.score.brier:.3f}"
        yield f"{trial.n_nodes:>8,}  {trial.score.figure:>9}{brier}  {_described(trial.estimator)}"


def _described(estimator: Estimator) -> str:
    n_trees = estimator.get_params().get("n_estimators")
    unit = "rounds" if "learning_rate" in estimator.get_params() else "trees"
    size = f"{n_trees} {unit} of " if n_trees else ""
    n_leaves = estimator.max_leaf_nodes
    leaves = "any size" if n_leaves is None else f"up to {n_leaves:,} leaves"
    return f"{estimator.origin}, {size}{leaves}"
