"""A file as the sample of an imported model."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from treecompile.containers.file_sample import FileSample
from treecompile.errors import TreecompileError
from treecompile.ir.cell_words import MISSING_WORDS
from treecompile.tables import kinds
from treecompile.tables.cells.column import Column
from treecompile.tables.files.table import open_table
from treecompile.tables.options import ReadOptions


def read_sample(path: Path, options: ReadOptions) -> FileSample:
    """Read every column of a table as numbers, booleans or plain text.

    No column gets a category dtype, whose order an importer would take for that of the codes.
    """
    with open_table(path, options, []) as table:
        by_place, _ = table.read_whole(list(map(table.place, table.names)))
    # An index that pandas saved has a blank heading, which the reader numbers and pandas names.
    renamed = {"column_1": "Unnamed: 0"} if table.contents.n_index_columns == 1 else {}
    columns = {renamed.get(column.name, column.name): column for column in by_place.values()}
    frame = pd.DataFrame({name: _values(column) for name, column in columns.items()})
    spellings = {
        name: column.text
        for name, column in columns.items()
        if not column.is_typed and frame[name].dtype != object
    }
    return FileSample(frame, table.contents.is_typed, spellings)


def _values(column: Column) -> "pd.Series[Any]":
    if column.is_boolean:
        return kinds.boolean_series(column.booleans())
    if not kinds.is_text(column):
        try:
            return _in_own_dtype(pd.Series(column.numbers()), column)
        except TreecompileError:  # to the model, 0, 1, 2 and 3+ may well be categories
            pass
    cells = pd.Series(column.cells.to_numpy(object), dtype=object)
    return cells.where(~cells.str.strip().isin(column.gaps | MISSING_WORDS))


def _in_own_dtype(numbers: "pd.Series[Any]", column: Column) -> "pd.Series[Any]":
    """Give numbers the dtype of their schema, or else int64 if they are spelled as integers."""
    if column.has_number_type and not column.has_integer_type:
        return numbers.astype(column.stored_dtype)
    if numbers.hasnans or not kinds.is_whole(numbers):
        return numbers
    if column.has_integer_type:
        return numbers.astype(column.stored_dtype)
    are_digits = pc.all(pc.match_substring_regex(column.text, r"^\s*[-+]?\d+\s*$")).as_py()
    return numbers.astype(np.int64) if are_digits else numbers
