"""Reading a table, training on it and scoring the model."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from treecompile.errors import require
from treecompile.fitting.like import changes
from treecompile.fitting.options import FitOptions
from treecompile.fitting.result import Fit
from treecompile.ir import Model
from treecompile.ir.edits.sentinels import with_sentinels
from treecompile.ir.edits.spellings import with_spellings
from treecompile.ir.predicting.inputs import encode
from treecompile.loading import load
from treecompile.stamp import family
from treecompile.tables import EXAMPLE_CREDIT, example_table, read_training_table
from treecompile.tables.training import Choices
from treecompile.train import Estimator, Score, Trial
from treecompile.train.data.digest import rows_digest
from treecompile.train.data.labels import read_labels
from treecompile.train.data.table import read_table
from treecompile.train.estimators.families import estimator_of
from treecompile.train.progress import Progress, part_of
from treecompile.train.scoring.diagnosis import (
    overfitted_score,
    score_on_later_rows,
    score_on_new_rows,
)
from treecompile.train.scoring.held_out import Validation, with_groups
from treecompile.train.scoring.leaks import likely_leaks
from treecompile.train.selection.auto import try_kinds
from treecompile.train.selection.by_size import try_sizes
from treecompile.train.selection.search import Search

if TYPE_CHECKING:
    from treecompile.fitting.by_bytes import ByteSearch


def fit(data: Any, *, on_progress: Progress | None = None, **options: Any) -> Fit:
    """Train on a table and score the model, as `treecompile train` does with the same options."""
    require(data is not None, "Give a frame, or the path of a table.")
    return Training(data, FitOptions.of(options)).run(on_progress)


class Training:
    """A table that has been read and is ready to train on. None stands for the built-in table."""

    def __init__(self, data: Any, options: FitOptions) -> None:
        self._options = options
        self._is_example = data is None
        self._byte_search: ByteSearch | None = None
        self.table = read_training_table(
            example_table() if data is None else data,
            options.reading,
            like=options.like.features if options.like else (),
            **{field.name: getattr(options, field.name) for field in fields(Choices)},
        )
        table = self.table
        self.notes = list(table.notes)
        if self._is_example:
            self.notes.insert(
                0, f"No DATA was given, so this trains on the built-in table. {EXAMPLE_CREDIT}"
            )
        self.family = family(table.features.columns, [str(table.labels.name)], self._is_example)
        self._rows = read_table(table.features)
        self._labels = read_labels(
            table.labels, len(self._rows), table.weights, as_classes=table.task == "classification"
        )
        if table.group is not None:
            self._labels = with_groups(self._labels, table.group)
        self._params = options.params_for(table.task, self._labels.targets[0].classes)
        if options.like:
            features = [table.as_read(feature) for feature in self._rows.features]
            self.notes += changes(options.like, features, self._labels.targets[0])

    def run(self, on_progress: Progress | None = None) -> Fit:
        """Score the model that was asked for, or search for one, and then train it on all rows."""
        rows, labels = self._rows, self._labels
        validation = Validation.of(rows, labels, self.table.time, self.table.group)
        estimator, score, trials = self._scored(validation, part_of(on_progress, 0, 2))
        shuffled, on_new_rows, differing = None, None, list[str]()
        if validation and score and self.table.time is None:
            on_new_rows, differing = score_on_new_rows(estimator, validation, score, self._deciding)
        del validation  # which holds a copy of the rows
        if score and self.table.time is None:
            later = score_on_later_rows(estimator, rows, labels, score, self._deciding)
            if later:
                score, shuffled = later, score
        estimator.fit_table(rows, labels, part_of(on_progress, 1, 2))
        model, overfitted = self._finished(estimator, score), None
        if score and self._options.models == ["tree"] and not self._options.is_search:
            overfitted = overfitted_score(model, rows, labels, shuffled or score)
        return Fit(
            model=model,
            score=score,
            notes=self.notes,
            leaks=likely_leaks(rows, labels),
            trials=trials,
            shuffled_score=shuffled,
            new_rows_score=on_new_rows,
            differing=differing,
            overfitted_score=overfitted,
            out_of_bag=getattr(estimator, "oob_score_", None),
            footprint=self._byte_search.footprint(model) if self._byte_search else None,
        )

    def _scored(
        self, validation: Validation | None, on_progress: Progress | None
    ) -> tuple[Estimator, Score | None, list[Trial]]:
        """Settle on an untrained estimator, and give its score and the trials that chose it."""
        options = self._options
        if not options.is_search:
            estimator = estimator_of(options.models[0], self.table.task, self._params)
            if validation is None:
                return estimator, None, []
            predictions = validation.predict(estimator, on_progress, self._deciding)
            return estimator, validation.score(predictions), []
        search = Search(validation, self._deciding)
        if options.max_bytes is not None:
            search = self._byte_search = self._by_bytes(validation, options.max_bytes, on_progress)
            trials = search.frontier
        elif options.max_nodes is None:
            try_kinds(search, self._params, on_progress)
            trials = search.trials
        else:
            try_sizes(search, options.max_nodes, options.models, self._params, on_progress)
            trials = search.frontier
        return search.frontier[-1].estimator.untrained_copy(), search.score, trials

    def _by_bytes(
        self, validation: Validation | None, max_bytes: int, on_progress: Progress | None
    ) -> "ByteSearch":
        from treecompile.fitting.by_bytes import ByteSearch  # which waits for the C target

        options = self._options
        search = ByteSearch(
            validation,
            self._deciding,
            lambda estimator: self._finished(estimator, None),
            max_bytes,
            options.precision or "float64",
        )
        search.run(options.max_nodes, options.models, self._params, on_progress)
        return search

    def _deciding(self, model: Model) -> Model:
        """Give a model the threshold that was asked for."""
        options = self._options
        return load(model, threshold=options.threshold, positive_class=options.positive_class)

    def _finished(self, estimator: Estimator, score: Score | None) -> Model:
        """Make the model read its inputs as the table was read, and note how it was trained."""
        table, options = self.table, self._options
        model = with_sentinels(estimator.model_, table.sentinels)
        model = with_spellings(model, table.spellings)
        (target,) = model.output.targets
        target = replace(target, full_percentage=table.full_percentages[target.name])
        blocks = (encode(model.features, rows) for rows in model.binder.blocks(table.features))
        model = replace(
            model,
            output=replace(model.output, targets=(target,)),
            features=tuple(map(table.as_read, model.features)),
            is_example=self._is_example,
            weight_column=options.weight,
            has_class_weights=self._params.get("class_weight") is not None,
            rows_digest=rows_digest(model.features, blocks),
        )
        model = load(
            self._deciding(model), input_dtype=options.input_dtype, unknown=options.unknown
        )
        return replace(model, training=options.as_note(), score=score.as_note() if score else None)
