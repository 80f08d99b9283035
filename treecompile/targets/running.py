"""What running generated code gives, whatever its language."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.ir import Model, Output
from treecompile.ir.arrays import Array, Floats, Ints

REFUSED = -1
NO_SUCH_CLASS = -2


@dataclass(frozen=True)
class Answers:
    """The results of one way of calling the code, with NaN and REFUSED where it gave none."""

    entry_point: str
    outputs: Floats | None = None
    raw: Floats | None = None
    classes: Ints | None = None
    took_float32: bool = False
    only_output: int | None = None  # the one column of the model's outputs that `outputs` holds


@dataclass(frozen=True)
class OwnRows:
    """Rows that the runner found where the code will run, with the code's answers."""

    source: str  # the name of their table
    encoded: Floats
    answers: Answers


@dataclass(frozen=True)
class Run:
    engine: str  # "built with gcc"
    answers: list[Answers]
    sum_dtype: type = np.float64
    own_rows: OwnRows | None = None
    remarks: tuple[str, ...] = ()  # sentences for the line that says what was verified


@dataclass(frozen=True)
class KnownRows:
    """Rows with the model's answers, for a check script to compare with."""

    columns: Sequence[Array]  # of raw values, one for each feature
    classes: Ints | None  # negative in a refused row
    outputs: Floats  # NaN in a refused row
    tolerance: float


def named_row(model: Model, columns: Sequence[Array], row: int) -> dict[str, Any]:
    return dict(zip(model.feature_names, (column.item(row) for column in columns), strict=True))


def class_indices(output: Output, labels: Sequence[Sequence[Any]]) -> Ints:
    """Find the position of each label among its target's classes. None stands for no answer."""
    lookups = [
        {None: REFUSED} | {label: index for index, label in enumerate(target.classes)}
        for target in output.targets
    ]
    indices = [
        [lookup.get(label, NO_SUCH_CLASS) for lookup, label in zip(lookups, row, strict=True)]
        for row in labels
    ]
    return np.array(indices, np.int64)
