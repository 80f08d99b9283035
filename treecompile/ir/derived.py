"""Columns that are computed from the raw inputs, for splits to test."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from treecompile.errors import require
from treecompile.ir import limits
from treecompile.ir.arrays import Floats
from treecompile.ir.feature import Feature
from treecompile.ir.program import Builder, Program, Value

_ROWS_AT_ONCE = 1 << 14  # few enough for the working arrays to stay in cache


@dataclass(frozen=True)
class Derived:
    """A program with an input for each feature, and a result for each of `columns`.

    It reads a number as itself, a date as its seconds, a category as its code, and missing as NaN.
    Every column is a number, and like a feature it may refuse some values.
    """

    columns: tuple[Feature, ...] = ()
    program: Program = field(default_factory=Program)

    def __post_init__(self) -> None:
        program = self.program
        limits.OPERATIONS.check(len(program.operations))
        limits.TABLE_ENTRIES.check(sum(len(each.constants) for each in program.operations))
        require(
            [program.types[at] for at in program.results] == ["number"] * len(self.columns)
            and all(column.kind == "number" for column in self.columns),
            "the derived columns are not one number each",
        )
        require(
            set(program.widths) <= {1}
            and "integer" not in program.types
            and all(each.operator.shape in ("each", "constant") for each in program.operations),
            "a derived column has an operation that is only for answer steps",
        )

    def __bool__(self) -> bool:
        return bool(self.columns)

    @staticmethod
    def builder(n_features: int) -> Builder:
        """Start a program whose inputs are the features."""
        return Builder([1] * n_features)

    @staticmethod
    def of(columns: Sequence[Feature], values: Sequence[Value]) -> Derived:
        """Give each column the value that goes with it. All come from one `builder`."""
        return Derived(tuple(columns), values[0].builder.finish(values)) if columns else Derived()

    def compute(self, encoded: Floats, jitter: np.random.Generator | None = None) -> Floats:
        """Compute the columns from the encoded features."""
        computed = np.empty((len(encoded), len(self.columns)), order="F")
        for first in range(0, len(encoded), _ROWS_AT_ONCE):
            block = slice(first, first + _ROWS_AT_ONCE)
            inputs = [column[:, None] for column in encoded[block].T]
            for index, result in enumerate(self.program.evaluate(inputs, jitter)):
                computed[block, index] = result[:, 0]
        return computed

    def features_behind(self, indices: Iterable[int]) -> list[int]:
        """List the features that some of the columns, counted from 0, are computed from."""
        return self.program.inputs_of(self.program.results[index] for index in indices)
