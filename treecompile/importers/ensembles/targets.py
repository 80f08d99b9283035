"""Wrappers that change what is predicted: a model for each output, or a transformed target."""

from dataclasses import replace
from typing import Any

from treecompile.errors import option, require
from treecompile.importers.ensembles.inverses import inverse_step
from treecompile.importers.ensembles.members import Ensemble, fitted, import_parts
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source


def from_multi_output(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    parts = import_parts(fitted(wrapper, "estimators_"), hints, import_inner)
    require(
        hints.classes is None,
        f"{option('classes')} names the classes of one target, but this model has {len(parts)}.",
    )
    ensemble, targets = Ensemble(wrapper, parts), []
    for index, part in enumerate(parts):
        own, first = part.target, ensemble.joined.raw_steps(index)
        decided_after = len(first) + own.decided_after if own.classes else 0
        steps = first + own.steps
        targets.append(
            replace(own, name=f"target_{index}", steps=steps, decided_after=decided_after)
        )
    return ensemble.source(*targets, has_outputs=all(part.source.has_outputs for part in parts))


def from_transformed_target(wrapper: Any, hints: Hints, import_inner: Importer) -> Source:
    source = import_inner(fitted(wrapper, "regressor_"), hints)
    model = source.model
    require(not model.output.is_classifier, "TransformedTargetRegressor needs a regressor.")
    targets = tuple(
        replace(target, steps=(*target.steps, inverse_step(wrapper.transformer_, index)))
        for index, target in enumerate(model.output.targets)
    )
    origin = f"{type(wrapper).__name__} over {model.origin}"
    model = replace(model, output=replace(model.output, targets=targets), origin=origin)
    return replace(source, model=model, outputs=None)
