"""The names of the columns that the SQL reads and gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from treecompile.errors import TreecompileError, listing, option, require, suggestion
from treecompile.ir import Model, Target
from treecompile.ir.arrays import Array
from treecompile.ir.labels import class_named
from treecompile.ir.predicting.shapes import column_names
from treecompile.lowering.identifiers import Names, words
from treecompile.lowering.inputs import InputPlan
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.options import SqlOptions

RULE_COLUMN = "rule"


def with_exact_names(model: Model, dialect: Dialect, options: SqlOptions) -> SqlOptions:
    """Turn the option `exact_names` into the quoted columns that it stands for."""
    if not options.exact_names:
        return options
    given = {name: name for name in model.feature_names} | dict(options.columns)
    spelled = {name: dialect.exactly(column) for name, column in given.items()}
    return replace(
        options,
        columns=tuple((name, column) for name, column in spelled.items() if column != name),
        keep=options.keep and tuple(map(dialect.exactly, options.keep)),
        exact_names=False,
    )


def with_column_names(model: Model, options: SqlOptions) -> Model:
    """Name each feature after the column that it is read from."""
    column_of, known = dict(options.columns), model.feature_names
    for name in column_of:
        require(
            name in known,
            f"{option('columns')} names no feature {name!r}. {suggestion(name, known)}",
        )
    features = tuple(replace(f, name=column_of.get(f.name, f.name)) for f in model.features)
    # A derived column may not have a feature's name, and SQL never looks one up by its own.
    names = Names(feature.name for feature in features)
    derived = tuple(replace(each, name=names.claim(each.name)) for each in model.derived.columns)
    return replace(model, features=features, derived=replace(model.derived, columns=derived))


def read_columns(model: Model, options: SqlOptions, columns: Sequence[Array]) -> dict[str, Array]:
    """Pick, of one column for each feature, those that the SQL may read, by their names in it."""
    used, kept = set(InputPlan.of(model).features), options.keep or ()
    keeps_all = options.table is not None and options.keep is None
    return {
        feature.name: columns[index]
        for index, feature in enumerate(with_column_names(model, options).features)
        if index in used or keeps_all or feature.name in kept
    }


def answer_names(model: Model, dialect: Dialect) -> list[str]:
    """Name the predictions and then the probabilities, in plain words if the engine needs that."""
    predictions, probabilities = column_names(model.output)
    wanted = [*predictions, *probabilities]
    clashing = set(_clashing(wanted, dialect))
    usable = {name for name in wanted if dialect.can_name(name)} - clashing
    names = Names(usable)
    return [name if name in usable else names.claim(words(name)) for name in wanted]


def class_index(target: Target, wanted: object) -> int:
    texts = list(map(str, target.classes))
    flag, index = option("probability"), class_named(target.classes, wanted)
    require(texts, f"{flag} is for classifiers, and this model predicts a number.")
    if index is None:
        raise TreecompileError(
            f"{flag} names no class {wanted!r}. {suggestion(str(wanted), texts)}"
        )
    return index


def require_distinct(names: Sequence[str], dialect: Dialect, remedy: str) -> None:
    clashing = _clashing(names, dialect)
    require(
        not clashing,
        f"{dialect.title} cannot tell apart the columns {listing(clashing)}. {remedy}",
    )


def _clashing(names: Sequence[str], dialect: Dialect) -> list[str]:
    counts = Counter(map(dialect.name_key, names))
    return [name for name in names if counts[dialect.name_key(name)] > 1]
