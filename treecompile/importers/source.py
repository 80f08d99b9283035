"""A live object's model, with what it takes to check the one against the other."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

from treecompile.importers.hints import Hints
from treecompile.ir import Model
from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.program.steps import Step

# Asks an object for its answers on some data. The object is the one that the user passed, which
# may be a pipeline, a search or another wrapper around the one that was imported.
Question: TypeAlias = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Source:
    model: Model
    library: str  # "XGBoost 3.2.0"
    # Turns raw feature columns (floats, or text with None) into what a user would hand the object.
    # It must not read the model's vocabularies, or the check would share their mistakes.
    to_input: Callable[[pd.DataFrame], Any]
    # Values or probabilities, a column for each of the model's outputs. Without it, the check
    # calls `predict_proba` for a classifier and `predict` for any other model.
    outputs: Question | None = None
    # The position of each label among its target's classes. Without it, the check looks up the
    # labels of `predict` in `classes_`.
    class_indices: Question | None = None
    # How far the library's own rounding can move a raw score, if it is coarser than float64's.
    rounding: float = 0.0
    # Of encoded rows that the model accepts, those for which the library has a sound answer.
    comparable: Callable[[Floats], Bools] | None = None
    # Of encoded probe rows, those whose paths do not rest on the order in which a step adds.
    is_steady: Callable[[Floats], Bools] | None = None
    # Turns rows of the user's sample, in their own container and dtypes, into what the object
    # takes. Without it, they go through `to_input` as raw feature columns.
    from_sample: Callable[[Any], Any] | None = None
    # The columns that must arrive as pandas categories, by position, with the library's own names.
    category_columns: Mapping[int, "pd.Index[Any]"] = field(default_factory=dict)
    integer_columns: Collection[int] = ()  # those that must not arrive as floats
    # The places in the table of `to_input` that hold features, if the rest only fill it out.
    read_columns: Collection[int] | None = None
    whole_features: Collection[str] = ()  # numbers that can be probed only with whole values
    takes_rounds: bool = False  # the importer obeyed `Hints.rounds`
    adds_in_float32: bool = False  # each leaf as it is, one after another, as XGBoost does
    has_outputs: bool = True  # or else the object gives only labels, as under hard voting
    # From the raw scores to what the object's `decision_function` gives, if it has one.
    decision_steps: tuple[Step, ...] = ()


# Wrappers are handed one of these, to import the model inside them.
Importer: TypeAlias = Callable[[Any, Hints], Source]
