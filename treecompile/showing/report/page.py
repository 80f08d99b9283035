"""What the report's page holds."""

from dataclasses import dataclass, replace

import numpy as np

from treecompile.formatting import plain
from treecompile.ir import Feature, Model, Target
from treecompile.lowering.formula_words import column_formulas
from treecompile.lowering.header import feature_facts, used_columns
from treecompile.lowering.rules import category_word, value_words
from treecompile.showing.data.measures import importances
from treecompile.showing.data.observations import Observations
from treecompile.showing.pictures.drawing import svg
from treecompile.showing.report.payload import payload
from treecompile.showing.report.scores import score_sections
from treecompile.showing.words.rounding import short_cuts
from treecompile.showing.words.tree import Tree, with_trees
from treecompile.templating import render

MOST_NUMBERS = 5_000_000  # nodes and leaf values: with more, a browser is slow to open the file
_MOST_CLASSES = 30
_MOST_SAMPLED_CUTS = 10_000  # for the form's first row; the tops of the trees are enough
_TYPICAL_DATE = 1_704_067_200.0  # 2024-01-01


@dataclass(frozen=True)
class Field:
    """A row of the form: an input to type or choose, or a derived column that shows its value."""

    column: int
    name: str
    choices: list[str]  # by code, for a category
    first_value: str | None  # None for a derived column
    importance: str
    bar: str  # its width
    facts: str


def report(model: Model, tree: Tree, max_depth: int | None, seen: Observations | None) -> str:
    """Write the report on a whole model, with `tree` as its picture."""
    carried = _trees_that_fit(model, tree.whole)
    fields = _fields(model, carried)
    targets = ", ".join(plain(target.name) for target in model.output.targets)
    return render(
        "show/report.html.j2",
        title=f"{targets}: {plain(model.origin)}",
        size=model.size,
        predictions={plain(target.name): _about(target) for target in model.output.targets},
        assumptions=list(map(plain, model.assumptions)),
        scores=[] if seen is None else score_sections(model, seen),
        criterion=plain(model.forest.criterion or "the variance of the leaf values"),
        inputs=[field for field in fields if field.first_value is not None],
        derived=[field for field in fields if field.first_value is None],
        picture=svg(tree, max_depth),
        pictured=tree.number - 1,
        n_carried=carried.forest.n_trees,
        n_trees=model.forest.n_trees,
        payload=payload(carried),
    )


def _about(target: Target) -> str:
    if not target.classes:
        return "a number"
    words = "one of " + ", ".join(plain(str(label)) for label in target.classes[:_MOST_CLASSES])
    if len(target.classes) > _MOST_CLASSES:
        words += f" and {len(target.classes) - _MOST_CLASSES} more"
    if target.decision and target.decision.note:
        words += f" ({plain(target.decision.note)})"
    return words


def _trees_that_fit(model: Model, shown: Model) -> Model:
    """Give the model the trees of `shown`, or as many of the first as a page can carry."""
    forest = shown.forest
    n_trees = forest.n_trees * MOST_NUMBERS // (forest.n_nodes + forest.values.size)
    if n_trees < forest.n_trees:
        forest = with_trees(shown, np.arange(max(n_trees, 1))).forest
    return replace(model, forest=forest)


def _fields(model: Model, carried: Model) -> list[Field]:
    """List every column, the most important first."""
    shares, used = importances(model), used_columns(model)
    largest = shares.max() or 1
    first_values = [*_typical_row(carried), *(None for _ in model.derived.columns)]
    kinds = [*map(_kind, model.features), *column_formulas(model)]
    fields = []
    for index in np.argsort(-shares, kind="stable").tolist():
        column = model.columns[index]
        choices = list(map(category_word, column.categories))
        if choices and not column.refuses_unknown:
            choices.append("(another value)")
        fields.append(
            Field(
                column=index,
                name=plain(column.name),
                choices=choices,
                first_value=first_values[index],
                importance=f"{shares[index]:.1%}",
                bar=f"{shares[index] / largest:.1%}",
                facts="; ".join([kinds[index], *feature_facts(column, index in used)]),
            )
        )
    return fields


def _kind(feature: Feature) -> str:
    if feature.is_category:
        return f"one of {len(feature.categories)} categories"
    return "a date" if feature.is_date else "a number"


def _typical_row(model: Model) -> list[str]:
    """Give each feature its first category, or a middling cut. A real row might be private."""
    forest, row = model.forest, []
    tested = forest.feature[forest.cuts.owners[:_MOST_SAMPLED_CUTS]]
    in_formulas = set(model.derived.features_behind(range(len(model.derived.columns))))
    for index, feature in enumerate(model.features):
        cuts = np.sort(forest.cuts.items[: len(tested)][tested == index])
        if feature.is_category:
            value = 0.0
        elif cuts.size:
            value = short_cuts(cuts[[len(cuts) // 2]]).item()
        elif feature.is_date:
            value = _TYPICAL_DATE
        else:
            value = 1.0 if index in in_formulas else 0.0  # a formula may divide by it
        row.append(value_words(feature)(float(np.clip(value, *feature.limits))))
    return row
