"""What a model is made of, and the rules that its parts must keep."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from treecompile import stamp
from treecompile.errors import listing, require
from treecompile.ir import limits
from treecompile.ir.arrays import Bools
from treecompile.ir.derived import Derived
from treecompile.ir.feature import Feature, is_text
from treecompile.ir.forest import Forest
from treecompile.ir.output import Output


@dataclass(frozen=True, eq=False, repr=False)
class ModelParts:
    """Features, then derived columns, then trees, then answer steps.

    The features are the raw inputs that a caller gives. The trees test `columns`, which are the
    features followed by the derived columns.
    """

    features: tuple[Feature, ...]
    forest: Forest
    output: Output
    origin: str  # what kind of model this is, for people: "random forest"
    positional: bool = False  # it was trained without column names, so ours are made up
    is_example: bool = False  # it was trained on the built-in table
    is_imported: bool = False  # so the names of its targets are made up
    weight_column: str | None = None  # of the training table, which weighted its rows
    has_class_weights: bool = False
    assumptions: tuple[str, ...] = ()  # a sentence for each fact that its source did not settle
    provenance: str = ""  # a sentence on what an import was compared with; it is not saved
    derived: Derived = Derived()  # noqa: RUF009 (it is immutable)
    score: Mapping[str, Any] | None = None  # on held-out rows, with how it was measured
    training: Mapping[str, Any] | None = None  # the options that it was trained with
    rows_digest: str | None = None  # of its training table, by which a report knows that again

    def __post_init__(self) -> None:
        self._check_notes()
        self._check_columns()
        self._check_trees()

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def takes_dates(self) -> bool:
        return any(feature.is_date for feature in self.features)

    @cached_property
    def columns(self) -> tuple[Feature, ...]:
        """All that a split can test: the features, and then the derived columns."""
        return self.features + self.derived.columns

    @cached_property
    def is_category(self) -> Bools:
        """For each of `columns`, whether it holds categories."""
        return np.array([column.is_category for column in self.columns])

    @cached_property
    def family(self) -> str:
        """A hash that this model shares with its retrainings, whose files may replace its own."""
        targets = [target.name for target in self.output.targets]
        if self.is_imported:
            # Other libraries do not record the label, so all that is known of it has to agree.
            targets = [repr((target.classes, target.link)) for target in self.output.targets]
            if self.positional:  # and with no names at all, only the very same model will do
                targets.append(sha256(self.forest.values.tobytes()).hexdigest())
        return stamp.family(self.feature_names, targets, self.is_example)

    def _check_notes(self) -> None:
        require(is_text(self.origin), "the origin is not text")
        require(all(map(is_text, self.assumptions)), "an assumption is not text")
        require(self.weight_column is None or is_text(self.weight_column), "a name is not text")
        require(self.rows_digest is None or is_text(self.rows_digest), "the digest is not text")
        records = self.score, self.training
        require(all(isinstance(each, Mapping | None) for each in records), "a note is no object")
        flags = self.positional, self.is_example, self.is_imported, self.has_class_weights
        require(all(isinstance(flag, bool) for flag in flags), "a flag of the model is no boolean")

    def _check_columns(self) -> None:
        require(self.features, "there are no features")
        limits.FEATURES.check(len(self.columns))
        limits.CATEGORIES.check(sum(len(feature.categories) for feature in self.features))
        counts = Counter(column.name for column in self.columns)
        repeated = [name for name, count in counts.items() if count > 1]
        require(not repeated, f"more than one feature is named {listing(repeated)}")
        require(
            not self.derived or self.derived.program.n_inputs == len(self.features),
            "the derived columns do not match the features",
        )

    def _check_trees(self) -> None:
        forest, n_raw = self.forest, self.output.n_raw
        require(
            ((forest.first_score >= 0) & (forest.first_score <= n_raw - forest.width)).all()
            and forest.width in (1, n_raw),
            "the leaf values do not match the raw scores",
        )
        require(forest.feature.max() < len(self.columns), "a split tests an unknown feature")
        n_categories = np.array([len(column.categories) for column in self.columns])
        limit = n_categories[forest.feature[forest.cuts.owners]]
        codes, limit = forest.cuts.items[limit > 0], limit[limit > 0]
        require(
            ((codes >= 0) & (codes < limit) & (codes == np.floor(codes))).all(),
            "a split tests an unknown category",
        )
        if forest.linear is not None:
            # An infinite input could make a sum NaN, for which SQL has no value.
            bounded = [i for i, c in enumerate(self.columns) if np.isfinite(c.limits).all()]
            require(
                np.isin(forest.linear.features.items, bounded).all(),
                "a linear leaf reads a feature that is not a number within limits",
            )
