"""Writes the program that computes terms from a model's features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.importers.pipelines.folding.curves import Curves, pieces
from treecompile.importers.pipelines.terms.formulas import as_number
from treecompile.importers.pipelines.terms.lookups import cells
from treecompile.importers.pipelines.terms.sums import WeightedSum, add_up
from treecompile.importers.pipelines.terms.term import (
    BOOL,
    FLOAT32,
    Term,
    as_numbers,
    evaluate,
    same_values,
)
from treecompile.ir import limits
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.derived import Derived
from treecompile.ir.program import Value


@dataclass(frozen=True)
class _Coded:
    """A term that has few values, such as text, as its position among those."""

    position: Value
    values: Array


class ProgramWriter:
    """`features` gives the position of each raw input's term among the model's features."""

    def __init__(self, curves: Curves, features: Mapping[Term, int]) -> None:
        self._curves = curves
        self.builder = Derived.builder(len(features))
        self._inputs = {root: self.builder.inputs[index] for root, index in features.items()}
        self._values: dict[Term, Value] = {}
        self._coded: dict[Term, _Coded] = {}

    @property
    def written(self) -> set[Term]:
        """The terms that the program computes."""
        return set(self._values)

    def number(self, term: Term) -> Value:
        """Add the operations for a term of numbers."""
        # Operands go first, so that a long chain of terms needs no deep recursion.
        pending = [term]
        while pending:
            unwritten = [each for each in self._operands(pending[-1]) if each not in self._values]
            if unwritten:
                pending += unwritten
            elif (last := pending.pop()) not in self._values:
                self._values[last] = self._write(last)
                limits.OPERATIONS.check(len(self.builder.types) - len(self._inputs))
        return as_number(self._values[term])

    def is_refused(self, check: Term) -> Value:
        """Add a column that is 1 where a check refuses its operand, which may be text."""
        coded = self._code(check.operands[0])
        return coded.position.apply("lookup", check.transform.refuses(coded.values))

    def _operands(self, term: Term) -> Sequence[Term]:
        """List the operands that a term's formula takes. One that is looked up has none."""
        if self._curves.is_of_category(term) or not term.inputs or self._is_looked_up(term):
            return ()
        if isinstance(term.transform, WeightedSum):
            return [each for each in term.operands if not self._curves.is_of_category(each)]
        return term.operands

    def _is_looked_up(self, term: Term) -> bool:
        has_text = any(each in self._curves.texts for each in term.operands)
        return has_text or term.transform.formula is None

    def _write(self, term: Term) -> Value:
        if not term.inputs:
            return self.builder.constant(as_numbers(_constant(term))[0])
        if self._curves.is_of_category(term):
            return self._by_category(self._curves.anchors[term], self._curves.table(term))
        if term in self._inputs:
            return self._inputs[term]
        if self._is_looked_up(term):
            coded = self._code(term)
            return coded.position.apply("lookup", as_numbers(coded.values))
        if isinstance(term.transform, WeightedSum):
            return self._weighted_sum(term, term.transform)
        assert term.transform.formula is not None
        return term.transform.formula(*(self._values[each] for each in term.operands))

    def _by_category(self, root: Term, table: Array) -> Value:
        numbers = as_numbers(table)
        if np.isnan(numbers[-1]):  # a look-up gives NaN for a missing code by itself
            return self._inputs[root].apply("lookup", numbers[:-1])
        return self._position_of(root).apply("lookup", numbers)

    def _position_of(self, root: Term) -> Value:
        return _or_last(self._inputs[root], len(self._curves.every_value[root]))

    def _weighted_sum(self, term: Term, transform: WeightedSum) -> Value:
        """Write a sum in which all the columns of one category are a single table."""
        values, weights = [], []
        tables: dict[Term, Floats] = {}
        for operand, weight in zip(term.operands, transform.weights, strict=True):
            if self._curves.is_of_category(operand):
                root = self._curves.anchors[operand]
                tables[root] = tables.get(root, 0) + weight * as_numbers(
                    self._curves.table(operand)
                )
            else:
                values.append(as_number(self._values[operand]))
                weights.append(weight)
        values += [self._by_category(root, table) for root, table in tables.items()]
        return add_up(values, [*weights, *[1.0] * len(tables)], transform.offset, term.dtype)

    def _code(self, term: Term) -> _Coded:
        if term not in self._coded:
            coded = self._coded_anew(term)
            if coded.values.dtype == object:  # a product of tables stays small without repeats
                codes, distinct = pd.factorize(coded.values, use_na_sentinel=False)
                if len(distinct) < len(coded.values):
                    first = np.unique(codes, return_index=True)[1]
                    coded = _Coded(coded.position.apply("lookup", codes), coded.values[first])
            self._coded[term] = coded
        return self._coded[term]

    def _coded_anew(self, term: Term) -> _Coded:
        curves, transform = self._curves, term.transform
        if not term.inputs:
            return _Coded(self.builder.constant(0), _constant(term))
        if curves.is_of_category(term):
            return _Coded(self._position_of(curves.anchors[term]), curves.table(term))
        if transform.is_stepwise and term.operands[0] not in curves.texts:
            return self._by_steps(term)
        if term.dtype == BOOL and not self._is_looked_up(term):
            return _Coded(self.number(term), cells([0, 1]))
        is_mixed = term in curves.texts or any(each in curves.texts for each in term.operands)
        if not term.operands or not (is_mixed or transform.formula):
            raise _no_formula(term)
        return self._by_combinations(term)

    def _by_steps(self, term: Term) -> _Coded:
        cuts = np.unique([-np.inf, *term.transform.breaks])
        cuts = cuts[cuts < np.inf]
        values = term.transform.run(np.concatenate([[-np.inf], pieces(cuts[1:])[0], [np.nan]]))
        is_needed = ~same_values(values[:-2], values[1:-1])
        cuts, values = cuts[is_needed], values[np.concatenate([[True], is_needed, [True]])]
        operand = self.number(term.operands[0])
        position = operand.apply("search", cuts if cuts.size else [np.inf])
        return _Coded(_or_last(position, len(values)), values)

    def _by_combinations(self, term: Term) -> _Coded:
        """Try a transform on every combination of its operands' values."""
        operands = [self._code(each) for each in term.operands]
        sizes = [len(each.values) for each in operands]
        limits.TABLE_ENTRIES.check(prod(sizes))
        grid = np.indices(sizes).reshape(len(sizes), -1)
        values = term.transform.run(*(o.values[at] for o, at in zip(operands, grid, strict=True)))
        position = operands[0].position
        for operand, size in zip(operands[1:], sizes[1:], strict=True):
            if size > 1:
                position = position * size + operand.position
        return _Coded(position, values)


def _constant(term: Term) -> Array:
    return evaluate([term], {Term.input(0, BOOL): np.zeros(1)})[0]


def _or_last(position: Any, size: int) -> Value:
    """Give a missing position the last entry of a table."""
    return np.where(np.isnan(position), size - 1, position)  # type: ignore[return-value]


def _no_formula(term: Term) -> TreecompileError:
    if not term.operands:
        return TreecompileError(
            "A step of the pipeline mixes text and numbers in one column, which cannot be "
            "compiled. Keep them in columns of their own, and fit again."
        )
    remedy = "Give the pipeline float64 data" if term.dtype == FLOAT32 else "Apply it last"
    return TreecompileError(
        f"The pipeline's {term.transform.name} cannot be reproduced exactly in {term.dtype} where "
        f"its result is combined with other columns. {remedy}, and fit again."
    )
