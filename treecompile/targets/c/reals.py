"""The floating-point type that the C computes in."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from treecompile.errors import option, require
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.lowering.conditions import Bound, Interval
from treecompile.lowering.layouts.arrays import rounded_down

_FLOAT_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Real:
    c_type: str
    dtype: type
    suffix: str  # of literals and of the functions of math.h

    def __call__(self, value: float) -> str:
        """Spell a literal."""
        if math.isnan(value):
            return "NAN"
        if math.isinf(value):
            return "INFINITY" if value > 0 else "-INFINITY"
        return (str(np.float32(value)) if self.suffix else repr(float(value))) + self.suffix

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize

    def floor(self, numbers: ArrayLike) -> Array:
        """Round down to this type, so that `x <= floor(t)` is exactly `x <= t`."""
        return rounded_down(numbers, self.dtype)

    def interval(self, interval: Interval) -> Interval:
        """Give the bounds that admit the same values of this type."""
        low, high = interval
        return Interval(
            low and self._rounded(low, down=not low.inclusive),
            high and self._rounded(high, down=high.inclusive),
        )

    def _rounded(self, bound: Bound, down: bool) -> Bound:
        sign = 1 if down else -1
        return Bound(sign * self.floor(sign * bound.value).item() + 0.0, bound.inclusive)


DOUBLE = Real("double", np.float64, "")
FLOAT = Real("float", np.float32, "f")


def float_tolerance(model: Model) -> float:
    """Bound how far a raw score that is added up in floats can lie from the model's."""
    forest, output = model.forest, model.output
    choice = option("precision", "float32")
    require(forest.linear is None, f"{choice} cannot keep linear leaves.")
    require(not model.derived, f"{choice} cannot compute derived columns, which need doubles.")
    for feature in model.features:
        require(not feature.is_date, f"A float cannot hold the dates of {feature.name!r}.")
        inexact = [
            c for c in feature.categories if not feature.is_text and float(np.float32(c)) != c
        ]
        require(not inexact, f"A float cannot hold the category {inexact[:1]} of {feature.name!r}.")
    largest = np.zeros(forest.n_trees)
    leaf_sizes = np.abs(forest.values).max(axis=1)[forest.value_row[forest.leaves]]
    np.maximum.at(largest, forest.tree[forest.leaves], leaf_sizes)
    total = max(map(abs, output.start)) + np.bincount(forest.first_score, largest).max()
    score = total * abs(output.scale / output.divisor) + max(map(abs, output.bias))
    require(max(total, score) < 1e38, f"This model's scores are too large for {choice}.")
    # Each addition rounds once. So do the constants, and the three steps after the sum.
    n_roundings = np.bincount(forest.first_score).max() + 8
    return float(n_roundings * _FLOAT_ROUNDING * score * 1.1 + np.finfo(np.float32).tiny)
