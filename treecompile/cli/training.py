"""From a file and options to a model, saying what was inferred on the way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from treecompile import train
from treecompile.cli.console import note, progress, result
from treecompile.cli.options import pick
from treecompile.errors import require, suggestion
from treecompile.ir import Model
from treecompile.ir.edits.sentinels import with_sentinels
from treecompile.loading import load
from treecompile.stamp import family
from treecompile.tables import EXAMPLE_CREDIT, ReadOptions, example_table, read_training_table
from treecompile.train.estimators.families import FAMILIES, estimator_of, parameters_of
from treecompile.train.selection.by_size import SEARCHED_MODELS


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
        self._weights = None if options["weight"] is None else self._take_weights(options["weight"])
        self._weight_column = options["weight"]
        self._max_nodes = options["max_nodes"]
        self._models = _models(options)
        self._params = _params(self._models, self.table.task, options)
        if isinstance(self._params.get("class_weight"), dict):
            self._params["class_weight"] = _by_class(options["class_weight"], self.table.labels)
        self._frontier: list[train.Trial] = []
        keywords = ("threshold", "positive_class", "input_dtype", "unknown")
        self._model_options = {keyword: options[keyword] for keyword in keywords}
        label = str(self.table.labels.name)
        self.family = family(self.table.features.columns, [label], self._is_example)

    def fit(self) -> Model:
        table = self.table
        with progress("Training") as advance:
            self._estimator = self._train(advance)
        model = with_sentinels(self._estimator.model_, table.sentinels)
        (target,) = model.output.targets
        target = replace(target, full_percentage=table.full_percentages[target.name])
        model = replace(
            model,
            output=replace(model.output, targets=(target,)),
            features=tuple(map(table.as_read, model.features)),
            is_example=self._is_example,
            weight_column=self._weight_column,
            has_class_weights=self._params.get("class_weight") is not None,
        )
        return load(model, **self._model_options)

    def report(self, model: Model) -> None:
        if self._frontier:
            result(_size_table(self._frontier))
        result(f"Model: {model.origin} ({model.size})")
        score = self._frontier[-1].score if self._frontier else self._held_out_score()
        rule = ", before --threshold" if score and self._model_options["threshold"] else ""
        bias = "; the same rows chose the model, which flatters it" if self._frontier else ""
        result(f"Score: {score or 'too few rows to hold any out'}{rule}{bias}")
        if (out_of_bag := getattr(self._estimator, "oob_score_", None)) is not None:
            metric = "accuracy" if self._estimator.is_classifier else "R squared"
            result(f"Out of bag: {metric} {out_of_bag:.3f}")

    def _take_weights(self, name: str) -> "pd.Series[Any]":
        features = self.table.features
        require(
            name in features,
            f"--weight names {name!r}, which is not among the columns to learn from. "
            f"{suggestion(name, features.columns)}",
        )
        require(features[name].dtype.kind in "iuf", f"--weight needs numbers, unlike {name!r}.")
        note(f"{name!r} gives each row its weight, so the model does not read it.")
        self.table = replace(self.table, features=features.drop(columns=name))
        return features[name]

    def _train(self, advance: Callable[[float], None]) -> train.Estimator:
        table, weights = self.table, self._weights
        if self._max_nodes is None:
            estimator = estimator_of(self._models[0], table.task, self._params)
            return estimator.fit(table.features, table.labels, weights, on_progress=advance)
        search = train.best_within(
            self._max_nodes,
            table.features,
            table.labels,
            table.task,
            models=self._models,
            sample_weight=weights,
            on_progress=advance,
            **self._params,
        )
        self._frontier = search.frontier
        return search.best

    def _held_out_score(self) -> train.Score | None:
        table = self.table
        with progress("Scoring") as advance:
            return train.held_out_score(
                self._estimator, table.features, table.labels, advance, sample_weight=self._weights
            )


def _models(options: Mapping[str, Any]) -> Sequence[str]:
    if options["model"]:
        return [options["model"]]
    return ["tree"] if options["max_nodes"] is None else SEARCHED_MODELS


def _params(models: Sequence[str], task: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The hyperparameters that were given, each of which must suit one of the models."""
    known = {model: parameters_of(model, "classification") for model in FAMILIES}
    names = sorted(set().union(*known.values()))
    given = {name: options[name] for name in names if options.get(name) is not None}
    for name in given:
        flag = "--jobs" if name == "n_jobs" else f"--{name.replace('_', '-')}"
        homes = [model for model in FAMILIES if name in known[model]]
        require(set(models) & set(homes), f"{flag} is for --model {' or '.join(homes)}.")
        require(name in parameters_of(homes[0], task), f"{flag} is for classification.")
    return given


def _by_class(weights: Mapping[str, float], labels: "pd.Series[Any]") -> dict[Any, float]:
    """The same weights, under the classes that their names spell."""
    classes = {str(label): label for label in labels.unique().tolist()}
    for name in weights:
        require(name in classes, f"There is no class {name!r}. {suggestion(name, classes)}")
    return {classes[name]: weight for name, weight in weights.items()}


def _size_table(frontier: Sequence[train.Trial]) -> str:
    has_brier = frontier[0].score.brier is not None
    lines = [f"{'nodes':>8}  {frontier[0].score.metric:>9}{'  Brier' * has_brier}  model"]
    for trial in frontier:
        figures = f"{trial.score.figure:>9}" + (f"  {trial.score.brier:.3f}" if has_brier else "")
        lines.append(f"{trial.n_nodes:>8,}  {figures}  {_described(trial.estimator)}")
    return "\n".join(lines)


def _described(estimator: train.Estimator) -> str:
    n_trees = estimator.get_params().get("n_estimators")
    unit = "rounds" if "learning_rate" in estimator.get_params() else "trees"
    size = f"{n_trees} {unit} of " if n_trees else ""
    return f"{estimator.origin}, {size}up to {estimator.max_leaf_nodes:,} leaves"
