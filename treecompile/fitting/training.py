"""Reading a table, training on it and scoring the model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from treecompile.fitting.options import FitOptions
from treecompile.fitting.result import Fit
from treecompile.ir import Model
from treecompile.ir.edits.sentinels import with_sentinels
from treecompile.loading import load
from treecompile.stamp import family
from treecompile.tables import EXAMPLE_CREDIT, example_table, read_training_table
from treecompile.train import Estimator
from treecompile.train.data.labels import read_labels
from treecompile.train.data.table import read_table
from treecompile.train.estimators.families import estimator_of
from treecompile.train.progress import Progress, part_of
from treecompile.train.scoring.held_out import Validation, with_groups
from treecompile.train.scoring.leaks import likely_leaks
from treecompile.train.selection.by_size import try_sizes
from treecompile.train.selection.search import Search


def fit(data: Any, *, on_progress: Progress | None = None, **options: Any) -> Fit:
    """Train on a table and score the model, as `treecompile train` does with the same options."""
    source = Path(data) if isinstance(data, str | os.PathLike) else data
    return Training(source, FitOptions.of(options)).run(on_progress)


class Training:
    """A table that has been read and is ready to train on. None stands for the built-in table."""

    def __init__(self, data: Any, options: FitOptions) -> None:
        self._options = options
        self._is_example = data is None
        self.table = read_training_table(
            example_table() if data is None else data,
            options.reading,
            label=options.label,
            task=options.task,
            drop=options.drop,
            numeric=options.numeric,
            categorical=options.categorical,
            ordered=options.ordered,
            weight=options.weight,
            time=options.time,
            group=options.group,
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

    def run(self, on_progress: Progress | None = None) -> Fit:
        """Score the model that was asked for, or search for one, and then train it on all rows."""
        options, scoring = self._options, part_of(on_progress, 0, 2)
        validation = Validation.of(self._rows, self._labels, self.table.time, self.table.group)
        if options.max_nodes is None:
            estimator = estimator_of(options.models[0], self.table.task, self._params)
            trials, score = [], None
            if validation:
                score = validation.score(validation.predict(estimator, scoring, self._deciding))
        else:
            search = Search(validation, self._deciding)
            try_sizes(search, options.max_nodes, options.models, self._params, scoring)
            trials, score = search.frontier, search.score
            estimator = trials[-1].estimator.untrained_copy()
        estimator.fit_table(self._rows, self._labels, part_of(on_progress, 1, 2))
        return Fit(
            model=self._finished(estimator),
            score=score,
            notes=self.notes,
            leaks=likely_leaks(self._rows, self._labels),
            trials=trials,
            out_of_bag=getattr(estimator, "oob_score_", None),
        )

    def _deciding(self, model: Model) -> Model:
        """Give a model the threshold that was asked for."""
        options = self._options
        return load(model, threshold=options.threshold, positive_class=options.positive_class)

    def _finished(self, estimator: Estimator) -> Model:
        """Make the model read its inputs as the table was read, and note how it was trained."""
        table, options = self.table, self._options
        model = with_sentinels(estimator.model_, table.sentinels)
        (target,) = model.output.targets
        target = replace(target, full_percentage=table.full_percentages[target.name])
        model = replace(
            model,
            output=replace(model.output, targets=(target,)),
            features=tuple(map(table.as_read, model.features)),
            is_example=self._is_example,
            weight_column=options.weight,
            has_class_weights=self._params.get("class_weight") is not None,
        )
        return load(self._deciding(model), input_dtype=options.input_dtype, unknown=options.unknown)
