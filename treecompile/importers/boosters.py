"""What the importers of the boosting libraries share, other than their columns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, listing, require
from treecompile.ir import Model, Ragged, Target
from treecompile.ir.arrays import Ints


def check_known(fields: Iterable[str], known: str) -> None:
    """Refuse any field that is not among the `known` names, which have spaces between them."""
    if unknown := sorted(set(fields).difference(known.split())):
        raise TreecompileError(
            f"The model has the unknown field {listing(unknown)}, which may change its "
            "predictions. A newer treecompile may know it.",
        )


def check_consistent(holds: object, about: str) -> None:
    require(holds, f"The model is damaged or cut off: its {about} do not fit the rest of it.")


def checked_items(lists: Ragged, lengths: Ints, about: str) -> Any:
    """Give the items of one list for each tree, if each is as long as its tree says."""
    check_consistent(np.array_equal(lists.lengths, lengths), about)
    return lists.items


def repeated(target: Target, count: int) -> tuple[Target, ...]:
    """Make a target for each of several raw scores."""
    if count == 1:
        return (target,)
    return tuple(replace(target, name=f"{target.name}_{index}") for index in range(count))


def read_from_file(model: Model, library: str) -> Model:
    """Record that a model was not checked against its library."""
    provenance = f"The model was read from its file, and not compared with {library}."
    return replace(model, provenance=provenance)
