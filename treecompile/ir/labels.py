"""Classes and categories as users give them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treecompile.ir.feature import Label


def plain_labels(values: Iterable[Any]) -> tuple[Label, ...]:
    """Turn numpy's scalars into Python's own values."""
    return tuple(value.item() if isinstance(value, np.generic) else value for value in values)


def class_named(classes: Sequence[Label], given: Any) -> int | None:
    """Find the position of a class, given as itself or, as on the command line, as its text."""
    for candidates in (list(classes), [str(label) for label in classes]):
        if given in candidates:
            return candidates.index(given)
    return None
