"""What running generated code gives, whatever its language."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from treecompile.emit_options import EmitOptions
from treecompile.ir import Model, Output
from treecompile.ir.arrays import Array, Floats, Ints

REFUSED = -1
NO_SUCH_CLASS = -2


@dataclass(frozen=True)
class Answers:
    """From one way of calling the code, with NaN and REFUSED where it gave no answer."""

    entry_point: str
    outputs: Floats | None = None
    raw: Floats | None = None
    classes: Ints | None = None
    took_float32: bool = False


@dataclass(frozen=True)
class Run:
    engine: str  # "built with gcc"
    answers: list[Answers]
    sum_dtype: type = np.float64


# The files by name, and a column of raw values for each feature: floats, or text and None.
Runner: TypeAlias = Callable[[Mapping[str, str], EmitOptions, Model, Sequence[Array]], Run]


def named_row(model: Model, columns: Sequence[Array], row: int) -> dict[str, Any]:
    return dict(zip(model.feature_names, (column.item(row) for column in columns), strict=True))


def class_indices(output: Output, labels: Sequence[Sequence[Any]]) -> Ints:
    """From a label, or None, for each row and target."""
    lookups = [
        {None: REFUSED} | {label: index for index, label in enumerate(target.classes)}
        for target in output.targets
    ]
    indices = [
        [lookup.get(label, NO_SUCH_CLASS) for lookup, label in zip(lookups, row, strict=True)]
        for row in labels
    ]
    return np.array(indices, np.int64)
