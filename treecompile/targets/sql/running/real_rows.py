"""Runs the SQL on the first rows of the user's own table, and reads them as the model would."""

import math
from dataclasses import replace
from decimal import Decimal
from numbers import Real

import numpy as np

from treecompile.containers.dates import seconds_of_date
from treecompile.errors import CodeFailed
from treecompile.ir import Feature, Model
from treecompile.ir.arrays import Floats
from treecompile.ir.cell_words import BOOLEANS
from treecompile.ir.predicting.inputs import UNSEEN_TEXT
from treecompile.lowering.identifiers import Names
from treecompile.lowering.inputs import InputPlan
from treecompile.targets.sql.dialects import Dialect, dialect_named
from treecompile.targets.sql.emit import emit_sql
from treecompile.targets.sql.options import SqlOptions
from treecompile.targets.sql.running.databases import Database, Rows
from treecompile.targets.sql.running.saved_file import query_over
from treecompile.targets.sql.running.users_table import Table
from treecompile.targets.sql.writing.columns import answer_names
from treecompile.targets.sql.writing.inputs import knows_padded_text

_WORK = 2_000_000  # rows times trees, which keeps the comparison to a few seconds
_FEWEST_ROWS, _MOST_ROWS = 1_000, 10_000
_ALIAS = "first_rows"


def score_first_rows(
    database: Database, table: Table, model: Model, options: SqlOptions
) -> tuple[Rows, Rows]:
    """Give the features of each row as the driver returns them, and the answers beside them.

    `model` and `options` are those that were fitted to the table.
    """
    dialect, column_of = dialect_named(options.dialect), dict(options.columns)
    read = [model.features[index].name for index in InputPlan.of(model).features]
    columns = [column_of.get(name, name) for name in read]
    names = Names([*table.types, *answer_names(model, dialect)])
    copies = [names.claim("given") for _ in columns]
    selected = [f"{dialect.name(c)} AS {copy}" for c, copy in zip(columns, copies, strict=True)]
    n_rows = min(max(_WORK // model.forest.n_trees, _FEWEST_ROWS), _MOST_ROWS)
    listed = ", ".join([*map(dialect.name, columns), *selected]) or "1 AS nothing_read"
    source = f"(SELECT {listed} FROM {dialect.table(table.name)} LIMIT {n_rows})"
    # The file itself may keep none of the features, and two queries need not see the same rows.
    keeping = replace(options, keep=tuple(copies), form=None, explain=False)
    (text,) = emit_sql(model, keeping).values()
    rows = database.query(query_over(source, _ALIAS, "", text, keeping))
    return [row[: len(copies)] for row in rows], [row[len(copies) :] for row in rows]


def run_as_saved(database: Database, text: str, recorded: SqlOptions) -> None:
    """Run the file itself on one row of its table, which shows that all its names are there."""
    table = dialect_named(recorded.dialect).table(recorded.table or "")
    database.query(query_over(f"(SELECT * FROM {table} LIMIT 1)", _ALIAS, "", text, recorded))


def remarks_on_gaps(rows: Rows, answered: list[int], table: Table, model: Model) -> list[str]:
    """Say how many rows got no answer. If none got one, the table is not fit for the model."""
    if not rows:
        return [f"The table {table.name} is empty."]
    unanswered = sorted(set(range(len(rows))).difference(answered))
    if not unanswered:
        return []
    names = (model.features[index].name for index in InputPlan.of(model).features)
    example = f"The first is {dict(zip(names, rows[unanswered[0]], strict=True))}."
    if not answered:
        raise CodeFailed(
            f"None of the first {len(rows):,} rows of {table.name} gets an answer. {example} "
            "Each holds a value that the model refuses, or that is not of the kind that it takes."
        )
    return [f"Another {len(unanswered):,} of its rows get no answer. {example}"]


def encoded_rows(rows: Rows, table: Table, model: Model, options: SqlOptions) -> Floats:
    """Encode rows that got an answer. A cell that the model cannot take should have got none."""
    dialect, column_of = dialect_named(options.dialect), dict(options.columns)
    numbers = np.full((len(rows), len(model.features)), np.nan)
    for place, index in enumerate(InputPlan.of(model).features):
        feature = model.features[index]
        type_name = table.types[dialect.stored_name(column_of.get(feature.name, feature.name))]
        for row, cells in enumerate(rows):
            try:
                numbers[row, index] = _number(cells[place], feature, type_name, dialect)
            except (TypeError, ValueError):
                raise CodeFailed(
                    f"The code answers a row of {table.name} that has {cells[place]!r} for "
                    f"{feature.name!r}, which the model cannot take."
                ) from None
        if "Float32" in type_name:  # which our link to ClickHouse prints, and its drivers do not
            numbers[:, index] = numbers[:, index].astype(np.float32)
    return model.encode_rows(numbers)


def _number(cell: object, feature: Feature, type_name: str, dialect: Dialect) -> float:
    """Read one cell as a number, a date's seconds, or a category's code."""
    if cell is not None and feature.is_text:
        cell = _text(cell, feature, type_name)
    is_gap = cell == "" and dialect.read.empty_text_is_missing and "" not in feature.code_of
    if cell is None or is_gap:
        return math.nan
    if feature.is_date:
        return seconds_of_date(cell)
    if feature.is_text:
        return feature.code_of.get(str(cell), UNSEEN_TEXT)
    if isinstance(cell, str):
        return float(BOOLEANS.get(cell.lower(), cell))
    if cell in (b"\0", b"\1"):  # MySQL's BIT
        return float(cell == b"\1")
    if not isinstance(cell, Real | Decimal):
        raise TypeError(cell)
    return float(cell)


def _text(cell: object, feature: Feature, type_name: str) -> str:
    """Give the text of a cell that is read as a category, whatever its column's type."""
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = str(cell).lower() if isinstance(cell, bool) else str(cell)
    if feature.trims:
        return text.strip(" ")
    # PostgreSQL pads a character(n), and that counts only for a model that learnt it so.
    is_padding = type_name.startswith("character(") and not knows_padded_text(feature)
    return text.rstrip(" ") if is_padding else text
