"""What the SQL template prints: some stages, then one SELECT or one bare expression."""

from dataclasses import dataclass, field, replace

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import Draft, Model, Output, Target
from treecompile.lowering.identifiers import Names
from treecompile.lowering.outline import Outline, answer_tree, is_lone_tree
from treecompile.lowering.rules import leaf_rules
from treecompile.passes import simplify
from treecompile.passes.decided_splits import drop_decided_splits
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.reach import within_reach
from treecompile.targets.sql.formulas.spellings import has_divisions
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.writing.answers import answer_formulas, count_copies, written_out
from treecompile.targets.sql.writing.columns import (
    RULE_COLUMN,
    answer_names,
    class_index,
    require_distinct,
    with_column_names,
)
from treecompile.targets.sql.writing.derived import add_columns
from treecompile.targets.sql.writing.inputs import Inputs
from treecompile.targets.sql.writing.lines import Lines, unless
from treecompile.targets.sql.writing.stages import Column, Select, Stage, Stages
from treecompile.targets.sql.writing.sums import (
    add_raw_scores,
    check_size,
    count_tests,
    raw_score_formulas,
)
from treecompile.targets.sql.writing.trees import MOST_POOLED_CUTS, Trees, require_short_column

_MOST_COPIES = 3  # of each value on average, in an expression that does without variables
_ABOUT_ROW_BY_ROW = "or rows that differ only in the sign of a zero would share one answer"
_ABOUT_UNPOOLED_CUTS = "coalesce around each cut keeps the time to plan this in line with its size."


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]
    result: Select
    joined_to: Select | None = None  # the table and its kept columns, if all that is a LATERAL
    variables: str | None = None  # their style, if the stages are no WITH
    result_type: str = ""  # of an expression
    refusals: Lines = field(default_factory=list)  # the arms of a CASE that goes around variables
    notes: list[str] = field(default_factory=list)  # on the lines that have no room for a comment


def simplified(model: Model, options: SqlOptions) -> Model:
    """Simplify the trees. Equal leaves still differ in their rules, so explaining keeps them."""
    return drop_decided_splits(model) if options.explain else simplify(model)


def lower(model: Model, dialect: Dialect, options: SqlOptions, table: str | None) -> Plan:
    """Plan an expression, or else a query that has `table` after its FROM."""
    require(
        not options.explain or (model.forest.n_trees == 1 and table is not None),
        f"In SQL, {option('explain', True)} gives the rule that fired, so it needs a single tree "
        f"and {option('table')}. For SHAP values, use {option('target', 'python')} or "
        f"{option('target', 'c')}.",
    )
    rules = leaf_rules(model) if options.explain else {}
    model = within_reach(with_column_names(model, options), dialect)
    check_size(count_tests(model), dialect)
    require_distinct(model.feature_names, dialect, f"Map one to another with {option('columns')}.")
    if table is None:
        plan = _expression(model, dialect, options.probability)
    else:
        plan = _query(model, dialect, options, table, rules)
    if dialect.unpooled_cut and len(model.forest.splits) > MOST_POOLED_CUTS:
        plan.notes.append(_ABOUT_UNPOOLED_CUTS)
    return plan


def _expression(model: Model, dialect: Dialect, probability: str | None) -> Plan:
    require(
        len(model.output.targets) == 1,
        f"One SQL expression cannot give several targets. Pass {option('table')} for a query.",
    )
    target, inputs = model.output.targets[0], Inputs(model, dialect)
    only_class = None if probability is None else class_index(target, probability)
    is_one_case = is_lone_tree(model) and only_class is None
    users_names = map(dialect.stored_name, model.feature_names)
    stages = Stages(dialect, None, users_names)
    if dialect.row_by_row and has_divisions(model.derived.program):
        stages.condition = f"{dialect.row_by_row} -- {_ABOUT_ROW_BY_ROW}"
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
    else:
        raw = add_raw_scores(model, trees, stages)
        (value,) = _add_answers(model, raw, stages, dialect, is_query=False, only_class=only_class)
    result = prepared.unless_refused(value)
    if not stages.variables:
        return Plan(stages.finish([result]), Select([result], stages.source))
    if not stages:
        return _bare_expression(result, inputs, trees)
    is_text = only_class is None and any(isinstance(label, str) for label in target.classes)
    return Plan(
        stages.finish([result]),
        Select([result], None),
        variables=stages.variables.style,
        result_type=dialect.text_type if is_text else dialect.number_type,
        refusals=inputs.refusals(),
        notes=inputs.comments(trees.operands),
    )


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


