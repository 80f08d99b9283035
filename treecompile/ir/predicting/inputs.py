"""From columns to the numbers that splits compare, and the values that a model refuses.

`column_numbers` gives a column of the numeric rows that `binding` puts together, and `encode` then
turns every category into its code.
"""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.containers.columns import Cells, Coded, Dates, Numbers
from treecompile.containers.dates import seconds_of_date, seconds_of_dates
from treecompile.errors import TreecompileError, listing, option
from treecompile.formatting import number
from treecompile.ir.arrays import Array, Bools, Floats
from treecompile.ir.date_formats import formats_in_words, is_misread
from treecompile.ir.feature import NO_LIMITS, Feature

UNSEEN_TEXT = -1.0

_NUMBER_TYPES = (Real, Decimal, np.bool_)


class ColumnNumbers(NamedTuple):
    """A column of numeric rows: the `cells` themselves, or what `table` has at those positions."""

    cells: Array
    table: Floats | None = None

    def write(self, out: Floats, start: int) -> None:
        """Fill `out` with the numbers from the row `start` on."""
        cells = self.cells[start : start + len(out)]
        if self.table is None:
            out[:] = cells
        else:
            self.table.take(cells, out=out, mode="wrap")  # -1 is the last, which is NaN


def column_numbers(feature: Feature, cells: Cells) -> ColumnNumbers:
    """Check that a column holds what the feature takes, and give its numbers."""
    if isinstance(cells, Coded):
        table = _date_numbers(feature, cells) if feature.is_date else _value_numbers(feature, cells)
        return ColumnNumbers(cells.codes, np.append(table, np.nan))
    if isinstance(cells, Dates) and feature.is_date:
        return ColumnNumbers(seconds_of_dates(cells.values))
    if isinstance(cells, Numbers) and not (feature.is_text or feature.is_date):
        return ColumnNumbers(cells.values)
    present = cells.values[~np.isnan(cells.values)]
    if len(present):
        raise _wrong_type(feature, present[0] if isinstance(cells, Dates) else present[0].item())
    return ColumnNumbers(np.full(len(cells.values), np.nan))


def _value_numbers(feature: Feature, cells: Coded) -> Floats:
    """Give the number for each of a column's distinct values."""
    values = cells.values
    allowed = (str, type(None)) if feature.is_text else (*_NUMBER_TYPES, type(None))
    for kind in set(map(type, values)):
        if not issubclass(kind, allowed) or issubclass(kind, np.timedelta64):
            raise _wrong_type(feature, next(value for value in values if type(value) is kind))
    if feature.is_text:
        code_of = feature.code_of
        if feature.trims:
            values = [value and value.strip(" ") for value in values]
        codes = [np.nan if text is None else code_of.get(text, UNSEEN_TEXT) for text in values]
        return np.array(codes, np.float64)
    is_unnamed = feature.takes_codes and not feature.is_category
    if is_unnamed and cells.is_categorical and values != list(range(len(values))):
        raise TreecompileError(
            f"The model knows {feature.name!r} only by codes, and this column has the categories "
            f"{listing(values, 4)}. Load the model with {option('categories')} to name them in "
            "the order of training, or give the codes as plain numbers."
        )
    try:
        return np.array(values, np.float64)
    except (OverflowError, ValueError):
        raise TreecompileError(f"{feature.name!r} holds a number too large for a float.") from None


def _date_numbers(feature: Feature, cells: Coded) -> Floats:
    """Give the seconds for each of a column's distinct values."""
    seconds = np.full(len(cells.values), np.nan)
    for place, value in enumerate(cells.values):
        if value is not None:
            try:
                seconds[place] = seconds_of_date(value)
            except ValueError as problem:
                raise TreecompileError(
                    f"{feature.name!r} takes dates, but got {value!r}, {problem}."
                ) from None
        if is_misread(value, formats := feature.date_formats):
            wanted = formats_in_words(formats or ())
            raise TreecompileError(f"{feature.name!r} takes {wanted}, but got {value!r}.")
    return seconds


def _wrong_type(feature: Feature, value: Any) -> TreecompileError:
    expected = "text" if feature.is_text else "dates" if feature.is_date else "numbers"
    return TreecompileError(
        f"{feature.name!r} takes {expected}, but got {value!r} ({type(value).__name__})."
    )


def codes_are_values(feature: Feature) -> bool:
    """Tell whether each category stands in numeric rows as its own code."""
    return feature.is_text or feature.categories == tuple(range(len(feature.categories)))


def numbers_of_codes(feature: Feature, cells: Array) -> Floats | None:
    """Turn a library's codes into a column of numeric rows, or give None if they are one already.

    A fraction is refused, since the libraries round it in their own ways.
    """
    n_categories = len(feature.categories)
    is_same = codes_are_values(feature)
    is_odd = (np.floor(cells) < cells) & (cells > -1) & (cells < n_categories)
    # The library compares ordered codes as numbers, so none of those is unknown.
    if feature.ordered or feature.refuses_unknown:
        is_odd |= (cells < 0) | (cells >= n_categories)
    elif not is_same:  # most likely a category itself
        is_odd |= (cells < -1) | (cells >= n_categories)  # -1 is pandas' code for no category
    if is_odd.any():
        raise TreecompileError(
            f"{feature.name!r} has {number(cells[is_odd.argmax()])} in an array, where the model's "
            f"library takes the code of a category: 0 to {n_categories - 1}, or NaN for missing. "
            "Give the categories themselves in a frame or in dicts."
        )
    if is_same:
        return None
    unknown = np.inf  # which is no category
    table = np.append(known_numbers(feature), [np.nan, unknown])
    return table[np.where(np.isnan(cells), n_categories, cells).astype(np.intp)]


