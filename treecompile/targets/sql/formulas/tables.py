"""Look-ups and searches, as a CASE that halves its range several times at each level."""

import math
from itertools import pairwise

from treecompile.errors import option, require
from treecompile.ir.program import Operation
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.bounds import Bounds
from treecompile.targets.sql.writing.lines import Lines, between, indented

_ARMS_PER_CASE = 16


def search(operation: Operation, operand: str, bounds: Bounds, dialect: Dialect) -> Lines:
    """Count the entries that lie below the operand."""
    tests = [f"{operand} <= {dialect.bound(entry)}" for entry in operation.constants]
    counts = [dialect.number(count) for count in range(len(tests) + 1)]
    return _ranges(tests, counts, operand, bounds, dialect)


def lookup(operation: Operation, operand: str, bounds: Bounds, dialect: Dialect) -> Lines:
    """Take the entry at the operand's position, or NULL outside the table."""
    entries, engine = operation.constants, dialect.arithmetic
    if engine.array_item and len(entries) > _ARMS_PER_CASE:
        items = [dialect.number(entries[0]), *map(dialect.bound, entries[1:])]
        place = f"CAST(floor({operand}) AS {engine.integer_type}) + 1"
        item = engine.array_item.format(", ".join(items), place)
        return [f"CASE WHEN {operand} >= 0 AND {operand} < {len(entries)} THEN {item} END"]
    first = -1 if bounds.bottom < 0 else 0
    last = len(entries) if bounds.top >= len(entries) else len(entries) - 1
    values = {
        place: dialect.number(entries[place] if 0 <= place < len(entries) else math.nan)
        for place in range(first, last + 1)
    }
    changes = [place for before, place in pairwise(values) if values[place] != values[before]]
    tests = [f"{operand} < {place}" for place in changes]
    return _ranges(tests, [values[place] for place in (first, *changes)], operand, bounds, dialect)


def _ranges(
    tests: list[str], values: list[str], operand: str, bounds: Bounds, dialect: Dialect
) -> Lines:
    """Give the value of the first test that holds, or else the last. NULL stays NULL."""
    most = dialect.most_tests_in_a_column or dialect.most_tests
    require(
        len(tests) <= most,
        f"A look-up table of this model would be {len(tests):,} WHEN clauses, and the limit for "
        f"{dialect.title} is {most:,}. Use {option('target', 'c')}, or merge the rare categories.",
    )
    if not bounds.may_be_missing:
        return _case(tests, values)
    opening = [f"WHEN {operand} IS NULL THEN NULL"]
    arms = _case(tests, values)[1:-1] if tests else indented([f"ELSE {values[0]}"])
    return ["CASE", *indented(opening), *arms, "END"]


def _case(tests: list[str], values: list[str]) -> Lines:
    if not tests:
        return values
    size = math.ceil(len(values) / _ARMS_PER_CASE)
    arms: Lines = []
    for start in range(0, len(values), size):
        stop = min(start + size, len(values))
        opening = f"WHEN {tests[stop - 1]} THEN " if stop < len(values) else "ELSE "
        arms += between(opening, _case(tests[start : stop - 1], values[start:stop]), "")
    return ["CASE", *indented(arms), "END"]