def _query(
    model: Model, dialect: Dialect, options: SqlOptions, table: str, rules: dict[int, str]
) -> Plan:
    keep = options.kept_columns(model.feature_names)
    names = [*keep, *answer_names(model, dialect), *([RULE_COLUMN] if rules else [])]
    require_distinct(names, dialect, f"Choose other columns with {option('keep')}.")
    table_parts = (options.table or "").split(".")
    taken = [dialect.stored_name(name) for name in (*model.feature_names, *names, *table_parts)]
    # Where no column has that name, several engines would read the table's whole row in its place.
    clashes = dialect.name_key(table_parts[-1]) in map(dialect.name_key, model.feature_names)
    if clashes or dialect.tables_hide_columns:
        table += f" AS {Names(taken).claim('source_rows')}"
    is_lateral = dialect.views_use_lateral and options.form is not None
    stages = Stages(dialect, None if is_lateral else table, taken)
    joined_to = None
    if is_lateral:
        joined_to = Select([Column(None, [dialect.name(name)]) for name in keep], table)
        names, keep = names[len(keep) :], ()
    kept = {stages.names.claim(f"kept_{n}"): dialect.name(name) for n, name in enumerate(keep, 1)}
    kept_columns = [Column(alias, [name]) for alias, name in kept.items()]
    prepared = add_columns(model, dialect, Inputs(model, dialect), stages, kept_columns)
    explanations = [_add_rule(model, rules, prepared.trees, stages)] if rules else []
    raw = add_raw_scores(model, prepared.trees, stages)
    answers = [*_add_answers(model, raw, stages, dialect, is_query=True), *explanations]
    values = [Column(None, [alias], [alias]) for alias in kept]
    values += map(prepared.unless_refused, answers)
    named = zip(values, names, strict=True)
    columns = [replace(value, name=dialect.name(name)) for value, name in named]
    return Plan(stages.finish(columns), Select(columns, stages.source), joined_to)


def _add_answers(
    model: Model,
    raw: list[str],
    stages: Stages,
    dialect: Dialect,
    is_query: bool,
    only_class: int | None = None,
) -> list[Column]:
    """Append the stages that the answers need, and give them as the final SELECT reads them."""
    answers = answer_formulas(model, raw, dialect, stages.names, is_query, only_class)
    values = stages.add_formulas("answers", answers.formulas, answers.comment, leaves_last=True)
    return [values[name] for name in answers.names]


def _answer_case(model: Model, trees: Trees) -> Column:
    """Write a lone tree whose leaves are its answers."""
    tree, classes = answer_tree(model), model.output.targets[0].classes
    numbers = tree.forest.values[:, 0].tolist()
    answers = [trees.dialect.label(classes[int(n)] if classes else n) for n in numbers]
    arms = Outline(tree, trees.dialect.deepest_case).arms(0)
    lines, n_tests = trees.case(arms, answers.__getitem__)
    return Column(None, lines, trees.reads, is_case=n_tests > 0)


def _add_rule(model: Model, rules: dict[int, str], trees: Trees, stages: Stages) -> Column:
    """Append a stage with the rule of the leaf that a row reaches, and give the way to read it."""
    nodes = np.arange(model.n_nodes)
    forest = replace(
        Draft.of(model.forest),
        first_score=np.zeros(1, np.int64),
        value_row=np.where(model.forest.value_row < 0, -1, nodes),
        values=nodes[:, None].astype(np.float64),
        linear=None,
    ).finish()
    tree = replace(model, forest=forest, output=Output((Target("leaf"),)))
    texts = [trees.dialect.label(rules[int(leaf)]) for leaf in forest.values[:, 0]]
    case, _ = trees.case(Outline(tree, trees.dialect.deepest_case).arms(0), texts.__getitem__)
    name = stages.names.claim("leaf_rule")
    stages.add("rules", [Column(name, case, trees.reads)])
    return Column(None, [name], [name])
