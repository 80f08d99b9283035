"""Rows that press on an imported model's cuts."""

import numpy as np
from hypothesis import strategies as st


def rows_near_cuts(model, anywhere):
    """Each cell is on a cut, beside one, from `anywhere`, near the category codes, or missing."""
    cuts = st.sampled_from(np.unique(model.forest.cuts.items).tolist())
    beside = st.builds(np.nextafter, cuts, st.sampled_from([-np.inf, np.inf]))
    cell = cuts | beside | anywhere | st.floats(-2, 10) | st.just(np.nan)
    return st.lists(st.tuples(*[cell] * len(model.features)), min_size=1)
