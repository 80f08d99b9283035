"""A file as rows for a model, with each column read as the kind that the model takes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from treecompile.containers.names import Wanted, name_in
from treecompile.formatting import number
from treecompile.ir import Feature
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.cell_words import folded
from treecompile.ir.predicting.inputs import known_numbers
from treecompile.tables.cells.column import Column
from treecompile.tables.cells.matching import Matcher, refuse_padded_category
from treecompile.tables.cells.percents import on_the_scale_of
from treecompile.tables.files.contents import PendingBlock
from treecompile.tables.files.table import Table, open_table
from treecompile.tables.kinds import boolean_series
from treecompile.tables.options import ReadOptions
from treecompile.tables.tally import Tally

MOST_ROWS = 2**20


@dataclass(frozen=True)
class Rows:
    """One block of a file."""

    features: pd.DataFrame
    kept: dict[str, Any]  # Arrow arrays, as the file has them
    notes: list[str]  # lines for the user, on what was skipped since the block before
    tally: Tally = field(default_factory=Tally)


class PendingRows(NamedTuple):
    """A block whose reading is put off, so that any thread can do it."""

    n_rows: int
    read: Callable[[], Rows]


def read_rows(
    data: Any, options: ReadOptions, features: Sequence[Feature], **choices: Any
) -> Iterator[Rows]:
    """Read the blocks of `pending_rows` one after another."""
    return (block.read() for block in pending_rows(data, options, features, **choices))


def pending_rows(
    data: Any,
    options: ReadOptions,
    features: Sequence[Feature],
    *,
    keep: Sequence[str] = (),
    optional: Sequence[Feature] = (),
    positional: bool = False,
    imported: bool = False,
    most_rows: int | None = MOST_ROWS,
) -> Iterator[PendingRows]:
    """Go through a file in blocks of about `most_rows` or fewer, or with None in just one.

    The `optional` features are read if the file has them. With `positional`, a file that has a
    column for each feature, under other names, binds in order.
    """
    required = Wanted([feature.name.strip() for feature in features], positional, imported)
    with open_table(data, options, required.names) as table:
        places, notes = _feature_places(table, required, optional)
        readers = [
            _FeatureReader(feature, place)
            for feature, place in zip([*features, *optional], places, strict=True)
            if place is not None
        ]
        kept_at = {name: table.place(name) for name in keep}
        wanted = sorted({*(reader.place for reader in readers), *kept_at.values()})
        for block in table.contents.pending_blocks(wanted, most_rows=most_rows, keeps_gaps=True):
            yield PendingRows(block.n_rows, partial(_read_block, block, readers, kept_at, notes))
            notes = []


def _feature_places(
    table: Table, required: Wanted, optional: Sequence[Feature]
) -> tuple[list[int | None], list[str]]:
    """Find the column of each feature and each optional one, and note those whose names differ."""
    n_required = len(required.names)
    asked = [*required.names, *(feature.name.strip() for feature in optional)]
    names = [name_in(table.places, name) for name in asked]
    absent = [index for index, name in enumerate(names) if name not in table.places]
    own_places = range(table.contents.n_index_columns, len(table.names))
    has_no_feature = not any(name in table.places for name in names[:n_required])
    if required.positional and n_required == len(own_places):
        required.check_order(table.names[own_places.start :], "The file")
        if has_no_feature:
            return [*own_places, *(None for _ in optional)], []
    spare = list(table.places.keys() - set(names)) if absent else []
    n_fits = Counter(map(folded, [*spare, *(names[index] for index in absent)]))
    spelled, notes = {folded(name): name for name in spare}, []
    for index in absent:
        key = folded(names[index])
        if key in spelled and n_fits[key] == 2:  # that column and this feature alone
            notes.append(f"Read the column {spelled[key]!r} as {names[index]!r}.")
            names[index] = spelled[key]
    return [
        table.place(name) if index < n_required or name in table.places else None
        for index, name in enumerate(names)
    ], notes


def _read_block(
    block: PendingBlock,
    readers: Sequence["_FeatureReader"],
    kept_at: Mapping[str, int],
    notes: list[str],
) -> Rows:
    columns, tally = block.read(), Tally()
    values = {each.feature.name: each.read(columns[each.place], tally) for each in readers}
    kept = {name: _as_kept(columns[place]) for name, place in kept_at.items()}
    return Rows(pd.DataFrame(values, copy=False), kept, [*notes, *block.notes], tally)


def _as_kept(column: Column) -> Any:
    return column.array if column.is_typed else pc.ascii_ltrim(column.text, " ")


class _FeatureReader:
    """Reads one feature from its column in each block."""

    def __init__(self, feature: Feature, place: int) -> None:
        self.feature, self.place = feature, place
        self._matcher = Matcher(feature)

    def read(self, column: Column, tally: Tally) -> Any:
        values = self._values(column, tally)
        if self.feature.null == "None":  # the model refuses NaN
            cells = pd.Series(values).astype(object)
            return cells.where(cells.notna(), None)
        return values

    def _values(self, column: Column, tally: Tally) -> Any:
        feature = self.feature
        if feature.is_text:
            return self._text(column, tally)
        if feature.is_date:
            return column.dates()
        if feature.is_boolean:
            return boolean_series(_flags(column)).array
        numbers = on_the_scale_of(feature, column, column.numbers(takes_booleans=True))
        if feature.may_be_text:
            refuse_padded_category(feature, column)
        if feature.has_float32_categories and not column.has_number_type:
            with np.errstate(over="ignore"):
                numbers = numbers.astype(np.float32).astype(np.float64)
        if feature.is_category:
            unseen = numbers[~(np.isin(numbers, known_numbers(feature)) | np.isnan(numbers))]
            tally.add_unseen(feature.name, len(unseen), map(number, pd.unique(unseen)))
        return _in_dtype(feature, column, numbers)

    def _text(self, column: Column, tally: Tally) -> pd.Categorical:
        name, (codes, spellings) = self.feature.name, column.distinct
        code_of: dict[str, int] = {}
        table = np.full(len(spellings) + 1, -1)  # the last is for null
        used = np.flatnonzero(column.counts)  # a Parquet dictionary may hold others too
        cells, counts = spellings.take(used).to_pylist(), column.counts[used].tolist()
        for place, cell, n_cells in zip(used.tolist(), cells, counts, strict=True):
            text, is_unseen, is_respelled = self._matcher.match(cell, column)
            if text is not None:
                table[place] = code_of.setdefault(text, len(code_of))
            if is_unseen:
                tally.add_unseen(name, n_cells, [repr(text)])
            elif is_respelled:
                tally.add_respelled(name, n_cells, [f"{cell.strip()!r} as {text!r}"])
        if not column.is_typed and "" in self.feature.code_of:  # a text file has no other null
            table[-1] = code_of.setdefault("", len(code_of))
        dtype = pd.CategoricalDtype(pd.Index(list(code_of), dtype=object))
        return pd.Categorical.from_codes(table.take(codes), dtype=dtype, validate=False)


def _flags(column: Column) -> Floats:
    """Read a column of true and false, or of 1 and 0."""
    for word, value in column.values.items():
        if value not in (0, 1) and word.lower() not in ("true", "false"):
            raise column.refusal(word, "where the model takes true or false.")
    return column.numbers(takes_booleans=True)


def _in_dtype(feature: Feature, column: Column, numbers: Floats) -> Array:
    """Hold numbers as a schema says or, from text, as they were held in training."""
    with np.errstate(over="ignore", invalid="ignore"):
        if column.has_number_type:
            stored = column.stored_dtype
            is_kept = feature.dtype_matters and (stored.kind == "f" or not np.isnan(numbers).any())
            return numbers.astype(stored) if is_kept and stored.itemsize < 8 else numbers
        narrowed = numbers.astype(feature.dtype, copy=False)
    if narrowed.dtype.kind == "f" or (feature.dtype_matters and (narrowed == numbers).all()):
        return narrowed
    return numbers
