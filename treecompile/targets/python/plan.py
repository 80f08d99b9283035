"""What the Python templates print, and the choice between nested ifs and tables."""

from dataclasses import dataclass

import numpy as np

from treecompile.errors import require
from treecompile.formatting import number, quoted, shown
from treecompile.ir import Feature, Label, Model, Output
from treecompile.ir.inputs import takes_dtype, unpadded_codes
from treecompile.ir.shapes import column_names, spreadsheet_safe
from treecompile.lowering.conditions import accepted_values
from treecompile.lowering.layouts.linked import Explaining, linked_arrays, sparse_leaves
from treecompile.lowering.layouts.masks import lower_masks
from treecompile.lowering.rules import leaf_rules
from treecompile.passes import simplify
from treecompile.targets.python.expressions import Expressions, tuple_of
from treecompile.targets.python.nested import LoneTree, Sum, count_lines, lower_nested
from treecompile.targets.python.options import PythonOptions
from treecompile.targets.python.packed import Packed, pack

MOST_NESTED_LINES = 250_000  # Python takes about 3 KB of memory to compile each
_MOST_QUICK_LINES = 50_000  # which it compiles in under half a second


@dataclass(frozen=True)
class Tables:
    word_bytes: int | None  # of the leaf masks; None if the trees are walked
    has_sets: bool
    is_sparse: bool  # leaves hold only their values that are not zero
    group_size: int  # how many trees one turn of the loop adds to a lone score


@dataclass(frozen=True)
class Plan:
    """One of `lone_tree`, `sum` and `tables` is set."""

    model: Model
    features: list[str]
    types: list[str]
    variables: list[str]
    example_row: str
    classes: str
    answer_type: str
    refusals: list[tuple[str, int]]  # a test, and the feature that fails it
    lone_tree: LoneTree | None
    sum: Sum | None
    tables: Tables | None
    raw_steps: list[str]  # what follows each sum to make it a raw score
    arrays: list[Packed]
    categories: dict[int, list[str]]  # of the features whose codes the arrays compare
    explaining: Explaining | None
    class_scores: list[list[tuple[int, int]]]  # by target and class: its raw score, and its sign
    rules: dict[int, str]  # by leaf, if a single tree is explained
    csv_header: list[str]
    csv_escapes: dict[str, str]  # for labels that a spreadsheet would run
    strips_text: bool  # in a CSV file
    gap_categories: str  # pairs of a feature and a category that a CSV file spells as a gap
    unpadded_codes: list[str]  # pairs of a feature and a code of its that has lost its zeros
    trimmed: list[int]  # the features that ignore spaces around text
    wrong_dtypes: dict[str, list[str]]  # by feature, the numpy floats that it must not be given
    imports: set[str]


