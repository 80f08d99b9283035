"""What the C templates print, and the choice among the three layouts."""

from dataclasses import dataclass, replace

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import Model
from treecompile.lowering.inputs import InputPlan
from treecompile.lowering.layouts.compact import Compact, lower_compact
from treecompile.lowering.layouts.ranked.lookups import ComputedColumns
from treecompile.lowering.layouts.ranked.numbering import is_symmetric
from treecompile.passes import simplify
from treecompile.targets.c.constants import Constant, constants_of
from treecompile.targets.c.flash import Flash, avr_can_address
from treecompile.targets.c.formulas import Answers, DerivedBlock, Statements
from treecompile.targets.c.names import Enums, Texts, name_enums, name_texts
from treecompile.targets.c.options import COptions
from treecompile.targets.c.reals import DOUBLE, FLOAT, Real, float_tolerance
from treecompile.targets.c.refusals import Refusals, lower_refusals
from treecompile.targets.c.trees.explain import Explanation, lower_explanation
from treecompile.targets.c.trees.nested import Nested, lower_nested
from treecompile.targets.c.trees.tables import Tables, lower_tables
from treecompile.targets.c.trees.winners import leaf_winners

MOST_NESTED_TESTS = 50_000  # compilers take minutes over more
_MOST_READABLE_TESTS = 255
_MOST_SMALLER_TESTS = 24  # past these, the compact tables and their walk take less flash
_MOST_NESTED_COLUMNS = 4096  # nested code copies a row to the stack
_MOST_STACK_BYTES = 60_000  # the rest of the promised 64 KB is for the frames themselves


@dataclass(frozen=True)
class Plan:
    """One of `nested`, `tables` and `compact` is set."""

    model: Model
    real: Real
    enums: Enums
    texts: Texts
    tolerance: str | None  # on raw scores, if they are added in floats
    derived: list[str]  # statements, for one row
    derived_block: DerivedBlock | None
    refusals: Refusals | None
    nested: Nested | None
    tables: Tables | None
    compact: Compact | None
    answers: Answers | None  # unless a lone tree gives the class itself
    explanation: Explanation | None
    statements: Statements
    has_own_class_code: bool  # so that a program that only asks for the class links nothing else

    @property
    def constants(self) -> list[Constant]:
        """The arrays that go at the top of the file."""
        in_flash = self.flash.is_used
        tables = [replace(constant, is_in_flash=in_flash) for constant in self._model_constants]
        return self.statements.constants + tables

    @property
    def flash(self) -> Flash:
        """Only code in floats is meant for an AVR, whose doubles have 32 bits."""
        return Flash(self.real is FLOAT and bool(self._model_constants))

    @property
    def fits_an_avr(self) -> bool:
        return avr_can_address(self.constants)

    @property
    def _model_constants(self) -> list[Constant]:
        constants: list[Constant] = []
        if self.tables:
            constants += self.tables.constants
        elif self.compact:
            constants += constants_of(self.compact.arrays)
        elif self.nested and self.nested.leaves:
            constants += constants_of(self.nested.leaves.arrays)
        if self.has_start:
            start = self.model.output.start
            padded = [*start, *[0.0] * (self.n_sums - len(start))]
            constants.append(Constant("start", np.array(padded, self.real.dtype)))
        if self.refusals and self.refusals.known:
            constants.append(self.refusals.known)
        return constants + (self.explanation.constants if self.explanation else [])

    @property
    def needs(self) -> set[str]:
        """The helpers that the code calls."""
        needs = set(self.statements.needs)
        if self.model.forest.linear:
            needs |= {"rounded", "IS_MISSING"}
        if self.refusals and self.refusals.known:
            needs |= {"is_unknown", "IS_MISSING"}
        checks_missing = self.refusals and self.refusals.tests_missing
        if not self.nested or self.nested.tests_missing or checks_missing or self.explanation:
            needs.add("IS_MISSING")
        return needs

    @property
    def sizes(self) -> dict[str, int]:
        """The macros by which fixed code knows the model."""
        model = self.model
        return {
            "N_COLUMNS": len(model.columns if self.derived else model.features),
            "N_DERIVED": len(model.derived.columns) if self.derived else 0,
            "N_RAW": model.output.n_raw,
            "N_SUMS": self.n_sums,
        }

    @property
    def n_sums(self) -> int:
        return self.tables.n_sums if self.tables else self.model.output.n_raw

    @property
    def has_start(self) -> bool:
        """Whether the sums start from an array, and not from zeros or from one literal."""
        output = self.model.output
        return self.answers is not None and output.n_raw > 1 and any(output.start)

    @property
    def has_vectors(self) -> bool:
        return bool(self.tables or self.explanation)

    @property
    def needs_sized_integers(self) -> bool:
        return not self.nested or any(each.items.dtype.kind != "f" for each in self.constants)

    @property
    def has_string_tables(self) -> bool:
        kernels = self.tables.kernels if self.tables else []
        own = [constant for kernel in kernels for constant in kernel.constants]
        own += [self.derived_block.constants] if self.derived_block else []
        return any(constant.is_string for constant in self.constants + own)

    @property
    def has_long_strings(self) -> bool:
        return self.has_string_tables or self.texts.has_long_ones

    @property
    def stack_bytes(self) -> int:
        """The most that a prediction keeps on the stack."""
        model, size = self.model, self.real.size
        n_numbers = self.n_sums + (len(model.columns) if self.derived else 0)
        if self.nested:
            n_numbers += len(model.features)
        in_kernel = self.tables.stack_bytes if self.tables else 0
        return size * n_numbers + in_kernel + self.statements.stack_bytes


