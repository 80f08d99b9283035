"""What the C templates print, and the choice between the three layouts."""

from dataclasses import dataclass

import numpy as np

from treecompile.errors import require
from treecompile.ir import Forest, Model
from treecompile.lowering.layouts.linked import Explaining
from treecompile.passes import simplify
from treecompile.targets.c.compact import Compact, lower_compact
from treecompile.targets.c.constants import Constant
from treecompile.targets.c.explain import explain_constants, explain_stack_bytes
from treecompile.targets.c.layout import is_symmetric
from treecompile.targets.c.nested import Nested, lower_nested
from treecompile.targets.c.options import COptions
from treecompile.targets.c.reals import DOUBLE, FLOAT, Real, float_tolerance
from treecompile.targets.c.rules import Rule, lower_rules
from treecompile.targets.c.spelling import Enums, name_enums
from treecompile.targets.c.tables import Tables, lower_tables

MOST_NESTED_TESTS = 50_000  # compilers take minutes over more
_MOST_READABLE_TESTS = 255
_MOST_SMALLER_TESTS = 24  # past these, the compact tables and their walk take less flash
_LONGEST_C99_STRING = 4095
_MOST_STACK_BYTES = 60_000  # the rest of the promised 64 KB is for the frames themselves


@dataclass(frozen=True)
class Plan:
    """One of `nested`, `tables` and `compact` is set."""

    model: Model
    real: Real
    tolerance: float | None  # on raw scores, if they are added in floats
    enums: Enums
    nested: Nested | None
    tables: Tables | None
    compact: Compact | None
    rules: list[Rule]
    sorted_texts: list[tuple[int, str, int]]  # feature, category, code
    constants: list[Constant]
    has_long_strings: bool
    needs_libm: bool
    compares_scores: bool
    has_categories: bool
    explaining: Explaining | None
    explained: Forest  # before the passes, which would change the weights that SHAP rests on


def lower(original: Model, options: COptions) -> Plan:
    model = simplify(original)
    real = FLOAT if options.precision == "float32" else DOUBLE
    tolerance = float_tolerance(model) if real is FLOAT else None
    enums = name_enums(model, options.c_prefix)
    trees: Nested | Tables | Compact
    if _is_nested(model, options):
        trees = lower_nested(model, enums, real)
        stack_bytes = real.size * len(model.features)
    elif options.optimize == "size" or real is FLOAT:
        trees, stack_bytes = lower_compact(model, real), 0
    else:
        # The passes would spoil the symmetry, which is worth far more than what they save.
        trees = lower_tables(original if is_symmetric(original.forest) else model)
        stack_bytes = trees.stack_bytes
    require(
        stack_bytes + 16 * model.output.n_raw <= _MOST_STACK_BYTES,
        "This model has too many features or classes for the 64 KB of stack that generated C may "
        "use. With --optimize size, only the classes count.",
    )
    rules, known = lower_rules(model, real)
    constants, explaining = trees.constants + known, None
    if options.explain:
        require(
            real is DOUBLE, "--explain needs doubles, so it cannot go with --precision float32."
        )
        explaining = Explaining.of(original)
        constants += explain_constants(original, explaining)
        require(
            explain_stack_bytes(original, explaining) <= _MOST_STACK_BYTES,
            "These trees are too deep to explain within the 64 KB of stack that generated C may "
            "use. Train with a lower --max-depth, or use --target python.",
        )
    targets, texts = model.output.targets, _sorted_texts(model)
    strings = [text for _, text, _ in texts] + [str(c) for t in targets for c in t.classes]
    for text in strings:
        require("\0" not in text, f"{text!r} holds a null character, which ends a string in C.")
    return Plan(
        model=model,
        real=real,
        tolerance=tolerance,
        enums=enums,
        nested=trees if isinstance(trees, Nested) else None,
        tables=trees if isinstance(trees, Tables) else None,
        compact=trees if isinstance(trees, Compact) else None,
        rules=rules,
        sorted_texts=texts,
        constants=constants,
        has_long_strings=any(constant.is_string for constant in constants)
        or any(len(text.encode()) > _LONGEST_C99_STRING for text in strings),
        has_categories=any(feature.is_category for feature in model.features),
        explaining=explaining,
        explained=original.forest,
        needs_libm=any(t.link not in ("identity", "signed_square", "step") for t in targets),
        compares_scores=any(len(target.contenders) > 1 for target in targets),
    )


def _is_nested(model: Model, options: COptions) -> bool:
    forest = model.forest
    n_categories = np.array([len(feature.categories) for feature in model.features])
    # A set prints as one comparison for each member, and may have half the categories.
    n_tests = np.maximum(forest.cuts.lengths, n_categories[forest.feature] // 2)[forest.splits]
    size = int(n_tests.clip(min=1).sum())
    if options.layout == "nested":
        require(
            size <= MOST_NESTED_TESTS,
            f"This model would be about {size:,} comparisons of nested C, which would take minutes "
            f"to compile; the limit is {MOST_NESTED_TESTS:,}. Use --layout tables.",
        )
    most = _MOST_SMALLER_TESTS if options.optimize == "size" else _MOST_READABLE_TESTS
    is_small = size <= most and len(model.features) <= 4096
    return options.layout == "nested" or size == 0 or (options.layout == "auto" and is_small)


def _sorted_texts(model: Model) -> list[tuple[int, str, int]]:
    """In the order of their UTF-8 bytes, which is that of their code points."""
    return sorted(
        (index, str(category), code)
        for index, feature in enumerate(model.features)
        if feature.is_text
        for code, category in enumerate(feature.categories)
    )
