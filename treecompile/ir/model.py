"""A whole model: its inputs, its trees and its output."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from treecompile import stamp
from treecompile.atomic import write_files
from treecompile.errors import listing, require
from treecompile.ir import inputs, limits, reference, shapes
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.feature import Feature, Label, is_text
from treecompile.ir.forest import Forest
from treecompile.ir.output import Output


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable tree model over raw columns. Its answers are the reference for all code."""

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

    def __post_init__(self) -> None:
        require(self.features, "there are no features")
        limits.FEATURES.check(len(self.features))
        require(is_text(self.origin), "the origin is not text")
        require(self.weight_column is None or is_text(self.weight_column), "a name is not text")
        flags = self.positional, self.is_example, self.is_imported, self.has_class_weights
        require(all(isinstance(flag, bool) for flag in flags), "a flag of the model is no boolean")
        repeated = [name for name, count in Counter(self.feature_names).items() if count > 1]
        require(not repeated, f"more than one feature is named {listing(repeated)}")
        forest, n_raw = self.forest, self.output.n_raw
        require(
            forest.width in (1, n_raw)
            and ((forest.first_score >= 0) & (forest.first_score <= n_raw - forest.width)).all(),
            "the leaf values do not match the raw scores",
        )
        require(forest.feature.max() < len(self.features), "a split tests an unknown feature")
        n_categories = np.array([len(feature.categories) for feature in self.features])
        limits.CATEGORIES.check(n_categories.sum())
        limit = n_categories[forest.feature[forest.cuts.owners]]
        codes, limit = forest.cuts.items[limit > 0], limit[limit > 0]
        require(
            ((codes >= 0) & (codes < limit) & (codes == np.floor(codes))).all(),
            "a split tests an unknown category",
        )
        if forest.linear is not None:
            # An infinite input could make a sum NaN, for which SQL has no value.
            bounded = [i for i, f in enumerate(self.features) if np.isfinite(f.limits).all()]
            require(
                np.isin(forest.linear.features.items, bounded).all(),
                "a linear leaf reads a feature that is not a number within limits",
            )

    def __repr__(self) -> str:
        return f"<treecompile.Model: {self.origin}, {self.size}>"

    def _repr_svg_(self) -> str:
        """Notebooks draw the first tree."""
        from treecompile.showing import View  # which imports this module

        return View().picture(self)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def classes(self) -> tuple[Label, ...] | tuple[tuple[Label, ...], ...] | None:
        """The classes; a tuple of them for each target if there are several; None for numbers."""
        each = tuple(target.classes for target in self.output.targets)
        return None if not self.output.is_classifier else each[0] if len(each) == 1 else each

    @property
    def n_nodes(self) -> int:
        return self.forest.n_nodes

    @property
    def size(self) -> str:
        """`1 tree, 11 nodes, 6 leaves, depth 4`"""
        forest = self.forest
        counts = [
            (forest.n_trees, "tree", "trees"),
            (forest.n_nodes, "node", "nodes"),
            (len(forest.leaves), "leaf", "leaves"),
        ]
        parts = [f"{n:,} {one if n == 1 else many}" for n, one, many in counts]
        return ", ".join([*parts, f"depth {forest.depth:,}"])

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

    def encode(self, data: Any) -> Floats:
        """A frame or array as the numbers that splits compare."""
        return inputs.encode(self.features, inputs.bind(self.features, data, self.positional))

    def predict(self, data: Any) -> Array:
        """A label or a number for each row; a column for each target if there are several."""
        raw = self._raw_scores(data)
        if self.output.is_classifier:
            return shapes.labels(self.output, self.output.class_indices(raw))
        return shapes.squeezed(self.output.outputs(raw))

    def predict_proba(self, data: Any) -> Floats | list[Floats]:
        """A column for each class; a list of such tables if there are several targets."""
        return shapes.probabilities(self.output, self.output.outputs(self._raw_scores(data)))

    def predict_raw(self, data: Any) -> Floats:
        """The scores before the link."""
        return shapes.squeezed(self._raw_scores(data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `treecompile.load` opens in every later release."""
        from treecompile.ir.storage import to_json  # which imports this module

        write_files({Path(path): to_json(self)})

    def _raw_scores(self, data: Any) -> Floats:
        encoded = self.encode(data)
        inputs.check_accepted(self.features, encoded)
        return reference.raw_scores(self.forest, self.output, encoded)
