"""The stages before the trees: the columns as they are read, and those derived from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from treecompile.ir import Feature, Model
from treecompile.lowering.identifiers import words
from treecompile.lowering.programs import derived_program
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.bounds import Bounds
from treecompile.targets.sql.formulas.printing import printed
from treecompile.targets.sql.writing.inputs import Input, Inputs
from treecompile.targets.sql.writing.lines import Lines, indented, refusing, unless
from treecompile.targets.sql.writing.stages import Column, Stages
from treecompile.targets.sql.writing.trees import Operand, Trees, category, require_short_column

_LATEST_SECOND = 1e13  # of any engine's dates
_MICROSECOND = 1e-6


@dataclass(frozen=True)
class Prepared:
    """What the trees read, and the tests that leave a row without an answer."""

    trees: Trees
    refusals: Lines  # arms of a CASE
    refusals_read: list[str]

    def unless_refused(self, answer: Column) -> Column:
        lines = unless(self.refusals, answer.lines, answer.is_case)
        reads, is_case = [*answer.reads, *self.refusals_read], answer.is_case or bool(self.refusals)
        return replace(answer, name=None, lines=lines, reads=reads, is_case=is_case)


def add_columns(
    model: Model, dialect: Dialect, inputs: Inputs, stages: Stages, kept: Sequence[Column] = ()
) -> Prepared:
    """Append a stage that reads each column once, and those that compute the derived columns."""
    operands, columns, arguments = inputs.operands, list(kept), {}
    for index in _read_ahead(model, inputs, stages):
        feature, own = model.features[index], inputs.by_feature[index]
        name = _column_name(feature, dialect, stages)
        columns.append(Column(name, own.lines, comment=stages.once(own.reading.comment)))
        operands[index], arguments[index] = Operand(name, name), name
    for index in inputs.behind_derived:
        if (feature := model.features[index]).is_category:
            arguments[index] = stages.names.claim(f"code_of_{words(feature.name)}")
            columns.append(
                Column(arguments[index], _code(feature, inputs.by_feature[index], dialect))
            )
    flags = []
    # Variables leave the row's own columns in sight, and the tests then go around the expression.
    if not stages.variables and ((refusals := inputs.refusals()) or not columns):
        flags.append(stages.names.claim("is_valid"))
        columns.append(Column(flags[0], unless(refusals, ["1"])))
    if columns:
        stages.add("inputs", columns)
    operands |= _add_derived(model, dialect, inputs, stages, arguments)
    for index, operand in operands.items():
        if operand.name:
            operands[index] = replace(operand, value=stages.reference(operand.name))
    trees, tests = Trees(model, dialect, operands), [f"{flag} IS NULL" for flag in flags]
    checks = [check for check in inputs.plan.checks if check.column >= len(model.features)]
    if not checks:
        return Prepared(trees, refusing(tests), flags)
    tests += [test for check in checks for test in trees.refusals(check)]
    reads = [*flags, *(operands[check.column].value for check in checks)]
    if stages.variables:
        return Prepared(trees, refusing(tests), [])
    flag = stages.names.claim("is_accepted")
    stages.add("checks", [Column(flag, unless(refusing(tests), ["1"]), reads)])
    return Prepared(trees, refusing([f"{flag} IS NULL"]), [flag])


def _read_ahead(model: Model, inputs: Inputs, stages: Stages) -> list[int]:
    """List the features that get a column of their own. Variables hold only numbers."""
    tested = {index for index in model.forest.used_features if index < len(model.features)}
    if stages.variables:
        holds_all = stages.variables.holds_all_numbers
        features = ((index, model.features[index]) for index in tested)
        tested = {i for i, each in features if each.is_date or (holds_all and not each.is_text)}
    numbers = {index for index in inputs.behind_derived if not model.is_category[index]}
    return sorted(tested | numbers)


def _column_name(feature: Feature, dialect: Dialect, stages: Stages) -> str:
    """Name a column as the user does, where that is safe.

    SQLite silently renames a column that is called true or false, and an alias in ClickHouse, like
    any variable, would hide the column that it is named after.
    """
    is_safe = dialect.has_column_lists and not stages.variables
    if is_safe and feature.name.lower() not in ("true", "false"):
        return dialect.name(feature.name)
    return stages.names.claim(f"x_{words(feature.name)}")


def _code(feature: Feature, own: Input, dialect: Dialect) -> Lines:
    """Write the position of a column's value among the categories."""
    require_short_column(len(feature.categories), dialect)
    value, number = own.operand.value, dialect.number
    arms = [
        f"WHEN {category(label, dialect)} THEN {number(code)}"
        for code, label in enumerate(feature.categories)
    ]
    unknown = f"ELSE CASE WHEN {value} IS NOT NULL THEN {number(feature.unknown_code)} END"
    return [f"CASE {value}", *indented([*arms, unknown]), "END"]


def _add_derived(
    model: Model, dialect: Dialect, inputs: Inputs, stages: Stages, arguments: dict[int, str]
) -> dict[int, Operand]:
    wanted = inputs.plan.derived
    if not wanted:
        return {}
    names = [stages.names.claim(f"d_{words(model.columns[index].name)}") for index in wanted]
    given = [
        (arguments.get(index, ""), input_bounds(feature, dialect))
        for index, feature in enumerate(model.features)
    ]
    program = printed(derived_program(model, wanted), given, names, dialect, stages.names)
    stages.add_formulas("derived", program.formulas, program.comment)
    return {index: Operand(name, name) for index, name in zip(wanted, names, strict=True)}


def input_bounds(feature: Feature, dialect: Dialect) -> Bounds:
    """Bound a feature. Its limits do not count, as a refused row must raise no error either."""
    if feature.is_category:
        bounds = Bounds.of([0, 1, feature.unknown_code])
    elif feature.is_date:
        bounds = Bounds.of([-_LATEST_SECOND, _MICROSECOND, _LATEST_SECOND])
    elif dialect.infinity is None:
        bounds = Bounds(infinities=frozenset())
    else:
        bounds = Bounds()
    return replace(bounds, may_be_missing=True)
