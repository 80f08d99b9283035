"""What the check at load needs of a pipeline: its raw rows, and which of them can be compared."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from treecompile.importers.library_rows import as_categorical
from treecompile.importers.pipelines.estimator import Ending
from treecompile.importers.pipelines.folding.features import RawInput
from treecompile.importers.pipelines.folding.model import Folding
from treecompile.importers.pipelines.raw_table import RawTable
from treecompile.importers.pipelines.terms.formulas import below
from treecompile.importers.pipelines.terms.lookups import unknown_value
from treecompile.importers.pipelines.terms.term import BOOL, Term, evaluate
from treecompile.ir.arrays import Array, Bools, Floats

# For each trial, the ways in which a term may err. Errors of one sign might cancel each other.
_JITTER_SIGNS = ([1], [-1], [1, -1], [1, -1], [1, -1])


@dataclass(frozen=True)
class Checking:
    table: RawTable
    folding: Folding
    ending: Ending

    def to_input(self, rows: pd.DataFrame) -> Any:
        """Give columns of features the form in which the pipeline takes its rows."""
        table = self.table
        if table.sample is None:
            frame = pd.DataFrame(np.nan, rows.index, range(len(table.names)))
        else:  # a step may well read a column whose results are then dropped
            frame = table.sample.iloc[np.arange(len(rows)) % len(table.sample)].set_axis(rows.index)
        pairs = zip(self.folding.kept, rows.items(), strict=True)
        given = {raw.root.position: self._column(raw, cells) for raw, (_, cells) in pairs}
        columns = {at: given.get(at, frame[at]) for at in range(len(table.names))}
        return table.as_input(pd.DataFrame(columns))

    def is_comparable(self, encoded: Floats) -> Bools:
        """Mark the rows for which the estimator's library has a sound answer."""
        comparable = self.ending.source.comparable
        assert comparable is not None
        return comparable(self._arriving(encoded))

    def is_steady(self, encoded: Floats) -> Bools:
        """Mark the probes that the pipeline takes, and answers in one way only."""
        is_steady = self._avoids_fills(encoded)
        inexact = {term for term in self.folding.writer.written if term.transform.error}
        if inner_test := self.ending.source.is_steady:
            is_steady &= inner_test(self._arriving(encoded))
        return is_steady & self._keeps_its_paths(encoded, inexact) if inexact else is_steady

    def _avoids_fills(self, encoded: Floats) -> Bools:
        """Leave out the pandas categories that a step adds, since it raises if they are there."""
        is_clear = np.ones(len(encoded), bool)
        for raw, codes in zip(self.folding.kept, encoded.T, strict=False):
            if raw.is_text and isinstance(getattr(raw.sampled, "dtype", None), pd.CategoricalDtype):
                code_of = self.folding.column_of(raw.root).code_of
                is_clear &= ~np.isin(codes, [code_of[f] for f in raw.fills if f in code_of])
        return is_clear

    def _keeps_its_paths(self, encoded: Floats, inexact: set[Term]) -> Bools:
        """Mark the rows that take the same paths however a library rounds these terms."""
        is_steady, arriving = np.ones(len(encoded), bool), self._arriving(encoded)
        random, forest = np.random.default_rng(0), self.folding.inner.forest

        def jitter(signs: list[int], term: Term, operands: list[Array], values: Array) -> Array:
            if term not in inexact or term.transform.error is None:
                return values
            with np.errstate(all="ignore"):
                error = np.nan_to_num(term.transform.error(*operands), posinf=0)
                return values + random.choice(signs) * error

        trials = [self._arriving(encoded, partial(jitter, signs)) for signs in _JITTER_SIGNS]
        cut_columns = forest.feature[forest.cuts.owners]
        for index, column in enumerate(self.folding.inner.columns):
            cuts = forest.cuts.items[cut_columns == index]
            edges = np.unique([*cuts, below(column.limits[0]), column.limits[1], np.inf])
            ranks = edges.searchsorted(arriving[:, index])
            for trial in trials:
                is_steady &= edges.searchsorted(trial[:, index]) == ranks
        return is_steady

    def _arriving(self, encoded: Floats, adjust: Any = None) -> Floats:
        """Compute the estimator's own columns from encoded rows."""
        known, every_value = {}, self.folding.curves.every_value
        for raw, values in zip(self.folding.kept, encoded.T, strict=False):
            if raw.root in every_value:
                values = every_value[raw.root][np.nan_to_num(values, nan=-1).astype(np.int64)]
            known[raw.root] = values
        uses = evaluate(self.folding.uses, known, adjust)
        return self.folding.inner.derive(np.column_stack(uses))

    @cached_property
    def _pandas_categories(self) -> dict[int, "pd.Index[Any]"]:
        """The library's names, for the raw columns that must reach it as pandas categories."""
        uses, found = self.folding.uses, {}
        for index, known in self.ending.source.category_columns.items():
            if (column := uses[index].operands[0]).is_raw:
                found[column.position] = known
        return found

    def _needs_integers(self, raw: RawInput) -> bool:
        """Tell whether a step spells a column of whole numbers, or the model refuses floats."""
        if raw.is_spelled and self.table.dtypes[raw.root.position].kind in "iu":
            return True
        uses = (self.folding.uses[index] for index in self.ending.source.integer_columns)
        return any(use.operands[0] is raw.root for use in uses)

    def _column(self, raw: RawInput, cells: "pd.Series[Any]") -> Any:
        position, sampled = raw.root.position, raw.sampled
        if position in self._pandas_categories:
            return as_categorical(cells, self._pandas_categories[position])
        if raw.is_date:
            return cells
        if raw.holds_objects or cells.dtype == object:
            column = cells.astype(object).where(cells.notna(), raw.null)
        elif raw.is_category and self._needs_integers(raw):
            # As floats, they would be spelled otherwise. Any unknown number serves for a fraction.
            column = cells.where(cells % 1 == 0, np.ceil(unknown_value(raw.keys))).astype(np.int64)
        elif self.table.dtypes[position] == BOOL and cells.isin([0, 1]).all():
            column = cells.astype(bool)
        else:
            column = cells.astype(self.table.float_dtypes[position])
        # A step may choose its columns by their dtypes.
        if sampled is not None and isinstance(sampled.dtype, pd.CategoricalDtype):
            return column.astype("category")
        if sampled is not None and sampled.dtype == object:
            return column.astype(object)
        if sampled is not None and isinstance(sampled.dtype, pd.StringDtype) and raw.is_text:
            return column.astype(sampled.dtype) if sampled.dtype.na_value is np.nan else column
        return column
