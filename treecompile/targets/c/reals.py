"""The floating-point type that the C computes in."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from treecompile.errors import require
from treecompile.ir import Model
from treecompile.ir.arrays import Array
from treecompile.lowering.conditions import Bound, Interval

_FLOAT_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Real:
    c_type: str
    dtype: type
    suffix: str  # of literals and of the functions of math.h

    def __call__(self, value: float) -> str:
        """A literal."""
        if math.isinf(value):
            return "INFINITY" if value > 0 else "-INFINITY"
        return (str(np.float32(value)) if self.suffix else repr(float(value))) + self.suffix

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize

    def floor(self, numbers: ArrayLike) -> Array:
        """The largest of this type that is no larger, so `x <= floor(t)` is exactly `x <= t`."""
        values = np.asarray(numbers)
        with np.errstate(over="ignore"):
            nearest: Array = values.astype(self.dtype)
            return np.where(nearest > values, np.nextafter(nearest, self.dtype(-np.inf)), nearest)

    def interval(self, interval: Interval) -> Interval:
        """The bounds that admit the same values of this type."""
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
    """How far a raw score that is added up in floats can lie from the model's."""
    forest, output = model.forest, model.output
    require(forest.linear is None, "--precision float32 cannot keep linear leaves.")
    for feature in model.features:
        inexact = [
            c for c in feature.categories if not feature.is_text and float(np.float32(c)) != c
        ]
        require(not inexact, f"A float cannot hold the category {inexact[:1]} of {feature.name!r}.")
    largest = np.zeros(forest.n_trees)
    leaf_sizes = np.abs(forest.values).max(axis=1)[forest.value_row[forest.leaves]]
    np.maximum.at(largest, forest.tree[forest.leaves], leaf_sizes)
    total = max(map(abs, output.start)) + np.bincount(forest.first_score, largest).max()
    score = total * abs(output.scale / output.divisor) + max(map(abs, output.bias))
    require(max(total, score) < 1e38, "This model's scores are too large for --precision float32.")
    # Each addition rounds once. So do the constants, and the three steps after the sum.
    n_roundings = np.bincount(forest.first_score).max() + 8
    return float(n_roundings * _FLOAT_ROUNDING * score * 1.1 + np.finfo(np.float32).tiny)
