"""What the SQL template prints: some stages, then one SELECT or one bare expression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treecompile.errors import require
from treecompile.ir import Draft, Model, Output, Target
from treecompile.lowering.identifiers import words
from treecompile.lowering.outline import Outline, answer_tree, is_lone_tree
from treecompile.lowering.rules import leaf_rules
from treecompile.passes import simplify
from treecompile.passes.decided_splits import drop_decided_splits
from treecompile.targets.sql.answers import add_probabilities, prediction, probability
from treecompile.targets.sql.columns import (
    answer_names,
    class_index,
    require_distinct,
    with_column_names,
)
from treecompile.targets.sql.dialect import Dialect
from treecompile.targets.sql.expressions import Expressions
from treecompile.targets.sql.lines import Lines, between, filled, placeholder, unless
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.scores import (
    add_raw_scores,
    check_size,
    count_tests,
    inline_raw_scores,
)
from treecompile.targets.sql.stages import Select, Stage, Stages

RULE_COLUMN = "rule"


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]
    result: Select
    joined_to: Select | None = None  # the table and its kept columns, if all that is a LATERAL


def simplified(model: Model, options: SqlOptions) -> Model:
    """Leaves that agree on the answer still differ in their rules, so explaining keeps them all."""
    return drop_decided_splits(model) if options.explain else simplify(model)


def lower(model: Model, dialect: Dialect, options: SqlOptions) -> Plan:
    require(
        not options.explain or (model.forest.n_trees == 1 and options.table is not None),
        "In SQL, --explain gives the rule that fired, so it needs a single tree and --table. "
        "For SHAP values, use --target python or --target c.",
    )
    rules = leaf_rules(model) if options.explain else {}
    model = with_column_names(model, options)
    check_size(count_tests(model), dialect)
    require_distinct(model.feature_names, dialect, "Map one to another with --column.")
    if options.table is None:
        plan = _expression(model, dialect, options)
    else:
        keep = options.kept_columns(model.feature_names)
        is_lateral = dialect.views_use_lateral and options.form is not None
        plan = _query(model, dialect, options.table, keep, rules, is_lateral)
    _check_columns(plan, dialect)
    return plan


def _check_columns(plan: Plan, dialect: Dialect) -> None:
    if (most := dialect.most_tests_in_a_column) is None:
        return
    selects = [*(stage.select for stage in plan.stages), plan.result]
    columns = (lines for select in selects for lines in select.columns)
    n_tests = max(sum(line.lstrip().startswith("WHEN") for line in lines) for lines in columns)
    require(
        n_tests <= most,
        f"One expression would hold {n_tests:,} WHEN clauses, and {dialect.title} compiles about "
        f"{most:,}. A whole query (--table) has one for each tree, and --max-depth makes those "
        "smaller. Otherwise use --target c.",
    )


def _expression(model: Model, dialect: Dialect, options: SqlOptions) -> Plan:
    require(
        len(model.output.targets) == 1,
        "One SQL expression cannot give several targets. Pass --table NAME for a whole query.",
    )
    target, wanted = model.output.targets[0], options.probability
    index = None if wanted is None else class_index(target, wanted)

    def answer(raw: Sequence[str], sql: Expressions) -> Lines:
        if index is None:
            return prediction(target, raw, sql)
        return [probability(target, raw, index, sql)]

    is_one_case = is_lone_tree(model) and index is None
    if not dialect.stages_in_expressions or (is_one_case and not dialect.guard):
        sql = Expressions(model, dialect)
        if is_one_case:
            value = _answer_case(model, sql)
        else:
            sums = inline_raw_scores(model, sql)
            value = filled(answer(list(map(placeholder, range(len(sums)))), sql), sums)
        return Plan([], Select([unless(sql.refusals(), value)], None))
    stages = Stages(dialect, None, map(dialect.stored_name, model.feature_names))
    sql, refusals = _add_inputs(model, dialect, stages, {})
    if is_one_case:
        value = _answer_case(model, sql)
    else:
        value = answer(add_raw_scores(model, sql, stages), sql)
    return Plan(stages.stages, Select([unless(refusals, value)], stages.source))


def _query(
    model: Model,
    dialect: Dialect,
    table: str,
    keep: tuple[str, ...],
    rules: dict[int, str],
    is_lateral: bool,
) -> Plan:
    output = model.output
    names = [*keep, *answer_names(model, dialect), *([RULE_COLUMN] if rules else [])]
    require_distinct(names, dialect, "Choose other columns with --keep.")
    taken = map(dialect.stored_name, [*model.feature_names, *names, *table.split(".")])
    stages = Stages(dialect, None if is_lateral else dialect.table(table), taken)
    joined_to = None
    if is_lateral:
        joined_to = Select([[dialect.name(name)] for name in keep], dialect.table(table))
        names, keep = names[len(keep) :], ()
    kept = {stages.names.claim(f"kept_{n}"): [dialect.name(name)] for n, name in enumerate(keep, 1)}
    sql, refusals = _add_inputs(model, dialect, stages, kept)
    explanations = [[_add_rule(model, rules, sql, stages)]] if rules else []
    raw = add_raw_scores(model, sql, stages)
    pairs = zip(output.targets, output.raw_spans, strict=True)
    answers = [prediction(target, raw[span], sql) for target, span in pairs]
    answers += [[each] for each in add_probabilities(output, raw, sql, stages)]
    values = [[alias] for alias in kept] + [unless(refusals, a) for a in answers + explanations]
    named = zip(values, names, strict=True)
    columns = [between("", lines, f" AS {dialect.name(name)}") for lines, name in named]
    return Plan(stages.stages, Select(columns, stages.source), joined_to)


def _add_inputs(
    model: Model, dialect: Dialect, stages: Stages, kept: dict[str, Lines]
) -> tuple[Expressions, list[str]]:
    """Read each column once. Gives expressions over the result, and the tests for a refused row."""
    sql = Expressions(model, dialect)
    prepared = {}
    for index in model.forest.used_features:
        name = model.features[index].name
        # SQLite silently renames a column that is called true or false, and an alias in
        # ClickHouse would hide the column that it is named after.
        keeps_name = dialect.has_column_lists and name.lower() not in ("true", "false")
        alias = name if keeps_name else stages.names.claim(f"x_{words(name)}")
        prepared[index] = dialect.name(alias)
    inputs = {alias: [sql.value(index)] for index, alias in prepared.items()}
    refusals = sql.refusals()
    is_valid = {stages.names.claim("is_valid"): unless(refusals, ["1"])}
    flags = is_valid if refusals or not (kept or inputs) else {}
    stages.read(kept | inputs | flags)
    stages.kept = [*kept, *flags]
    return Expressions(model, dialect, prepared), [f"{flag} IS NULL" for flag in flags]


def _answer_case(model: Model, sql: Expressions) -> Lines:
    tree, classes = answer_tree(model), model.output.targets[0].classes
    numbers = tree.forest.values[:, 0].tolist()
    answers = [sql.label(classes[int(number)] if classes else number) for number in numbers]
    return sql.case(Outline(tree, sql.dialect.deepest_case).arms(0), answers.__getitem__)


def _add_rule(model: Model, rules: dict[int, str], sql: Expressions, stages: Stages) -> str:
    """Append a stage, and give its column that holds the rule of the leaf reached."""
    nodes = np.arange(model.n_nodes)
    forest = replace(
        Draft.of(model.forest),
        first_score=np.zeros(1, np.int64),
        value_row=np.where(model.forest.value_row < 0, -1, nodes),
        values=nodes[:, None].astype(np.float64),
        linear=None,
    ).finish()
    tree = replace(model, forest=forest, output=Output((Target("leaf"),)))
    texts = [sql.label(rules[int(leaf)]) for leaf in forest.values[:, 0]]
    case = sql.case(Outline(tree, sql.dialect.deepest_case).arms(0), texts.__getitem__)
    column = stages.names.claim("leaf_rule")
    stages.add("rules", {column: case}, list(sql.prepared.values()))
    stages.kept.append(column)
    return column
