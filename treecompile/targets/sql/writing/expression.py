"""Plans one expression, to paste into a query of the user's own."""

from dataclasses import replace

from treecompile.errors import option, require
from treecompile.ir import Label, Model
from treecompile.lowering.outline import Outline, answer_tree, is_lone_tree
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.writing.answers import (
    add_answers,
    answer_formulas,
    count_copies,
    written_out,
)
from treecompile.targets.sql.writing.columns import class_index
from treecompile.targets.sql.writing.derived import add_columns
from treecompile.targets.sql.writing.inputs import Inputs
from treecompile.targets.sql.writing.lines import between, comment_lines, indented, unless
from treecompile.targets.sql.writing.merged_zeros import keep_zeros_apart
from treecompile.targets.sql.writing.stages import Column, Plan, Select, Stages
from treecompile.targets.sql.writing.sums import add_raw_scores, count_tests, raw_score_formulas
from treecompile.targets.sql.writing.trees import Operand, Trees, require_short_column

_MOST_COPIES = 3  # of each value on average, in an expression that does without variables
_MOST_TESTS_TO_REPEAT = 40_000  # which leaves both copies well within MySQL's 16 MB
_TREES_PER_FEATURE = 2  # whose second copy saves what it costs to look at one feature
_ABOUT_ORDER = "Select a key beside it: the rows may come back in another order."
_ABOUT_THE_COPY = "The trees come twice: with care, and for all other rows with a quicker cast."


def plan_expression(model: Model, dialect: Dialect, probability: str | None) -> Plan:
    """Plan the expression for the prediction, or for the probability of one class."""
    require(
        len(model.output.targets) == 1,
        f"One SQL expression cannot give several targets. Pass {option('table')} for a query.",
    )
    target, inputs = model.output.targets[0], Inputs(model, dialect)
    only_class = None if probability is None else class_index(target, probability)
    is_one_case = is_lone_tree(model) and only_class is None
    users_names = map(dialect.stored_name, model.feature_names)
    stages = Stages(dialect, None, users_names)
    refused_zeros = keep_zeros_apart(model, dialect, inputs, stages)
    is_plain = not model.derived and all(len(i.lines) == 1 for i in inputs.by_feature.values())
    if is_one_case and is_plain and not dialect.guard and not stages.variables:
        trees = Trees(model, dialect, inputs.operands)
        return _bare_expression(_answer_case(model, trees), inputs, trees)
    prepared = add_columns(model, dialect, inputs, stages)
    trees = prepared.trees
    if is_one_case:
        value = _answer_case(model, trees)
    elif stages.variables:
        value = _answer_over_sums(model, trees, stages, only_class)
        if not stages and trees.favours_speed and _gains_from_a_copy(model):
            value = _with_a_quick_copy(value, model, dialect, inputs, only_class)
    else:
        raw = add_raw_scores(model, trees, stages)
        (value,) = add_answers(model, raw, stages, dialect, is_query=False, only_class=only_class)
    result = prepared.unless_refused(value)
    if not stages.variables:
        select = Select([result], stages.source)
        return Plan(
            stages.finish([result]), select, refusals=refused_zeros, notes=_notes_on_order(dialect)
        )
    if not stages:
        return _bare_expression(result, inputs, trees)
    classes = target.classes if only_class is None else ()
    return Plan(
        stages.finish([result]),
        Select([result], None),
        variables=stages.variables.style,
        array=stages.array,
        result_type=_type_of(classes, dialect),
        refusals=inputs.refusals(),
        notes=inputs.comments(trees.operands),
    )


def _notes_on_order(dialect: Dialect) -> list[str]:
    return [_ABOUT_ORDER] if dialect.subqueries_reorder_rows else []


def _type_of(classes: tuple[Label, ...], dialect: Dialect) -> str:
    """Name the type of an expression that gives one of these classes, or else a number."""
    kinds = set(map(type, classes))
    types = {str: dialect.text_type, bool: "BOOLEAN", int: dialect.arithmetic.integer_type}
    return types.get(kinds.pop(), dialect.number_type) if len(kinds) == 1 else dialect.number_type


def _bare_expression(value: Column, inputs: Inputs, trees: Trees) -> Plan:
    """Plan an expression that reads the user's columns wherever it needs them."""
    result = replace(value, lines=unless(inputs.refusals(), value.lines, value.is_case))
    return Plan([], Select([result], None), notes=inputs.comments(trees.operands))


def _answer_over_sums(model: Model, trees: Trees, stages: Stages, only_class: int | None) -> Column:
    """Write an expression's answer in place if that repeats little, and else with variables."""
    sums, n_tests = raw_score_formulas(model, trees, stages.names)
    raw = [each.name for each in sums[-model.output.n_raw :]]
    answers = answer_formulas(model, raw, trees.dialect, stages.names, False, only_class)
    formulas = [*sums, *answers.formulas]
    copies = count_copies(formulas)
    # Variables are a last resort, as plain SQL fits in more places, such as a generated column.
    most_copies = 1 if stages else _MOST_COPIES
    is_short = sum(copies[each.name] for each in formulas) <= most_copies * len(formulas)
    if len(sums) == len(raw) and is_short and sum(copies[n] for n in raw) <= most_copies * len(raw):
        pairs = zip(raw, n_tests, strict=True)
        require_short_column(sum(copies[name] * count for name, count in pairs), trees.dialect)
        comment, is_case = stages.once(answers.comment), formulas[-1].is_case
        return Column(None, written_out(formulas), comment=comment, is_case=is_case)
    needed = [each for each in formulas if copies[each.name]]
    values = stages.add_formulas("answers", needed, answers.comment, leaves_last=True)
    return values[answers.names[0]]


def _gains_from_a_copy(model: Model) -> bool:
    """Tell whether quicker trees make up for looking at each feature to choose the copy."""
    is_long = model.forest.n_trees > _TREES_PER_FEATURE * len(model.forest.used_features)
    return is_long and count_tests(model) <= _MOST_TESTS_TO_REPEAT


def _with_a_quick_copy(
    careful: Column, model: Model, dialect: Dialect, inputs: Inputs, only_class: int | None
) -> Column:
    """Write the trees again with plain casts, for the rows on which those read as drivers do."""
    operands, differences = inputs.operands, []
    for index in model.forest.used_features:
        if (operand := operands[index]).near_a_cut:
            cast = f"CAST({operand.rough} AS {dialect.number_type})"
            operands[index] = Operand(cast, rough=operand.rough)
            differences.append(f"{operand.value} <> {cast}")
    if not differences:
        return careful
    stages = Stages(dialect, None, ())
    quick = _answer_over_sums(model, Trees(model, dialect, operands), stages, only_class)
    first, *rest = differences
    arms = [
        *comment_lines(_ABOUT_THE_COPY),
        f"WHEN {first}",
        *indented([f"OR {difference}" for difference in rest]),
        *between("THEN ", careful.lines, ""),
    ]
    return replace(careful, lines=unless(arms, quick.lines), is_case=True)


def _answer_case(model: Model, trees: Trees) -> Column:
    """Write a lone tree whose leaves are its answers."""
    tree, classes = answer_tree(model), model.output.targets[0].classes
    numbers = tree.forest.values[:, 0].tolist()
    answers = [trees.dialect.label(classes[int(n)] if classes else n) for n in numbers]
    arms = Outline(tree, trees.dialect.deepest_case).arms(0)
    lines, n_tests = trees.case(arms, answers.__getitem__)
    return Column(None, lines, trees.reads, is_case=n_tests > 0)