def lower(original: Model, options: PythonOptions) -> Plan:
    model = simplify(original)
    expressions = Expressions(model)
    refusals = [(expressions.test(c, negated=True), c.feature) for c in accepted_values(model)]
    trees: LoneTree | Sum | Tables
    arrays: list[Packed]
    if _is_nested(model, options.layout):
        trees, arrays = lower_nested(model, expressions), []
    else:
        trees, arrays = _lower_tables(model)
    explaining, rules = None, {}
    if options.explain:
        # The passes would change the weights that SHAP values and rules rest on.
        explaining = Explaining.of(original)
        arrays += pack({**linked_arrays(original), "left_shares": explaining.left_shares}, "shap_")
        rules = leaf_rules(original) if original.forest.n_trees == 1 else {}

    targets = model.output.targets
    classes = [tuple_of(map(shown, target.classes)) for target in targets]
    labels = [label for target in targets for label in target.classes]
    label_types = {type(label).__name__ for label in labels}
    label_type = "object" if len(label_types) > 1 else next(iter(label_types), "float")
    cells = [f"{quoted(feature.name)}: {shown(_example(feature))}" for feature in model.features]
    texts = [str(c) for feature in model.features if feature.is_text for c in feature.categories]
    gaps = [_pair(f, c) for f in model.features for c in ("", "?") if c in f.categories]
    return Plan(
        model=model,
        features=[quoted(name) for name in model.feature_names],
        types=["str" if feature.is_text else "float" for feature in model.features],
        variables=expressions.variables,
        example_row="{" + ", ".join(cells[:3] + ["..."] * (len(cells) > 3)) + "}",
        classes=classes[0] if len(targets) == 1 else tuple_of(classes),
        answer_type=label_type if len(targets) == 1 else f"list[{label_type}]",
        refusals=refusals,
        lone_tree=trees if isinstance(trees, LoneTree) else None,
        sum=trees if isinstance(trees, Sum) else None,
        tables=trees if isinstance(trees, Tables) else None,
        raw_steps=[_raw_steps(model.output, bias) for bias in model.output.bias],
        arrays=arrays,
        categories={
            i: list(map(shown, f.categories)) for i, f in enumerate(model.features) if f.categories
        },
        explaining=explaining,
        class_scores=_class_scores(model.output),
        rules={leaf: quoted(rule) for leaf, rule in rules.items()},
        csv_header=list(map(quoted, column_names(model.output)[0])),
        csv_escapes={
            shown(x): shown(spreadsheet_safe(x)) for x in labels if spreadsheet_safe(x) != x
        },
        strips_text=all(text == text.strip() for text in texts),
        gap_categories=tuple_of(gaps) if gaps else "",
        unpadded_codes=[_pair(f, code) for f in model.features for code in unpadded_codes(f)],
        trimmed=[index for index, feature in enumerate(model.features) if feature.trims],
        wrong_dtypes={
            quoted(f.name): [d for d in ("float32", "float64") if not takes_dtype(f, np.dtype(d))]
            for f in model.features
            if f.dtype_matters
        },
        imports=expressions.imports,
    )


def _is_nested(model: Model, layout: str) -> bool:
    n_lines = count_lines(model)
    require(
        layout != "nested" or n_lines <= MOST_NESTED_LINES,
        f"This model would be {n_lines:,} lines of nested Python, which would take gigabytes to "
        f"import; the limit is {MOST_NESTED_LINES:,}. Use --layout tables.",
    )
    return layout == "nested" or (layout == "auto" and n_lines <= _MOST_QUICK_LINES)


def _lower_tables(model: Model) -> tuple[Tables, list[Packed]]:
    forest, masks = model.forest, lower_masks(model.forest)
    arrays = masks.arrays if masks else linked_arrays(model)
    if cells := sparse_leaves(forest):
        del arrays["values"]
        arrays |= cells
    if linear := forest.linear:
        arrays["linear_constants"] = linear.constant
        arrays["linear_starts"] = linear.features.starts
        arrays["linear_features"] = linear.features.items
        arrays["linear_coefficients"] = linear.coefficients.items
    has_sets = bool(forest.cuts.lengths.max() > 1)
    sizes = range(1, 11) if model.output.n_raw == 1 and not linear else [1]
    group_size = max(size for size in sizes if forest.n_trees % size == 0)
    word_bytes = masks.word_bytes if masks else None
    return Tables(word_bytes, has_sets, bool(cells), group_size), pack(arrays)


def _class_scores(output: Output) -> list[list[tuple[int, int]]]:
    """Where two classes share a score, what raises it counts against the first."""
    return [
        [(span.start, -1), (span.start, 1)]
        if target.shares_score
        else [(score, 1) for score in range(span.start, span.stop)]
        for target, span in zip(output.targets, output.raw_spans, strict=True)
    ]


def _pair(feature: Feature, word: str) -> str:
    return f"({quoted(feature.name)}, {quoted(word)})"


def _example(feature: Feature) -> Label:
    return feature.categories[0] if feature.is_category else 1.5


def _raw_steps(output: Output, bias: float) -> str:
    return "".join(f" {operator} {number(by)}" for operator, by in output.steps(bias))
