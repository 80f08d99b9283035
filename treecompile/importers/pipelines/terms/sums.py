"""Sums over many columns, whose order of addition a library may choose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.importers.pipelines.terms.formulas import as_number, rounded
from treecompile.importers.pipelines.terms.term import Dtype, Term, Transform, float_dtype
from treecompile.ir.arrays import Floats


@dataclass(frozen=True, eq=False)
class WeightedSum(Transform):
    """Since its order is free, a derived column can gather all the terms of one category."""

    weights: tuple[float, ...] = ()
    offset: float = 0.0


def weighted_sum(
    name: str, terms: Sequence[Term], weights: Sequence[float], dtype: Dtype, offset: float = 0.0
) -> Term:
    """Add up each term times its weight, and then the offset."""
    dtype = float_dtype(dtype)
    weights = tuple(map(float, weights))

    def formula(*operands: Any) -> Any:
        return add_up([as_number(each) for each in operands], weights, offset, dtype)

    def error(*operands: Floats) -> Floats:
        size = np.abs(np.column_stack(operands)) @ np.abs(weights) + abs(offset)
        return (np.sqrt(len(weights)) + 2) * np.finfo(dtype).eps * size

    settings = weights, offset
    transform = WeightedSum(
        name,
        "computes",
        formula,
        formula,
        settings,
        trend="none",
        error=error,
        weights=weights,
        offset=offset,
    )
    return Term(transform, terms, dtype)


def add_up(values: Sequence[Any], weights: Sequence[float], offset: float, dtype: Dtype) -> Any:
    """Write a weighted sum as a formula, from left to right."""
    total = None
    for value, weight in zip(values, weights, strict=True):
        part = rounded(value, dtype) if weight == 1 else rounded(value, dtype) * weight
        total = rounded(part if total is None else total + part, dtype)
    return rounded(total + offset, dtype) if offset else total  # type: ignore[operator]
