"""The user's data, as blocks of encoded rows with their labels, from a file or from memory."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.containers import named_frame
from treecompile.errors import TreecompileError, listing, require
from treecompile.ir import Feature, Model
from treecompile.ir.arrays import Floats
from treecompile.ir.predicting import inputs
from treecompile.ir.predicting.binding import bind
from treecompile.showing import label_columns, weight_columns
from treecompile.tables import ReadOptions, read_rows
from treecompile.tables.totals import ends_in_totals


class Block(NamedTuple):
    encoded: Floats
    actual: Floats | None  # for each target, a column of numbers or of class positions
    frame: pd.DataFrame | None  # the values as they were given, if the columns have names
    weights: Floats | None = None  # if the data has the column that weighed the training rows


@dataclass(frozen=True)
class Data:
    """A file's path, or rows in any container. Labels are read if the data has them."""

    source: Any
    reading: ReadOptions = field(default_factory=ReadOptions)
    label_names: Sequence[str] = ()  # by default, those of the model's targets

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, str | os.PathLike)

    @property
    def can_be_read_again(self) -> bool:
        return not (self.is_file and str(self.source) == "-")

    def blocks(self, model: Model) -> Iterator[Block]:
        labels = label_columns(model, self.label_names)
        labels = [label for label in labels if label.name not in model.feature_names]
        weights = weight_columns(model, None)
        for frame in _refusing_totals(self._frames(model, model.features, labels, weights)):
            if frame is None:
                yield Block(model.encode(self.source), None, None)
                continue
            present = [label for label in labels if label.name in frame]
            require(
                len(present) == len(self.label_names) or not self.label_names,
                f"The data has no column {listing(self.label_names)} beside the model's features.",
            )
            actual = None
            if len(present) == len(model.output.targets):
                actual = inputs.encode(present, bind(present, frame))
            features = frame.drop(columns=[label.name for label in present])
            given = None
            if weights and weights[0].name in frame:
                given = inputs.encode(weights, bind(weights, frame))[:, 0]
            yield Block(model.encode(features), actual, features, given)

    def unreadable_columns(self, model: Model) -> dict[str, str]:
        """Read each feature alone, and give the refusal of each that cannot be read."""
        refusals = {}
        for feature in model.features if self.can_be_read_again and not model.positional else ():
            try:
                for frame in self._frames(model, [feature], [], []):
                    bind([feature], self.source if frame is None else frame)
            except TreecompileError as refusal:
                refusals[feature.name] = str(refusal)
        # Where every column fails alike, the fault lies with the table as a whole.
        is_general = len(refusals) == len(model.features) and len(set(refusals.values())) == 1
        return {} if is_general else refusals

    def _frames(
        self,
        model: Model,
        features: Sequence[Feature],
        labels: Sequence[Feature],
        weights: Sequence[Feature],
    ) -> Iterator[pd.DataFrame | None]:
        if not self.is_file:
            yield named_frame(self.source)
            return
        # Columns that bind by position must all be named, to be counted.
        required = labels if self.label_names else []
        optional = [] if self.label_names else labels
        for rows in read_rows(
            Path(self.source),
            self.reading,
            [*features, *required],
            optional=[*optional, *weights],
            positional=model.positional,
            imported=model.is_imported,
        ):
            yield rows.features


def _refusing_totals(frames: Iterator[pd.DataFrame | None]) -> Iterator[pd.DataFrame | None]:
    """Pass the frames on, and then refuse them if their last row adds up the others."""
    earlier: dict[Any, float] = defaultdict(float)
    last: dict[Any, Floats] = {}
    for frame in frames:
        yield frame
        if frame is not None and len(frame):
            for name, numbers in last.items():
                with np.errstate(all="ignore"):
                    earlier[name] += np.nansum(numbers)
            last = {
                name: column.to_numpy(np.float64, na_value=np.nan)
                for name, column in frame.items()
                if column.dtype.kind in "iuf"
            }
    require(
        not ends_in_totals((numbers, earlier[name]) for name, numbers in last.items()),
        "The last row of the data is the total of the rows above. Delete it.",
    )
