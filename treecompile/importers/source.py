"""A live object's model, with what it takes to check the one against the other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from treecompile.ir import Model
from treecompile.ir.arrays import Array, Bools, Floats


@dataclass(frozen=True)
class Source:
    model: Model
    library: str  # "XGBoost 3.2.0"
    # From raw columns (floats, or text with None) to what the object takes.
    to_input: Callable[[pd.DataFrame], Any]
    # The object's own answers for such input: its values or probabilities as `model.output` lays
    # them out, and for a classifier the position of each label among its target's classes.
    outputs: Callable[[Any], Floats]
    class_indices: Callable[[Any], Array] | None = None
    # How far the library's own rounding can move a raw score, if it is coarser than float64's.
    rounding: float = 0.0
    # Of encoded rows that the model accepts, those for which the library has a sound answer.
    comparable: Callable[[Floats], Bools] | None = None
