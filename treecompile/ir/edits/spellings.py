"""Other spellings of a text category, which every split treats as that category."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from treecompile.ir.draft import Draft
from treecompile.ir.feature import Label
from treecompile.ir.model import Model
from treecompile.ir.ragged import Ragged


def with_spellings(model: Model, spellings: Mapping[str, Mapping[Label, Sequence[str]]]) -> Model:
    """Add categories, each right after the one that it spells, by feature and by that category.

    No derived column may read those features.
    """
    if not spellings:
        return model
    forest, features = model.forest, list(model.features)
    cuts, cut_columns = forest.cuts.items.copy(), forest.feature[forest.cuts.owners]
    for index, feature in enumerate(model.features):
        if others := spellings.get(feature.name):
            groups = [(known, *others.get(known, ())) for known in feature.categories]
            last_codes = np.cumsum(list(map(len, groups))) - 1
            is_own = cut_columns == index
            cuts[is_own] = last_codes[cuts[is_own].astype(np.intp)]
            categories = tuple(text for group in groups for text in group)
            features[index] = replace(feature, categories=categories)
    draft = replace(Draft.of(forest), cuts=Ragged(forest.cuts.lengths, cuts))
    return replace(model, features=tuple(features), forest=draft.finish())
