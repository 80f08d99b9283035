"""Keeps apart the rows that differ only in the sign of a zero, which a subquery may merge."""

from dataclasses import replace

from treecompile.ir import Model
from treecompile.lowering.inputs import InputPlan
from treecompile.lowering.programs import derived_program
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.rewriting import rewritten
from treecompile.targets.sql.formulas.signed_zeros import signed_zeros
from treecompile.targets.sql.writing.derived import input_bounds
from treecompile.targets.sql.writing.inputs import Inputs
from treecompile.targets.sql.writing.lines import Lines, refusing
from treecompile.targets.sql.writing.stages import Stages

_ABOUT_ROW_BY_ROW = "or rows that differ only in the sign of a zero would share one answer"
_ABOUT_OLD_VERSIONS = (
    "A formula may divide by these. Where a subquery takes -0.0 for 0, that gets no answer."
)


def features_at_risk(model: Model, dialect: Dialect) -> list[int]:
    """List the features in which an expression could mistake -0.0 for 0, and divide by it."""
    if dialect.merged_zeros is None or not model.derived:
        return []
    program = derived_program(model, InputPlan.of(model).derived)
    bounds = [input_bounds(feature, dialect) for feature in model.features]
    signed = signed_zeros(*rewritten(program, bounds, dialect))
    return [at for at, each in enumerate(model.features) if at in signed and each.kind == "number"]


def keep_zeros_apart(model: Model, dialect: Dialect, inputs: Inputs, stages: Stages) -> Lines:
    """Prepare the subquery, and give the arms of a CASE to go around it.

    Where rows are merged all the same, the subquery answers for 0 and the arms refuse -0.0.
    """
    zeros, tests = dialect.merged_zeros, []
    if zeros is None:
        return []
    for index in features_at_risk(model, dialect):
        stages.condition = f"{zeros.row_by_row} -- {_ABOUT_ROW_BY_ROW}"
        own = inputs.by_feature[index]
        is_zero = f"{zeros.is_unavoidable} AND {own.reading.value} = 0"
        value = f"CASE WHEN {is_zero} THEN 0 ELSE {own.reading.value} END"
        inputs.by_feature[index] = replace(own, reading=replace(own.reading, value=value))
        tests.append(f"{zeros.is_unavoidable} AND {zeros.is_negative.format(own.column)}")
    return refusing(tests, _ABOUT_OLD_VERSIONS) if tests else []
