"""What each raw column is, and what the pipeline refuses in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.importers.hints import plain_values
from treecompile.importers.pipelines.columns import NUMERIC_ROLES, Column, Operation, stranger
from treecompile.importers.pipelines.crossings import above, edges
from treecompile.ir import Feature, Label
from treecompile.ir.arrays import Array
from treecompile.ir.doubles import LARGEST


@dataclass(frozen=True)
class RawColumn:
    root: Column
    name: str

    def __post_init__(self) -> None:
        for column in self.root.family() if self.is_text else ():
            if column.operation.role in NUMERIC_ROLES and _is_given_raw_values(column):
                raise TreecompileError(
                    f"{self.name!r} is text, but the pipeline's {column.operation.name} also "
                    "takes it for a number, which cannot be reproduced. Give it as numbers."
                )

    @cached_property
    def _readers(self) -> list[Operation]:
        """The operations that single out raw values, before any other has changed them."""
        return [
            column.operation
            for column in self.root.family()
            if len(column.operation.keys) and _is_given_raw_values(column)
        ]

    @cached_property
    def encoders(self) -> list[Operation]:
        return [reader for reader in self._readers if reader.role == "encodes"]

    @cached_property
    def keys(self) -> tuple[Label, ...]:
        """Those values, with the categories of encoders first and in their order."""
        readers = [*self.encoders, *self._readers]
        keys = [key for reader in readers for key in reader.keys[~pd.isna(reader.keys)]]
        if self.encoders and keys and not isinstance(keys[0], str):
            # An imputer's text to fill with does not make a column of numbers text.
            keys = [key for key in keys if not isinstance(key, str)]
        return tuple(dict.fromkeys(plain_values(keys)))

    @property
    def is_text(self) -> bool:
        return any(isinstance(key, str) for key in self.keys)

    @property
    def holds_objects(self) -> bool:
        return self.is_text or any(encoder.keys.dtype == object for encoder in self.encoders)

    @cached_property
    def null(self) -> float | None:
        """The kind of missing value that training saw: NaN, unless there was only None."""
        for reader in [*self.encoders, *self._readers]:
            nulls = reader.keys[pd.isna(reader.keys)]
            if len(nulls):
                return None if all(null is None for null in nulls) else np.nan
        return np.nan

    def values(self, *cells: Any) -> Array:
        is_plain = not any(cell is None or isinstance(cell, str) for cell in cells)
        return np.array(cells, np.float64 if is_plain else object)

    def codes_as_values(self, categories: tuple[Label, ...]) -> Array:
        """Each category, then an unknown, and then a missing value."""
        return self.values(*categories, stranger(self.keys), self.null)

    def feature(self, uses: list[Column]) -> Feature:
        """`uses` are the columns that the estimator makes of it."""
        refuses_missing = bool(self.root.refuses(self.values(self.null))[0])
        if not self._is_category(uses):
            return replace(self._number(), refuses_missing=refuses_missing)
        *refused, refuses_unknown, _ = self.root.refuses(self.codes_as_values(self.keys))
        if any(refused) and not refuses_unknown:
            raise TreecompileError(
                f"The pipeline refuses the category {self.keys[refused.index(True)]!r} of "
                f"{self.name!r} but takes unknown ones, which cannot be reproduced."
            )
        return Feature(
            self.name,
            "category",
            tuple(compress(self.keys, np.logical_not(refused))),
            refuses_missing=refuses_missing,
            refuses_unknown=bool(refuses_unknown),
            note=self._note_on_nulls(uses),
        )

    def _is_category(self, uses: list[Column]) -> bool:
        """Numbers are categories too, if all that the encoders do not know meet the same fate."""
        encoders = self.encoders
        if self.is_text or not (encoders and self.keys):
            return self.is_text
        return any(encoder.refuses_unknown for encoder in encoders) or all(
            any(operation in encoders or operation.role == "flags" for operation in use.history)
            for use in uses
        )

    def _note_on_nulls(self, uses: list[Column]) -> str:
        if not self.holds_objects:
            return ""
        nulls = self.values(np.nan, None)
        refused = self.root.refuses(nulls)
        fates = np.array([refused, *(use.at(nulls) for use in uses if not refused.any())])
        if np.array_equal(fates[:, 0], fates[:, 1], equal_nan=True):
            return ""
        chosen, other = ("None", "NaN") if self.null is None else ("NaN", "None")
        return f"missing is what the pipeline calls {chosen}; it treats {other} differently"

    def _number(self) -> Feature:
        checked = (c for c in self.root.family() if c.operation.all_breaks().size)
        cuts = np.unique(np.concatenate([[], *(edges(c, -np.inf, np.inf) for c in checked)]))
        starts, stops = np.append(-LARGEST, above(cuts)), np.append(cuts, np.inf)
        # No cut can set minus infinity apart, so it is tried alone.
        starts, stops = np.append(-np.inf, starts), np.append(-np.inf, stops)
        accepted, note = ~self.root.refuses(starts), ""
        if _has_hole(accepted):
            # A logarithm gives NaN below zero, which trees take, and at zero an infinity, which
            # they do not. Limits cannot leave a hole, so they take in the real answers only.
            accepted &= ~np.any([pd.isna(out) for _, out, _ in self.root.spread(starts)], axis=0)
            note = "numbers that the pipeline turns into NaN are refused"
        if _has_hole(accepted) or not accepted.any():
            raise TreecompileError(
                f"The pipeline refuses numbers of {self.name!r} that lie between others that it "
                "takes, which cannot be reproduced. Let its steps take unseen values."
            )
        limits = float(starts[accepted][0]), float(stops[accepted][-1])
        return Feature(self.name, limits=limits, note=note)


def _is_given_raw_values(column: Column) -> bool:
    return all(earlier.role in ("copies", "fills") for earlier in column.history[:-1])


def _has_hole(accepted: Array) -> bool:
    return bool((np.diff(np.flatnonzero(accepted)) > 1).any())
