"""Results as users get them: scikit-learn's shapes, and the names of their columns."""

import numpy as np

from treecompile.errors import require
from treecompile.ir.arrays import Array, Floats
from treecompile.ir.output import Output


def squeezed(columns: Array) -> Array:
    """Without the last axis if it has one entry. One row's one number is then a scalar."""
    return columns[..., 0][()] if columns.shape[-1] == 1 else columns


def labels(output: Output, class_indices: Array) -> Array:
    if len(output.targets) == 1:
        return output.targets[0].labels.take(class_indices[..., 0])
    columns = [
        t.labels[index, ...] for t, index in zip(output.targets, class_indices.T, strict=True)
    ]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.stack(columns, axis=-1)


def predictions(output: Output, raw: Floats) -> Array:
    """Turn raw scores into a label or a number for each row and target."""
    if output.is_classifier:
        return labels(output, output.class_indices(raw))
    return squeezed(output.outputs(raw))


def probabilities(output: Output, outputs: Floats) -> Floats | list[Floats]:
    require(output.is_classifier, "A regression model has no probabilities. Use predict.")
    each = [outputs[..., span] for span in output.output_spans]
    return each[0] if len(each) == 1 else each


def column_names(output: Output) -> tuple[list[str], list[str]]:
    """The names of the predictions and of the probabilities, in a CSV file or a query."""
    several = len(output.targets) > 1
    suffixes = [f"_{target.name}" if several else "" for target in output.targets]
    pairs = zip(output.targets, suffixes, strict=True)
    return (
        [f"prediction{suffix}" for suffix in suffixes],
        [f"probability{suffix}_{label}" for target, suffix in pairs for label in target.classes],
    )
