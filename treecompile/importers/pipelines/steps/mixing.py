"""scikit-learn's steps that combine columns: products, projections and norms."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from sklearn import decomposition, preprocessing

from treecompile.importers.pipelines.running import name_of
from treecompile.importers.pipelines.steps.trials import checked
from treecompile.importers.pipelines.terms.arithmetic import compared, computed, logical, number
from treecompile.importers.pipelines.terms.formulas import TINIEST
from treecompile.importers.pipelines.terms.lookups import choice, constant
from treecompile.importers.pipelines.terms.sums import weighted_sum
from treecompile.importers.pipelines.terms.term import Block, Term
from treecompile.ir import limits


def polynomial(step: Any, block: Block) -> Block:
    limits.OPERATIONS.check(step.n_output_features_, f"The pipeline's {name_of(step)}")
    block = checked(step, block)
    products: dict[tuple[int, ...], Term] = {(): constant(1, block.dtype)}

    def product(factors: tuple[int, ...]) -> Term:
        if len(factors) == 1:
            return block.columns[factors[0]]
        if factors not in products:
            # The library multiplies dense rows from the last factor, and sparse from the first.
            parts = (factors[:-1], factors[-1:]) if block.is_sparse else (factors[:1], factors[1:])
            operands = [product(part) for part in parts]
            products[factors] = _stored(
                computed("multiply", operands, block.dtype), operands, block
            )
        return products[factors]

    positions = np.arange(len(block.columns))
    columns = [product(tuple(positions.repeat(powers).tolist())) for powers in step.powers_]
    return Block(columns, block.is_sparse)


def projection(step: Any, block: Block) -> Block:
    """Follow principal components or a truncated SVD, which has no mean to take off."""
    block = checked(step, block)
    dtype = np.result_type(block.dtype, step.components_.dtype)
    has_mean = getattr(step, "mean_", None) is not None
    offsets = -(step.mean_ @ step.components_.T) if has_mean else np.zeros(len(step.components_))
    columns = []
    for index, (weights, offset) in enumerate(zip(step.components_, offsets, strict=True)):
        column = weighted_sum(name_of(step), block.columns, weights, dtype, float(offset))
        column.name = f"{name_of(step).lower()}{index}"
        if getattr(step, "whiten", False):
            deviation = np.sqrt(step.explained_variance_[index])
            scale = max(deviation, np.finfo(deviation.dtype).eps)
            column = computed("divide", [column, number(scale)], dtype)
        columns.append(column)
    return Block(columns, is_sparse=False)


def normalizer(step: Any, block: Block) -> Block:
    block = checked(step, block)
    dtype, ones = block.dtype, [1.0] * len(block.columns)
    sizes = [
        computed("square" if step.norm == "l2" else "absolute", [c], dtype) for c in block.columns
    ]
    if step.norm == "max":
        norm = reduce(lambda a, b: computed("maximum", [a, b], dtype), sizes)
    else:
        norm = weighted_sum(name_of(step), sizes, ones, dtype)
    if step.norm == "l2":
        norm = computed("sqrt", [norm], dtype)
    # The library leaves a row as it is if its norm is nearly zero, or for sparse rows just zero.
    least = np.finfo(dtype).smallest_subnormal if block.is_sparse else 10 * np.finfo(dtype).eps
    divisor = choice(compared("less", norm, number(least)), number(1), norm, dtype)
    columns = [_stored(computed("divide", [c, divisor], dtype), [c], block) for c in block.columns]
    return Block(columns, block.is_sparse)


def _stored(result: Term, factors: list[Term], block: Block) -> Term:
    """Keep a result of sparse rows that underflows apart from zero, which stands for absent."""
    if not block.is_sparse:
        return result
    underflows = compared("equal", result, number(0))
    for factor in factors:
        underflows = logical("logical_and", underflows, compared("not_equal", factor, number(0)))
    return choice(underflows, number(TINIEST), result, result.dtype)


FOLLOWERS: dict[type, Callable[[Any, Block], Block]] = {
    preprocessing.PolynomialFeatures: polynomial,
    preprocessing.Normalizer: normalizer,
    decomposition.PCA: projection,
    decomposition.IncrementalPCA: projection,
    decomposition.TruncatedSVD: projection,
}
