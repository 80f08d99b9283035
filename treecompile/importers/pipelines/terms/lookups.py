"""Terms that single out values: constants, encodings, tables, sets, bins and choices."""

from collections.abc import Iterable, Sequence
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.pipelines.terms.formulas import as_number, as_test, below
from treecompile.importers.pipelines.terms.term import (
    BOOL,
    OBJECT,
    Dtype,
    Term,
    Transform,
    as_numbers,
    float_dtype,
    same_values,
)
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.cell_words import BOOLEANS, spells_a_number

_MOST_KEYS_COMPARED = 4  # a formula searches a table for more


def cells(values: Iterable[Any]) -> Array:
    """Put values in an array: of doubles if all are numbers, and otherwise of objects."""
    items = [np.nan if value is pd.NA or value is pd.NaT else value for value in values]
    if all(isinstance(item, Real | np.bool_) for item in items):
        return np.array(items, np.float64)
    return np.fromiter(items, object, len(items))


def has_digits_as_text(values: Iterable[Any]) -> bool:
    """Tell whether some values include text such as "7" or "true", and not its number too."""
    present = {value for value in values if not pd.isna(value)}
    texts = [value for value in present if isinstance(value, str) and spells_a_number(value)]
    numbers = (
        BOOLEANS[text.lower()] if text.lower() in BOOLEANS else float(text) for text in texts
    )
    return not present.issuperset(numbers)


def constant(value: Any, dtype: Dtype) -> Term:
    values = cells([np.nan if value is None else value])
    number = as_numbers(values)[0]
    bounds = (number, number) if number.is_integer() else None
    transform = Transform(
        "constant", "fills", lambda: values, None, settings=repr(values[0]), bounds=bounds
    )
    return Term(transform, (), dtype)


def constant_value(term: Term) -> Any:
    """Give the value of a constant, and None for any other term."""
    return term.transform.apply()[0] if term.transform.name == "constant" else None


def encoding(name: str, keys: Array, **refusals: Any) -> Transform:
    """Give each value its position among `keys`, or their number. None and NaN differ."""
    code_of = {_hashable(key): code for code, key in enumerate(keys.tolist())}

    def codes(values: Array) -> Floats:
        return np.array([code_of.get(_hashable(v), len(keys)) for v in values.tolist()], float)

    return Transform(
        name,
        "encodes",
        codes,
        None,
        settings=repr(keys.tolist()),
        breaks=around(keys),
        is_stepwise=True,
        keys=keys,
        **refusals,
    )


def lookup(name: str, table: Array) -> Transform:
    """Turn a code into its entry in `table`."""
    changes = np.flatnonzero(~same_values(table[1:], table[:-1]))
    runs = table[np.append(changes, -1)]  # a one-hot column has three, however long it is
    return Transform(
        name,
        "computes",
        lambda codes: runs[changes.searchsorted(codes)],
        None,
        settings=(changes.tobytes(), repr(runs.tolist())),
        breaks=changes.tolist(),
        is_stepwise=True,
    )


def mapped(name: str, term: Term, keys: Array, results: Array, dtype: Dtype) -> Term:
    """Look each value up. `results` has one for each key, and then one for all other values."""
    return term.then(encoding(name, keys), dtype).then(lookup(name, results), dtype)


def is_missing(term: Term) -> Term:
    return term.then(_IS_MISSING, BOOL)


def is_among(term: Term, keys: Array) -> Term:
    """Test for any of some values. A missing one among them finds every missing value."""
    present, has_missing = keys[~pd.isna(keys)], bool(pd.isna(keys).any())
    wanted = set(present.tolist())
    numbers = [key for key in as_numbers(present).tolist() if not np.isnan(key)]

    def test(values: Array) -> Floats:
        if values.dtype == object:
            found = np.array([value in wanted for value in values], bool)
        else:
            found = np.isin(values, numbers)
        return (found | (has_missing & pd.isna(values))).astype(np.float64)

    def formula(values: Any) -> Any:
        values = as_number(values)
        tests = [values == number for number in numbers]
        return reduce(np.logical_or, [*tests, np.isnan(values)] if has_missing else tests)

    transform = Transform(
        "isin",
        "matches",
        test,
        formula if 0 < len(numbers) <= _MOST_KEYS_COMPARED else None,
        settings=(frozenset(wanted), has_missing),
        breaks=around(present),
        is_stepwise=True,
        bounds=(0, 1),
        keys=present,
    )
    return term.then(transform, BOOL)


