"""A file as rows for a model, each column read as the kind that the model takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treecompile.containers.names import name_in
from treecompile.errors import listing
from treecompile.ir import Feature
from treecompile.ir.cell_words import MISSING_WORDS, TRUTH_PAIRS
from treecompile.ir.inputs import unpadded_codes
from treecompile.tables.cells.column import Column
from treecompile.tables.cells.percents import on_the_scale_of
from treecompile.tables.files.table import open_table
from treecompile.tables.kinds import boolean_series
from treecompile.tables.options import ReadOptions


@dataclass(frozen=True)
class Rows:
    features: pd.DataFrame
    kept: pd.DataFrame
    notes: list[str]  # lines for the user, on what was skipped since the chunk before


def read_rows(
    path: Path,
    options: ReadOptions,
    features: Sequence[Feature],
    *,
    keep: Sequence[str] = (),
    optional: Sequence[Feature] = (),
    positional: bool = False,
    streams: bool = True,
) -> Iterator[Rows]:
    """With `positional`, a file with a column per feature, under other names, binds in order.

    The `optional` features are read if the file has them. Unless it `streams`, there is one chunk.
    """
    names = [feature.name.strip() for feature in features]
    with open_table(path, options, names) as table:
        names = [name_in(table.places, name) for name in names]
        in_order = positional and len(table.names) == len(names) and not {*names} & {*table.names}
        places = range(len(names)) if in_order else list(map(table.place, names))
        feature_at = list(zip(places, features, strict=True))
        feature_at += [(table.place(f.name), f) for f in optional if f.name in table.places]
        kept_at = {name: table.place(name) for name in keep}
        as_text = {*kept_at.values(), *(p for p, f in feature_at if f.is_text or f.is_boolean)}
        wanted = {*dict(feature_at), *as_text}
        for block, notes in table.blocks(wanted, as_text, streams=streams, keeps_gaps=True):
            frame = pd.DataFrame(
                {f.name: _values(f, block[place]) for place, f in feature_at}, copy=False
            )
            kept = {name: block[place].cells for name, place in kept_at.items()}
            yield Rows(frame, pd.DataFrame(kept, index=frame.index), notes)


def _values(feature: Feature, column: Column) -> "pd.Series[Any]":
    if feature.is_text:
        return _text(feature, column)
    is_boolean = column.is_boolean
    if feature.is_boolean:
        for word, value in column.values.items():
            if not is_boolean and value not in (0, 1):
                raise column.refusal(word, "where the model takes true or false.")
    numbers = (
        column.booleans() if is_boolean else on_the_scale_of(feature, column, column.numbers())
    )
    if feature.is_boolean:
        return boolean_series(numbers)
    dtype = np.dtype(feature.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        narrowed = numbers.astype(dtype, copy=False)
    is_narrow = dtype.kind == "f" or (feature.dtype_matters and (narrowed == numbers).all())
    return pd.Series(narrowed if is_narrow else numbers, copy=False)


def _text(feature: Feature, column: Column) -> "pd.Series[Any]":
    known = list(map(str, feature.categories))
    # A word such as NA is a category only to a model that was trained with it as one.
    unseen = sorted(column.words.keys() - map(str.strip, known) - MISSING_WORDS)
    if unseen and column.is_boolean and _spell_booleans(known):
        raise column.refusal(
            unseen[0], f"but the model knows the text {listing(known)}. Write it that way."
        )
    for word in filter(column.words.__contains__, unpadded_codes(feature)):
        code = next(code for code in known if code.lstrip("0") == word.lstrip("0"))
        raise column.refusal(
            word, f"but the model knows {code!r}. Save the column as text, with its zeros."
        )
    return pd.Series(column.categories(known + unseen))


def _spell_booleans(categories: list[str]) -> bool:
    words = {word.strip().lower() for word in categories}
    return any(pair <= words for pair in TRUTH_PAIRS)
