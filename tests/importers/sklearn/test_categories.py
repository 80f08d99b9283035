"""Histogram boosting's category columns, over the user's own values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import treecompile as tc
from tests.importers.sklearn.comparing import THREE, assert_equal_answers, since
from tests.support.running import assert_verifies
from tests.support.tables import mixed_table

pytestmark = since("1.4")


def booster_on(values, dtype=None):
    """Each value has its own target. A column of numbers comes first, and the trees reorder it."""
    rows = pd.DataFrame({"x": 0.0, "kind": pd.Series(values * 30, dtype=dtype)})
    targets = np.tile(np.random.default_rng(0).permutation(len(values)), 30)
    booster = HistGradientBoostingRegressor(max_iter=3, categorical_features=["kind"])
    return booster.fit(rows, targets), rows


def test_a_table_with_every_kind_of_column():
    rows, _ = mixed_table(200)
    kinds = ["city", "size", "zone", "member"]
    booster = HistGradientBoostingClassifier(
        max_iter=5, min_samples_leaf=3, categorical_features=kinds
    )
    model = tc.load(booster.fit(rows, THREE))
    assert [feature.name for feature in model.features if feature.is_category] == kinds
    assert model.features[4].categories == ("large", "medium", "small")
    assert_equal_answers(booster, rows, model)
    assert_equal_answers(booster, rows.assign(city="Atlantis", zone=15), model)
    for back_end in "python", "sqlite-query", "c-tables":
        assert_verifies(model, back_end, rows)


@pytest.mark.parametrize(
    ("values", "dtype", "others"),
    [
        ([0, 10, 20], None, [1, -1, 0.9, 1e10, np.nan]),
        ([-5.0, 0.5, 3.0, np.nan], None, [0, -0.5]),
        ([30, 10, 20], "category", [0, 1, 2]),
        ([30, 10, 20], object, [0, np.nan]),
        (list(range(255)), None, [255, 256, 1000, np.nan]),
        (["b", "B", "b ", "", "NULL", "it's", "日本", np.nan], object, ["z", None]),
        (["b", "a", "c", None], object, ["z"]),
    ],
)
def test_known_unknown_and_missing_categories(values, dtype, others):
    booster, rows = booster_on(values, dtype)
    model = tc.load(booster)
    assert model.forest.used_features == [1]
    assert_equal_answers(booster, rows, model)
    strangers = pd.Series(others, dtype=object if dtype is object else float)
    assert_equal_answers(booster, pd.DataFrame({"x": 0.0, "kind": strangers}), model)


def test_categories_in_an_array():
    rows = np.array([[0.5, 0], [0.5, 10], [0.5, 20]] * 30)
    booster = HistGradientBoostingRegressor(max_iter=2, categorical_features=[1])
    assert_equal_answers(booster.fit(rows, rows[:, 1] == 10), rows)


def test_two_kinds_of_missing_are_refused():
    with pytest.raises(tc.TreecompileError, match="'kind' was trained with both None and NaN"):
        tc.load(booster_on(["a", None, np.nan], object)[0])