def encode(features: Sequence[Feature], rows: Array) -> Floats:
    """Turn the categories of numeric rows into their codes. A refused infinity stays as it is."""
    encoded = np.array(rows, np.float64, order="F")
    for feature, column in zip(features, encoded.T, strict=True):
        if feature.is_category:
            is_coded = ~np.isnan(column) if feature.limits == NO_LIMITS else np.isfinite(column)
            np.copyto(column, _codes(feature, column), where=is_coded)
    return encoded


def _codes(feature: Feature, numbers: Floats) -> Array:
    if feature.is_text:  # whose numbers are its codes, unless they are unknown
        is_known = (numbers >= 0) & (numbers < feature.unknown_code) & (numbers == numbers.round())
        return np.where(is_known, numbers, feature.unknown_code)
    codes = pd.Index(known_numbers(feature)).get_indexer(pd.Index(numbers))
    return np.where(codes < 0, feature.unknown_code, codes)


def known_numbers(feature: Feature) -> Floats:
    """Give the number that stands for each category in a numeric row."""
    if feature.is_text:
        return np.arange(len(feature.categories), dtype=np.float64)
    return np.array(feature.categories, np.float64)


def refused_cells(features: Sequence[Feature], encoded: Floats) -> Bools:
    """Mark the cells for which the model has no answer."""
    refused = np.zeros(encoded.shape, bool, order="F")
    for feature, values, verdict in zip(features, encoded.T, refused.T, strict=True):
        if feature.refuses_any:
            verdict |= (values < feature.limits[0]) | (values > feature.limits[1])
            verdict |= feature.refuses_missing & np.isnan(values)
            verdict |= feature.refuses_unknown & (values == feature.unknown_code)
    return refused


def check_accepted(features: Sequence[Feature], encoded: Floats, first_row: int = 0) -> None:
    """Refuse the first cell for which the model has no answer."""
    refused = refused_cells(features, encoded)
    if refused.any():
        row, index = np.argwhere(refused)[0]
        feature, value = features[index], float(encoded[row, index])
        what, remedy = "a missing value" if np.isnan(value) else value, ""
        if feature.is_category and np.isfinite(value):
            what = f"an unknown category (it knows {listing(feature.categories)})"
            if not feature.refuses_missing:
                remedy = f" Load it with {option('unknown', 'missing')} to take that for missing."
        raise TreecompileError(
            f"Row {first_row + row + 1:,} of the data has {what} for {feature.name!r}. "
            f"The model refuses that, so there is no answer{feature.note and f' ({feature.note})'}."
            f"{remedy}"
        )


def float_width(dtype: np.dtype[Any]) -> type | None:
    """Give the float that scikit-learn computes a dtype in. Small integers have none."""
    if dtype.kind != "f" and dtype.itemsize <= 2:
        return None
    return np.result_type(dtype, np.float32).type


def takes_dtype(feature: Feature, dtype: np.dtype[Any]) -> bool:
    """Tell whether the model answers as its source does when this column has that dtype."""
    if feature.may_overflow and dtype.kind in "iu" and dtype != np.int64:
        return False
    return not feature.dtype_matters or float_width(dtype) == float_width(np.dtype(feature.dtype))


def dtype_of(cells: Cells) -> np.dtype[Any] | None:
    """Give the dtype that the user holds a column in. Python's own numbers have none."""
    if isinstance(cells, Coded):
        floats = set(map(type, cells.values)) & {np.float32, np.float64}
        return np.result_type(*floats) if floats else None
    return cells.dtype if isinstance(cells, Numbers) else None


def check_dtypes(features: Sequence[Feature], dtypes: Sequence[np.dtype[Any] | None]) -> None:
    """Refuse columns that the source would compute in another width than the model is for."""
    pairs = zip(features, dtypes, strict=True)
    checked = [(f, dtype) for f, dtype in pairs if f.dtype_matters and dtype is not None]
    widths = {float_width(dtype) for _, dtype in checked}
    widths |= {float_width(np.dtype(f.dtype)) for f in features if f.dtype_matters}
    # Small integers are computed in float32 only beside a column that is float32 either way.
    beside_singles = any(dtype == f.dtype == "float32" for f, dtype in checked)
    shares_one_width = widths - {None} == {np.float32 if beside_singles else np.float64}
    for feature, dtype in checked:
        if not (takes_dtype(feature, dtype) or (feature.widens_integers and shares_one_width)):
            is_float = dtype in (np.float32, np.float64)
            other_way = f", or with {option('input_dtype', dtype.name)}" if is_float else ""
            raise TreecompileError(
                f"{feature.name!r} is {dtype}, but this model was loaded for {feature.dtype}, and "
                "its pipeline answers differently for the two. Load the pipeline again with "
                f"{option('sample')} and a few rows of this data{other_way}."
            )


def unpadded_codes(feature: Feature) -> list[str]:
    """List what the feature's codes, such as 02134, become in a column of numbers."""
    codes = {c for c in feature.categories if isinstance(c, str) and c.isdecimal()}
    return sorted({code.lstrip("0") or "0" for code in codes} - codes)
