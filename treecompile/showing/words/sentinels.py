"""Numbers that mean missing. A model holds them as pairs of cuts, which would puzzle a reader."""

from dataclasses import replace

import numpy as np

from treecompile.ir import Model


def sentinels_of(model: Model) -> set[float]:
    return {value for feature in model.features for value in feature.sentinels}


def without_sentinel_cuts(model: Model) -> Model:
    """Give the same model, for rows in which the sentinels have been made missing."""
    if not (sentinels := sentinels_of(model)):
        return model
    cuts = model.forest.cuts
    is_kept = np.ones(len(cuts.items), bool)
    for value in sentinels:
        features = [index for index, f in enumerate(model.features) if value in f.sentinels]
        starts = np.flatnonzero(
            (cuts.items[:-1] == np.nextafter(value, -np.inf))
            & (cuts.items[1:] == value)
            & (cuts.owners[:-1] == cuts.owners[1:])
            & np.isin(model.forest.feature[cuts.owners[1:]], features)
        )
        is_kept[starts] = is_kept[starts + 1] = False
    return replace(model, forest=replace(model.forest, cuts=cuts.filtered(is_kept)))
