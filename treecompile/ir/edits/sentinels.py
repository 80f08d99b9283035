"""Numbers that stand for missing, folded into the splits."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treecompile.ir.arrays import Ints
from treecompile.ir.draft import Draft
from treecompile.ir.model import Model
from treecompile.ir.ragged import Ragged


def with_sentinels(model: Model, sentinels: Sequence[float]) -> Model:
    """The model that takes these numbers for missing, in every feature that is a number."""
    if not sentinels:
        return model
    numbers = [index for index, feature in enumerate(model.features) if feature.kind == "number"]
    splits = np.flatnonzero(np.isin(model.forest.feature, numbers))
    draft = Draft.of(model.forest)
    for sentinel in sentinels:
        draft = treat_as_missing(draft, splits, sentinel, sentinel)
    features = (
        replace(f, sentinels=(*sentinels,)) if f.kind == "number" else f for f in model.features
    )
    return replace(model, features=tuple(features), forest=draft.finish())


def treat_as_missing(draft: Draft, splits: Ints, low: float, high: float) -> Draft:
    """Send every value from `low` to `high`, both finite, where these splits send missing."""
    below = math.nextafter(low, -math.inf)
    cuts, lowest_right = draft.cuts.take(splits), draft.lowest_right[splits]
    under, over = cuts.filtered(cuts.items < below), cuts.filtered(cuts.items > high)
    right_under = lowest_right ^ (under.lengths % 2 == 1)
    right_over = lowest_right ^ ((cuts.lengths - over.lengths) % 2 == 1)
    changes = np.stack([right_under, right_over], axis=1) != draft.missing_right[splits, None]
    edges = Ragged.where(changes, np.broadcast_to([below, high], changes.shape))
    return replace(draft, cuts=draft.cuts.replaced(splits, Ragged.chain([under, edges, over])))
