"""What the C templates print."""

from dataclasses import dataclass

import numpy as np

from treecompile.backends.c.constants import Constant, narrowed
from treecompile.backends.c.nested import Nested, lower_nested
from treecompile.backends.c.spelling import Enums, name_enums
from treecompile.backends.c.tables import Tables, lower_tables
from treecompile.emit_options import EmitOptions
from treecompile.errors import require
from treecompile.ir import Forest, Model
from treecompile.ir.arrays import Ints
from treecompile.ir.inputs import known_numbers

MOST_NESTED_CUTS = 50_000  # compilers take minutes over more
_MOST_READABLE_CUTS = 255
_MOST_STACK_BYTES = 60_000  # the rest of the promised 64 KB is for the frames themselves


@dataclass(frozen=True)
class Rule:
    """The values of one feature that get an answer."""

    feature: int
    low: float
    high: float
    takes_missing: bool
    first_known: int
    n_known: int  # if not zero, only these values between low and high


@dataclass(frozen=True)
class Plan:
    enums: Enums
    nested: Nested | None
    tables: Tables | None
    rules: list[Rule]
    sorted_texts: list[tuple[int, str, int]]  # feature, category, code
    constants: list[Constant]
    needs_libm: bool
    compares_scores: bool


def lower(model: Model, options: EmitOptions) -> Plan:
    forest = model.forest
    enums = name_enums(model, options.c_prefix)
    nested, tables = None, None
    if _is_nested(model, options.layout):
        nested = lower_nested(model, enums)
        stack_bytes = 8 * len(model.features)
        constants = _leaf_constants(forest, np.arange(len(forest.values)))
        constants = constants if nested.returns == "row" else []
    else:
        tables = lower_tables(model)
        stack_bytes = 2 * len(tables.ranking.inputs) * tables.rank_bytes
        constants = tables.constants + _leaf_constants(forest, tables.value_rows)
    require(
        stack_bytes + 16 * model.output.n_raw <= _MOST_STACK_BYTES,
        "This model has too many features or classes for the 64 KB of stack that generated C may "
        f"use. {'Use --layout tables.' if nested else 'Train it on fewer.'}",
    )
    rules, known = _rules(model)
    targets = model.output.targets
    return Plan(
        enums=enums,
        nested=nested,
        tables=tables,
        rules=rules,
        sorted_texts=_sorted_texts(model),
        constants=constants + known,
        needs_libm=any(
            target.link not in ("identity", "signed_square", "step") for target in targets
        ),
        compares_scores=any(len(target.contenders) > 1 for target in targets),
    )


def _is_nested(model: Model, layout: str) -> bool:
    forest = model.forest
    n_categories = np.array([len(feature.categories) for feature in model.features])
    # A set prints as one comparison for each member, and may have half the categories.
    n_tests = np.maximum(forest.cuts.lengths, n_categories[forest.feature] // 2)[forest.splits]
    size = int(n_tests.clip(min=1).sum())
    if layout == "nested":
        require(
            size <= MOST_NESTED_CUTS,
            f"This model would be about {size:,} comparisons of nested C, which would take minutes "
            f"to compile; the limit is {MOST_NESTED_CUTS:,}. Use --layout tables.",
        )
    is_small = size <= _MOST_READABLE_CUTS and len(model.features) <= 4096
    return layout == "nested" or size == 0 or (layout == "auto" and is_small)


def _leaf_constants(forest: Forest, rows: Ints) -> list[Constant]:
    constants = [Constant("leaf_values", forest.values[rows])]
    if forest.linear is not None:
        linear = forest.linear.take(rows)
        constants += [
            Constant("linear_constants", linear.constant),
            Constant("linear_starts", narrowed(linear.features.starts)),
            Constant("linear_features", narrowed(linear.features.items)),
            Constant("linear_coefficients", linear.coefficients.items),
        ]
    return constants


def _rules(model: Model) -> tuple[list[Rule], list[Constant]]:
    rules = []
    known: list[float] = []
    for index, feature in enumerate(model.features):
        if feature.refuses_any:
            own = sorted(known_numbers(feature).tolist()) if feature.refuses_unknown else []
            takes_missing = not feature.refuses_missing
            rules.append(Rule(index, *feature.limits, takes_missing, len(known), len(own)))
            known += own
    return rules, [Constant("known_values", np.array(known))] if known else []


def _sorted_texts(model: Model) -> list[tuple[int, str, int]]:
    """In the order of their UTF-8 bytes, which is that of their code points."""
    texts = [
        (index, str(category), code)
        for index, feature in enumerate(model.features)
        if feature.is_text
        for code, category in enumerate(feature.categories)
    ]
    classes = [str(label) for target in model.output.targets for label in target.classes]
    for text in [text for _, text, _ in texts] + classes:
        require("\0" not in text, f"{text!r} holds a null character, which ends a string in C.")
    return sorted(texts)