def lower(original: Model, options: COptions) -> Plan:
    real = FLOAT if options.precision == "float32" else DOUBLE
    require(
        real is DOUBLE or not options.explain,
        f"{option('explain', True)} needs doubles, so it cannot go with "
        f"{option('precision', 'float32')}.",
    )
    trees = simplify(original.over_columns)
    model = replace(original, forest=trees.forest)
    # A little more than the bound, so that rounding it to two digits cannot make it less.
    tolerance = f"{float_tolerance(model) * 1.05:.2g}" if real is FLOAT else None
    enums = name_enums(model, options.c_prefix)
    if _is_nested(trees, options):
        layout = "nested"
    else:
        layout = "compact" if options.optimize == "size" or real is FLOAT else "tables"
    if layout == "tables" and is_symmetric(original.forest):
        model = original  # the passes would spoil the symmetry, which is worth far more than they
    computed = _computed_columns(model, options.explain, is_ranked=layout == "tables")
    is_for_size = options.optimize == "size"
    has_own_class_code = is_for_size and model.output.is_classifier and not computed.columns
    winners = leaf_winners(trees, real) if has_own_class_code else None
    nested = lower_nested(trees, enums, real, winners) if layout == "nested" else None
    compact = (
        lower_compact(trees, real.dtype, winners, is_for_size) if layout == "compact" else None
    )
    tables = lower_tables(model, computed.lookups, enums) if layout == "tables" else None

    statements = Statements(real)
    returns_class = nested is not None and nested.returns == "class"
    plan = Plan(
        model=model,
        real=real,
        enums=enums,
        texts=name_texts(model, enums),
        tolerance=tolerance,
        derived=statements.derived(model, computed, enums),
        derived_block=statements.derived_block(model, computed)
        if tables and computed.columns
        else None,
        refusals=lower_refusals(model, enums, real),
        nested=nested,
        tables=tables,
        compact=compact,
        answers=None if returns_class else statements.answers(model.output),
        explanation=lower_explanation(original) if options.explain else None,
        statements=statements,
        has_own_class_code=has_own_class_code,
    )
    _check_stack(plan)
    return plan


def _computed_columns(model: Model, explains: bool, is_ranked: bool) -> ComputedColumns:
    if explains:  # which reads the value of every column
        return ComputedColumns.plain(model, range(len(model.features), len(model.columns)))
    if is_ranked:
        return ComputedColumns.for_ranking(model, InputPlan.of(model).derived)
    return ComputedColumns.plain(model, InputPlan.of(model).derived)


def _check_stack(plan: Plan) -> None:
    require(
        plan.stack_bytes <= _MOST_STACK_BYTES,
        "This model has too many features or classes for the 64 KB of stack that generated C may "
        f"use. With {option('optimize', 'size')}, only the classes and derived columns count.",
    )
    n_rows = int(bool(plan.derived)) + int(bool(plan.nested and plan.refusals))
    row_bytes = 8 * len(plan.model.columns) * n_rows
    require(
        not plan.explanation or plan.explanation.stack_bytes + row_bytes <= _MOST_STACK_BYTES,
        "These trees are too deep to explain within the 64 KB of stack that generated C may use. "
        f"Train with a lower {option('max_depth')}, or use {option('target', 'python')}.",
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
            f"to compile; the limit is {MOST_NESTED_TESTS:,}. Use {option('layout', 'tables')}.",
        )
    most = _MOST_SMALLER_TESTS if options.optimize == "size" else _MOST_READABLE_TESTS
    is_small = size <= most and len(model.features) <= _MOST_NESTED_COLUMNS
    return options.layout == "nested" or size == 0 or (options.layout == "auto" and is_small)
