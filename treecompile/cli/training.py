"""From a file and options to a model, saying what was inferred on the way."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from treecompile import train
from treecompile.cli.console import note, progress, result
from treecompile.cli.options import pick
from treecompile.errors import require
from treecompile.ir import Model
from treecompile.ir.sentinels import with_sentinels
from treecompile.ir.stamp import family
from treecompile.loading import load
from treecompile.tables import EXAMPLE_CREDIT, ReadOptions, example_table, read_training_table

_ESTIMATORS: dict[tuple[str, str], type[train.Estimator]] = {
    ("tree", "classification"): train.DecisionTreeClassifier,
    ("tree", "regression"): train.DecisionTreeRegressor,
    ("forest", "classification"): train.RandomForestClassifier,
    ("forest", "regression"): train.RandomForestRegressor,
}
_PARAMETERS = {
    model: {field.name for field in fields(kind)} for (model, _), kind in _ESTIMATORS.items()
}


class Training:
    def __init__(self, data: Path | None, options: Mapping[str, Any]) -> None:
        self._is_example = data is None
        if data is None:
            note(f"No DATA was given, so this trains on the built-in table. {EXAMPLE_CREDIT}")
        self.table = read_training_table(
            data or example_table(),
            pick(ReadOptions, options),
            label=options["label"],
            task=options["task"],
            drop=options["drop"],
            categorical=options["categorical"],
            ordered=dict(options["ordered"]),
        )
        for line in self.table.notes:
            note(line)
        self._estimator = _estimator(options["model"] or "tree", self.table.task, options)
        keywords = ("threshold", "positive_class", "input_dtype")
        self._model_options = {keyword: options[keyword] for keyword in keywords}
        label = str(self.table.labels.name)
        self.family = family(self.table.features.columns, [label], self._is_example)

    def fit(self) -> Model:
        table = self.table
        with progress("Training") as advance:
            model = self._estimator.fit(table.features, table.labels, on_progress=advance).model_
        model = with_sentinels(model, table.sentinels)
        features = [replace(f, note=table.column_notes.get(f.name, "")) for f in model.features]
        model = replace(model, features=tuple(features), is_example=self._is_example)
        return load(model, **self._model_options)

    def report(self, model: Model) -> None:
        result(f"Model: {model.origin} ({model.size})")
        with progress("Scoring") as advance:
            score = train.held_out_score(
                self._estimator, self.table.features, self.table.labels, advance
            )
        rule = ", before --threshold" if score and model.output.targets[0].decision else ""
        result(f"Score: {score or 'too few rows to hold any out'}{rule}")


def _estimator(model: str, task: str, options: Mapping[str, Any]) -> train.Estimator:
    names = sorted(set().union(*_PARAMETERS.values()))
    given = {name: options[name] for name in names if options[name] is not None}
    for name in given:
        homes = [home for home, parameters in _PARAMETERS.items() if name in parameters]
        require(model in homes, f"--{name.replace('_', '-')} is for --model {' or '.join(homes)}.")
    return _ESTIMATORS[model, task](**given)
