"""Each combined statistic as a derived column: a look-up by its codes and tests."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
import pandas as pd

from treecompile.importers.catboost.columns import Columns, CombinedColumn, NumberColumn
from treecompile.importers.catboost.combinations import Combination, Table
from treecompile.importers.catboost.hashing import category_hash
from treecompile.ir import Feature, limits
from treecompile.ir.arrays import Ints
from treecompile.ir.derived import Derived
from treecompile.ir.doubles import float32_cuts
from treecompile.ir.program import Value

# A table has a cell for every possible row if it is small, or if enough of them occurred.
_FEW_CELLS, _MOST_CELLS_PER_KEY = 1024, 4


def derived_statistics(
    columns: Columns, features: Sequence[Feature], tables: Mapping[Combination, Table]
) -> Derived:
    """Make a column for each combined statistic, which holds its rank among its borders."""
    if not columns.combined:
        return Derived()
    parts = _Parts(columns, features)
    statistics_of: dict[Combination, list[int]] = {}
    for index, column in enumerate(columns.combined):
        statistics_of.setdefault(column.combination, []).append(index)
    values: dict[int, Value] = {}
    for combination, indices in statistics_of.items():
        statistics = [columns.combined[index] for index in indices]
        looked_up = _looked_up(parts, combination, tables[combination], statistics)
        values.update(zip(indices, looked_up, strict=True))
    names = _distinct([parts.name_of(column) for column in columns.combined], features)
    return Derived.of(list(map(Feature, names)), [values[index] for index in sorted(values)])


class _Parts:
    """The parts of combinations, as values of one program."""

    def __init__(self, columns: Columns, features: Sequence[Feature]) -> None:
        self._columns, self._features = columns.inputs, features
        self._builder = Derived.builder(len(features))
        self._codes: list[Value] = list(self._builder.inputs)
        self._code_of: list[dict[int, int]] = []  # by hash
        for place, feature in enumerate(features):
            hashes = [category_hash(name) for name in feature.categories]
            code_of = {value: code for code, value in enumerate(hashes)}
            self._code_of.append(code_of)
            if len(code_of) < len(hashes):  # names with one hash are one category to CatBoost
                shared = [*(code_of[value] for value in hashes), feature.unknown_code]
                self._codes[place] = self._codes[place].apply("lookup", shared)

    def sizes(self, combination: Combination) -> list[int]:
        """Count the values that each part can take. An unknown category is one of them."""
        sizes = [self._features[place].unknown_code + 1 for place in combination.categories]
        return sizes + [2] * combination.n_tests

    def cell(self, combination: Combination) -> Value:
        """Number the cell of a row, with a digit for each part."""
        digits = [self._codes[place] for place in combination.categories]
        digits += [self._exceeds(place, border) for place, border in combination.borders]
        digits += [self._equals(place, value) for place, value in combination.values]
        cell = digits[0]
        for digit, size in zip(digits[1:], self.sizes(combination)[1:], strict=True):
            cell = cell * size + digit
        return cell

    def cells_of(self, combination: Combination, table: Table) -> Ints:
        """Number the cell of each key in the same way."""
        digits = table.parts.T.copy()
        for place, hashes in zip(combination.categories, digits, strict=False):
            hashes[:] = pd.Series(hashes).map(self._code_of[place])
        return np.ravel_multi_index(tuple(digits), self.sizes(combination))

    def name_of(self, column: CombinedColumn) -> str:
        """Name a statistic for people: `Borders(city, plan, age > 30.5)`."""
        combination, features = column.combination, self._features
        words = [features[place].name for place in combination.categories]
        words += [f"{features[place].name} > {border:.6g}" for place, border in combination.borders]
        for place, value in combination.values:
            code = self._code_of[place].get(value)
            category = "?" if code is None else features[place].categories[code]
            words.append(f"{features[place].name} = {category}")
        return f"{column.name}({', '.join(words)})"

    def _exceeds(self, place: int, border: float) -> Value:
        column, number = self._columns[place], self._builder.inputs[place]
        assert isinstance(column, NumberColumn)
        cut = float32_cuts(np.array([border], np.float32), inclusive=True).item()
        if column.missing_passes:
            return self._builder.add("where", number <= cut, 0, 1)
        return self._builder.add("where", number > cut, 1, 0)

    def _equals(self, place: int, value: int) -> Value:
        code = self._code_of[place].get(value)
        if code is None:  # it has no name, so no row that gets an answer has it
            return self._builder.constant(0)
        return self._builder.add("where", self._codes[place] == code, 1, 0)


def _looked_up(
    parts: _Parts, combination: Combination, table: Table, statistics: Sequence[CombinedColumn]
) -> list[Value]:
    """Look up the statistics of one combination, which share the search for a row."""
    n_cells = prod(parts.sizes(combination))
    limits.COMBINED_CELLS.check(n_cells)
    # A key that one statistic lacks finds -1, where its rank for any other key is.
    ranks = np.array(
        [s.ranks[pd.Index(s.keys).get_indexer(pd.Index(table.keys))] for s in statistics]
    )
    otherwise = np.array([statistic.ranks[-1:] for statistic in statistics])
    matters = (ranks != otherwise).any(axis=0)
    cells, ranks = parts.cells_of(combination, table)[matters], ranks[:, matters]
    position = parts.cell(combination)
    if n_cells <= max(_FEW_CELLS, _MOST_CELLS_PER_KEY * len(cells)):
        entries = np.repeat(otherwise, n_cells, axis=1)
        entries[:, cells] = ranks
    else:
        order = np.argsort(cells)
        position = _position_among(cells[order], position)
        entries = np.hstack([ranks[:, order], otherwise])
    limits.TABLE_ENTRIES.check(entries.size)
    return [position.apply("lookup", row.tolist()) for row in entries]


def _position_among(cells: Ints, cell: Value) -> Value:
    """Find a cell in an ascending list, or give the position after the last."""
    if not cells.size:
        return cell.builder.constant(0)
    below = cell.apply("search", cells.tolist())
    is_listed = below.apply("lookup", [*cells.tolist(), -1]) == cell
    return cell.builder.add("where", is_listed, below, len(cells))


def _distinct(names: Sequence[str], features: Sequence[Feature]) -> list[str]:
    """Number the statistics that share a name, which differ in their prior or their class."""
    counts = Counter(feature.name for feature in features)
    distinct = []
    for name in names:
        counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} {counts[name]}")
    return distinct
