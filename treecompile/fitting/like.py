"""Retraining as an earlier model was trained, and saying what has changed since."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from treecompile.errors import listing, option, require
from treecompile.ir import Feature, Label, Model, Target
from treecompile.train.estimators.families import FAMILIES

_MODEL_OF_ORIGIN = {kinds[0].origin: name for name, kinds in FAMILIES.items()}
_SIZE_OPTIONS = ("model", "max_nodes", "max_bytes")


def options_like(earlier: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """Give the options that an earlier model was trained with, less those that are given anew."""
    require(
        not earlier.is_imported
        and len(earlier.output.targets) == 1
        and earlier.origin in _MODEL_OF_ORIGIN,
        f"{option('like')} takes a model of one label that treecompile trained.",
    )
    (target,) = earlier.output.targets
    options = {
        "label": target.name,
        "task": "classification" if target.classes else "regression",
        **(_evident_options(earlier) if earlier.training is None else earlier.training),
    }
    if given.keys() & _SIZE_OPTIONS:  # the earlier hyperparameters may not suit another kind
        own: tuple[str, ...]
        own = ("label", "task", "na", "skip_unlabelled", "weight", "time", "group")
        deciding = ("threshold", "positive_class", "input_dtype", "unknown", "class_weight")
        if "max_bytes" in given:
            own += ("precision",)
        options = {
            name: options[name] for name in (*own, *deciding, "random_state") if name in options
        }
    return {name: value for name, value in options.items() if name not in given}


def _evident_options(model: Model) -> dict[str, Any]:
    """Read what can be told of the options from a model that does not record them."""
    sentinels = {sentinel for feature in model.features for sentinel in feature.sentinels}
    return {
        "model": _MODEL_OF_ORIGIN[model.origin],
        "weight": model.weight_column,
        "na": [repr(sentinel) for sentinel in sorted(sentinels)],
    }


def changes(earlier: Model, features: Sequence[Feature], target: Target) -> Iterator[str]:
    """Say, a sentence for each, how the new table differs from the one behind the earlier model."""
    if earlier.training is None:
        yield (
            "The earlier model does not record its hyperparameters or threshold, so those that are "
            "not given take their defaults."
        )
    yield from _new_and_gone(
        f"The label {target.name!r}", earlier.output.targets[0].classes, target.classes
    )
    before = {feature.name: feature for feature in earlier.features}
    for feature in features:
        if (old := before.get(feature.name)) is None:
            continue
        if _kind(old) != _kind(feature):
            yield f"{feature.name!r} held {_kind(old)}, and now holds {_kind(feature)}."
        else:
            yield from _new_and_gone(repr(feature.name), old.words, feature.words)
        if old.full_percentage != feature.full_percentage and feature.kind == "number":
            yield f"{feature.name!r} held {_scale(old)}, and now holds {_scale(feature)}."


def _new_and_gone(subject: str, before: Sequence[Label], now: Sequence[Label]) -> Iterator[str]:
    for verb, values, others in (
        ("now has", now, set(before)),
        ("no longer has", before, set(now)),
    ):
        if differing := [value for value in values if value not in others]:
            yield f"{subject} {verb} {listing(differing, 5)}."


def _kind(feature: Feature) -> str:
    if not feature.is_category:
        return "dates" if feature.is_date else "numbers"
    if feature.is_text:
        return "text"
    return "booleans" if feature.is_boolean else "numbered categories"


def _scale(feature: Feature) -> str:
    if feature.full_percentage is None:
        return "plain numbers"
    return f"percentages, with 100% as {feature.full_percentage:g}"