def binned(term: Term, cuts: Floats, results: Array, dtype: Dtype) -> Term:
    """Give a result for each span that the cuts make. A last one is for missing values."""

    def apply(values: Floats) -> Array:
        return results[np.where(np.isnan(values), -1, cuts.searchsorted(values))]

    settings = cuts.tobytes(), repr(results.tolist())
    transform = Transform(
        "cut", "computes", apply, None, settings, breaks=cuts.tolist(), is_stepwise=True
    )
    return term.then(transform, dtype)


def choice(test: Term, if_true: Term, if_false: Term, dtype: Dtype) -> Term:
    def apply(tests: Array, first: Array, second: Array) -> Array:
        return np.where(as_numbers(tests) != 0, first, second)

    def formula(tests: Any, first: Any, second: Any) -> Any:
        return np.where(as_test(tests), as_number(first), as_number(second))

    first, second = bounds_of(if_true), bounds_of(if_false)
    bounds = (min(first[0], second[0]), max(first[1], second[1])) if first and second else None
    transform = Transform("where", "chooses", apply, formula, trend="choice", bounds=bounds)
    return Term(transform, (test, if_true, if_false), dtype)


def spelled(term: Term) -> Term:
    """Write numbers as text. A column of integers refuses gaps, which would make it floats."""
    dtype, is_whole = term.dtype, term.dtype.kind in "iu"

    def text(number: float) -> Any:
        if np.isnan(number):
            return number
        return str(
            int(number) if is_whole and number.is_integer() else float_dtype(dtype).type(number)
        )

    def apply(values: Array) -> Array:
        return np.array([text(number) for number in as_numbers(values).tolist()], object)

    transform = Transform("astype", "spells", apply, None, trend="none", refuses_missing=is_whole)
    return term.then(transform, OBJECT)


def refusal(name: str, test: Term) -> Term:
    """Refuse the rows that pass a test."""
    return test.then(Transform(name, "reads", limits=(-np.inf, 0.0)), BOOL)


def bounds_of(term: Term) -> tuple[float, float] | None:
    """Give the least and the most that a term can be, if it is known to be a whole number."""
    return (0, 1) if term.origin.dtype == BOOL else term.origin.transform.bounds


def around(keys: Array) -> list[float]:
    """List the cuts that set each number among `keys` apart from its neighbours."""
    numbers = as_numbers(keys)
    numbers = numbers[~np.isnan(numbers)]
    return [*below(numbers), *numbers]


def unknown_value(keys: Sequence[Any]) -> str | float:
    """Make a value of the same kind as `keys` that is none of them."""
    present = [key for key in keys if not pd.isna(key)]
    if present and not isinstance(present[0], Real | np.bool_):
        return f"{max(map(str, present), key=len)}?"
    sizes = [abs(float(key)) for key in present if isinstance(key, Real | np.bool_)]
    return 2 * max(filter(np.isfinite, sizes), default=0.0) + 1


def _hashable(value: object) -> object:
    """Give one object for every NaN. No NaN equals another, but a dictionary finds the same one."""
    return np.nan if isinstance(value, float) and np.isnan(value) else value


_IS_MISSING = Transform(
    "isna",
    "matches",
    lambda values: np.asarray(pd.isna(values), np.float64),
    lambda values: np.isnan(as_number(values)),
    is_stepwise=True,
    bounds=(0, 1),
)
