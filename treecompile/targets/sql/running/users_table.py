"""The user's own table: its real names and types, and the features that go with its columns."""

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace

from treecompile.errors import TreecompileError, listing, option, require, suggestion
from treecompile.ir import Feature, Model
from treecompile.ir.cell_words import folded
from treecompile.lowering.inputs import InputPlan
from treecompile.targets.sql.dialects import Dialect, dialect_named
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.running.databases import connect
from treecompile.targets.sql.writing.columns import (
    RULE_COLUMN,
    answer_names,
    with_column_names,
    with_exact_names,
)
from treecompile.targets.sql.writing.forms import drop_view

# What a type's name tells. Any other type is left to the comparison on real rows.
_BOOLEAN = re.compile(r"\bbool", re.IGNORECASE)
_DATE = re.compile(r"\b(date|timestamp)", re.IGNORECASE)
_ZONED = re.compile("timestamptz|with time zone", re.IGNORECASE)
_NUMBER = re.compile(r"\b(u?(tiny|small|big|huge)?int(eger|\d+)?|float\d*|double|real)\b", re.I)


@dataclass(frozen=True)
class Table:
    name: str  # as the option `table` must spell it
    types: dict[str, str]  # by the name of the column, as it is stored


def find_table(options: SqlOptions, name: str | None) -> Table | None:
    """Look a table or view up as its name is typed, and then with that name's letter case kept."""
    if options.db is None or name is None:
        return None
    dialect = dialect_named(options.dialect)
    for spelling in dict.fromkeys([name, ".".join(map(dialect.exactly, name.split(".")))]):
        schema, _, last = spelling.rpartition(".")
        query = dialect.describe.format(
            table=dialect.table(spelling),
            table_text=dialect.text(dialect.table(spelling)),
            name_text=dialect.text(dialect.stored_name(last)),
            schema_text=dialect.text(dialect.stored_name(schema)) if schema else "NULL",
        )
        with closing(connect(options.db)) as database:
            try:
                rows = database.query(query)
            except Exception:  # the drivers share no class for a table that is absent
                continue
        # Spark goes on to describe the partitions, under headings.
        if types := {str(n): str(kind) for n, kind, *_ in rows if kind not in ("", "data_type")}:
            return Table(spelling, types)
    return None


def fitted_to(table: Table, model: Model, options: SqlOptions) -> tuple[Model, SqlOptions]:
    """Give the model and the options that read each feature from its column of the table."""
    dialect, needed = dialect_named(options.dialect), InputPlan.of(model).features
    column_of = _match_features(table, model, dict(options.columns), dialect)
    absent = [model.features[i].name for i in needed if model.features[i].name not in column_of]
    if absent:
        asked = [dict(options.columns).get(name, name) for name in absent]
        raise TreecompileError(
            f"The table {table.name} has no column for {listing(asked)}. "
            f"{suggestion(asked[0], table.types)} Name each one's column with {option('columns')}."
        )
    features = list(model.features)
    for index in needed:
        column = column_of[features[index].name]
        features[index] = _typed(features[index], column, table.types[column], dialect)
    kept = list(column_of.values())
    if options.keep is not None:
        kept = [_kept_column(name, table, dialect) for name in options.keep]
    columns = tuple((dict(options.columns) | column_of).items())
    fitted = replace(options, table=table.name, keep=tuple(kept), columns=columns, exact_names=True)
    return replace(model, features=tuple(features)), with_exact_names(model, dialect, fitted)


def remarks_on_view(name: str, model: Model, options: SqlOptions) -> list[str]:
    """Say so if the engine will refuse to replace an earlier view, because of its columns."""
    dialect = dialect_named(options.dialect)
    if not dialect.views_keep_their_columns or not (view := find_table(options, name)):
        return []
    kept = options.kept_columns(with_column_names(model, options).feature_names)
    names = [*kept, *answer_names(model, dialect), *([RULE_COLUMN] if options.explain else [])]
    if list(map(dialect.stored_name, names))[: len(view.types)] == list(view.types):
        return []
    return [
        f"{name} exists with other columns, which {dialect.title} will not change. First run "
        f"{drop_view(name, dialect)} or choose another {option('name')}."
    ]


def _match_features(
    table: Table, model: Model, given: Mapping[str, str], dialect: Dialect
) -> dict[str, str]:
    """Find each feature's column, by the strictest way of matching that finds any."""
    wanted = {name: given.get(name, name) for name in model.feature_names}
    column_of: dict[str, str] = {}
    for name, text in wanted.items():
        if column := _named_column(text, table, dialect):
            column_of[name] = column
    free = [column for column in table.types if column not in column_of.values()]
    unmatched = [name for name in wanted if name not in column_of]
    keys = [_words_of(wanted[name]) for name in unmatched]
    for name, key in zip(unmatched, keys, strict=True):
        alike = [column for column in free if key and _words_of(column) == key]
        if len(alike) == 1 and keys.count(key) == 1:
            column_of[name] = alike[0]
    return {name: column_of[name] for name in wanted if name in column_of}


def _named_column(name: str, table: Table, dialect: Dialect) -> str | None:
    """Find the column that is spelled just so, or else the one that the engine would read."""
    if name in table.types:
        return name
    key = dialect.name_key(name)
    return next((c for c in table.types if dialect.name_key(dialect.exactly(c)) == key), None)


def _words_of(name: str) -> str:
    """Reduce a name so that `Monthly Charges`, `monthly_charges` and `MonthlyCharges` are equal."""
    return re.sub(r'[\s_."-]', "", folded(name))


def _kept_column(name: str, table: Table, dialect: Dialect) -> str:
    alike = [column for column in table.types if _words_of(column) == _words_of(name)]
    column = _named_column(name, table, dialect) or (alike[0] if len(alike) == 1 else None)
    if column is None:
        raise TreecompileError(
            f"The table {table.name} has no column {name!r} for {option('keep')}. "
            f"{suggestion(name, table.types)}"
        )
    return column


def _typed(feature: Feature, column: str, type_name: str, dialect: Dialect) -> Feature:
    """Refuse a column of a type that cannot hold the feature, and note one of booleans."""
    wanted = "dates" if feature.is_date else "text" if feature.is_text else "numbers"
    if feature.is_date:
        fits = not (_BOOLEAN.search(type_name) or _NUMBER.search(type_name))
    else:
        fits = feature.is_text or not _DATE.search(type_name)
    remedy = f"Make a view that converts it, and name that with {option('table')}."
    about = f"The column {column!r} is of the type {type_name}"
    require(fits, f"{about}, and the model takes {wanted} for {feature.name!r}. {remedy}")
    require(
        not (feature.is_date and _ZONED.search(type_name)),
        f"{about}, and the model takes times with no zone, on the clock of its training. {remedy}",
    )
    is_boolean = wanted == "numbers" and _BOOLEAN.search(type_name)
    return replace(feature, dtype="bool") if is_boolean and dialect.read.flag else feature
