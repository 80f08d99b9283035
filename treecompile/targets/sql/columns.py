"""The names of the columns that the SQL reads and gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from treecompile.errors import listing, require, suggestion
from treecompile.ir import Model, Target
from treecompile.ir.arrays import Array
from treecompile.ir.shapes import column_names
from treecompile.lowering.identifiers import Names, words
from treecompile.targets.sql.dialect import Dialect
from treecompile.targets.sql.options import SqlOptions


def with_column_names(model: Model, options: SqlOptions) -> Model:
    """The model with each feature named after the column that it is read from."""
    column_of, known = dict(options.columns), model.feature_names
    for name in column_of:
        require(name in known, f"--column names no feature {name!r}. {suggestion(name, known)}")
    features = tuple(replace(f, name=column_of.get(f.name, f.name)) for f in model.features)
    return replace(model, features=features)


def read_columns(model: Model, options: SqlOptions, columns: Sequence[Array]) -> dict[str, Array]:
    """Of one column for each feature, those that the SQL may read, by their names in it."""
    used, kept = set(model.forest.used_features), options.keep or ()
    keeps_all = options.table is not None and options.keep is None
    return {
        feature.name: columns[index]
        for index, feature in enumerate(with_column_names(model, options).features)
        if index in used or feature.refuses_any or keeps_all or feature.name in kept
    }


def answer_names(model: Model, dialect: Dialect) -> list[str]:
    """Predictions, then probabilities. A name that the engine cannot hold is cut down to words."""
    predictions, probabilities = column_names(model.output)
    wanted = [*predictions, *probabilities]
    clashing = set(_clashing(wanted, dialect))
    usable = {name for name in wanted if dialect.can_name(name)} - clashing
    names = Names(usable)
    return [name if name in usable else names.claim(words(name)) for name in wanted]


def class_index(target: Target, wanted: object) -> int:
    texts = list(map(str, target.classes))
    require(texts, "--probability is for classifiers, and this model predicts a number.")
    require(
        str(wanted) in texts,
        f"--probability names no class {wanted!r}. {suggestion(str(wanted), texts)}",
    )
    return texts.index(str(wanted))


def require_distinct(names: Sequence[str], dialect: Dialect, remedy: str) -> None:
    clashing = _clashing(names, dialect)
    require(
        not clashing,
        f"{dialect.title} cannot tell apart the columns {listing(clashing)}. {remedy}",
    )


def _clashing(names: Sequence[str], dialect: Dialect) -> list[str]:
    counts = Counter(map(dialect.name_key, names))
    return [name for name in names if counts[dialect.name_key(name)] > 1]
