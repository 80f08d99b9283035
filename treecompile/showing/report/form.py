"""The fields of the report's form."""

import math
from dataclasses import dataclass

import numpy as np

from treecompile.formatting import legible
from treecompile.ir import Feature, Forest, Model
from treecompile.ir.arrays import Floats
from treecompile.lowering.formula_words import column_formulas
from treecompile.lowering.header import feature_facts, used_columns
from treecompile.lowering.rules import category_word, value_words
from treecompile.showing.data.measures import importances
from treecompile.showing.data.observations import Observations
from treecompile.showing.report.example import example_from_rows, example_from_trees
from treecompile.showing.words.abridging import abridged_labels

_MOST_DERIVED_UNFOLDED = 12


@dataclass(frozen=True)
class Field:
    """An input to type or choose, or a derived column that shows its value."""

    column: int
    name: str
    choices: list[str]  # by code, for a category
    example: str  # as it would be typed, or a category's code
    importance: str
    bar: str  # its width
    facts: str


@dataclass(frozen=True)
class Form:
    inputs: list[Field]
    derived: list[Field]
    example_source: str  # a sentence

    @property
    def shows_derived(self) -> bool:
        return len(self.derived) <= _MOST_DERIVED_UNFOLDED


def form_of(model: Model, shown: Forest, seen: Observations | None) -> Form:
    """List every column, the most important first. `shown` has the trees without sentinels."""
    if seen is None:
        example = example_from_trees(model, shown)
        source = "Each lies near the middle of where the trees cut that input."
    else:
        example = example_from_rows(model, seen.encoded)
        source = "Each is its column's median or commonest value in the data."
    shares, used = _with_inherited(model, importances(model)), used_columns(model)
    largest = shares.max() or 1
    examples = [*map(_as_typed, model.features, example), *("" for _ in model.derived.columns)]
    kinds = [*map(_kind, model.features), *column_formulas(model)]
    fields = [
        Field(
            column=index,
            name=legible(model.columns[index].name),
            choices=_choices(model.columns[index]),
            example=examples[index],
            importance=f"{shares[index]:.1%}",
            bar=f"{shares[index] / largest:.1%}",
            facts="; ".join([kinds[index], *feature_facts(model.columns[index], index in used)]),
        )
        for index in np.argsort(-shares, kind="stable").tolist()
    ]
    n_features = len(model.features)
    return Form(
        inputs=[field for field in fields if field.column < n_features],
        derived=[field for field in fields if field.column >= n_features],
        example_source=source,
    )


def _with_inherited(model: Model, shares: Floats) -> Floats:
    """Add each derived column's importance, in equal parts, to the features behind it."""
    credited = shares.copy()
    for index, share in enumerate(shares[len(model.features) :]):
        if behind := model.derived.features_behind([index]):
            credited[behind] += share / len(behind)
    return credited


def _choices(feature: Feature) -> list[str]:
    choices = list(map(category_word, abridged_labels(feature.categories)))
    return [*choices, "(another value)"] if choices and not feature.refuses_unknown else choices


def _as_typed(feature: Feature, value: float) -> str:
    return "" if math.isnan(value) else value_words(feature)(value)


def _kind(feature: Feature) -> str:
    if feature.is_category:
        return f"one of {len(feature.categories):,} categories"
    return "a date" if feature.is_date else "a number"
