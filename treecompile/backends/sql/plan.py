"""What the SQL template prints: some stages, then one SELECT or one bare expression."""

from collections import Counter
from dataclasses import dataclass

from treecompile.backends.outline import Outline, answer_tree, is_lone_tree
from treecompile.backends.sql.answers import add_probabilities, prediction
from treecompile.backends.sql.dialects import Dialect
from treecompile.backends.sql.expressions import DEEPEST_CASE, Expressions, Lines, between, unless
from treecompile.backends.sql.scores import add_raw_scores, check_size
from treecompile.backends.sql.stages import Select, Stage, Stages
from treecompile.emit_options import EmitOptions
from treecompile.errors import listing, require
from treecompile.ir import Model
from treecompile.ir.shapes import column_names


@dataclass(frozen=True)
class Plan:
    stages: list[Stage]
    result: Select


def lower(model: Model, dialect: Dialect, options: EmitOptions) -> Plan:
    check_size(len(model.forest.splits))
    _require_distinct(model.feature_names, f"{dialect.title} cannot tell apart the columns")
    if options.table is None:
        return _expression(model, dialect)
    return _query(model, dialect, options.table, options.kept_columns(model.feature_names))


def _expression(model: Model, dialect: Dialect) -> Plan:
    require(
        len(model.output.targets) == 1,
        "One SQL expression cannot give several targets. Pass --table NAME for a whole query.",
    )
    if is_lone_tree(model) and dialect.not_a_number is None:
        sql = Expressions(model, dialect)
        return Plan([], Select([unless(sql.refusals(), _answer_case(model, sql))], None))
    stages = Stages(dialect, None, model.feature_names)
    sql, refusals = _add_inputs(model, dialect, stages, {})
    if is_lone_tree(model):
        answer = _answer_case(model, sql)
    else:
        raw = add_raw_scores(model, dialect, sql, stages)
        answer = prediction(model.output.targets[0], raw, sql)
    return Plan(stages.stages, Select([unless(refusals, answer)], stages.source))


def _query(model: Model, dialect: Dialect, table: str, keep: tuple[str, ...]) -> Plan:
    output = model.output
    predictions, probabilities = column_names(output)
    _require_distinct(
        (*keep, *predictions), "Choose other columns with --keep, as the query would give twice"
    )
    stages = Stages(dialect, table, [*model.feature_names, *keep, *table.split(".")])
    kept = {stages.names.claim(f"kept_{n}"): [dialect.name(name)] for n, name in enumerate(keep, 1)}
    sql, refusals = _add_inputs(model, dialect, stages, kept)
    raw = add_raw_scores(model, dialect, sql, stages)
    pairs = zip(output.targets, output.raw_spans, strict=True)
    answers = [prediction(target, raw[span], sql) for target, span in pairs]
    if output.is_classifier:
        answers += [[p] for each in add_probabilities(output, raw, sql, stages) for p in each]
    values = [[alias] for alias in kept] + [unless(refusals, answer) for answer in answers]
    named = zip(values, (*keep, *predictions, *probabilities), strict=True)
    columns = [between("", lines, f" AS {dialect.name(name)}") for lines, name in named]
    return Plan(stages.stages, Select(columns, stages.source))


def _add_inputs(
    model: Model, dialect: Dialect, stages: Stages, kept: dict[str, Lines]
) -> tuple[Expressions, list[str]]:
    """Read each column once. Gives expressions over the result, and the tests for a refused row."""
    sql = Expressions(model, dialect)
    prepared = {}
    for index in model.forest.used_features:
        name = model.features[index].name
        # SQLite silently renames a subquery's column if it is called true or false.
        is_kept = name.lower() not in ("true", "false")
        prepared[index] = dialect.name(name if is_kept else stages.names.claim(name))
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
    return sql.case(Outline(tree, DEEPEST_CASE).arms(0), answers.__getitem__)


def _require_distinct(names: tuple[str, ...], problem: str) -> None:
    """Engines match names whatever the case of their ASCII letters."""
    folded = [name.encode(errors="surrogatepass").lower() for name in names]
    counts = Counter(folded)
    clashing = [name for name, key in zip(names, folded, strict=True) if counts[key] > 1]
    require(not clashing, f"{problem} {listing(clashing)}.")
