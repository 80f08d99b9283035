"""Derived columns that are look-ups in a table need no search: a table can hold their ranks.

CatBoost makes hundreds of them, and several share each position in their tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.program import Program, Value
from treecompile.lowering.layouts.ranked.ranks import RankedFeature
from treecompile.lowering.programs import derived_program


class LookUp(NamedTuple):
    holder: int  # the column that holds the position, in place of its own value
    values: Floats  # at each position; the last, which is NaN, is for any outside the table

    def ranks(self, feature: RankedFeature) -> Ints:
        """Rank the value at each position."""
        ranks = np.searchsorted(feature.search.cuts[: feature.n_steps], self.values)
        return np.where(np.isnan(self.values), feature.n_steps + 1, ranks)


@dataclass(frozen=True)
class ComputedColumns:
    """The program gives a number for each of `columns`. Only ranking may read `lookups`."""

    program: Program
    columns: list[int]
    lookups: dict[int, LookUp]

    @staticmethod
    def plain(model: Model, columns: Sequence[int]) -> "ComputedColumns":
        """Compute the value of each of these derived columns."""
        return ComputedColumns(derived_program(model, columns), list(columns), {})

    @staticmethod
    def for_ranking(model: Model, columns: Sequence[int]) -> "ComputedColumns":
        """Compute only the position of each look-up whose value nothing but splits would read."""
        builder, linear = model.derived.builder(len(model.features)), model.forest.linear
        values = builder.include(derived_program(model, columns), builder.inputs)
        in_leaves = set(linear.features.items.tolist() if linear else ())
        results: dict[int, Value] = {}
        holders: dict[tuple[int, int], int] = {}  # by position and size of table
        lookups = {}
        for column, value in zip(columns, values, strict=True):
            operation = builder.operation_of(value)
            is_read = model.columns[column].refuses_any or column in in_leaves
            if is_read or operation is None or operation.name != "lookup":
                results[column] = value
                continue
            (position,) = operation.operands
            holder = holders.setdefault((position, len(operation.constants)), column)
            results[holder] = Value(builder, position)
            lookups[column] = LookUp(holder, np.append(operation.table, np.nan))
        return ComputedColumns(builder.finish(results.values()), list(results), lookups)
