"""Small LightGBM models, and the comparison with them."""

import numpy as np
import pytest

import treecompile as tc
from treecompile.ir.predicting.reference import raw_scores
from treecompile.probing import make_probes

lightgbm = pytest.importorskip("lightgbm")

IS_4_0 = lightgbm.__version__.startswith("4.0.")
QUIET = {"n_jobs": 1, "verbose": -1}
UNRESTRAINED = {
    "learning_rate": 1,
    "min_child_samples": 1,
    "min_data_per_group": 1,
    "cat_l2": 0,
    "cat_smooth": 0,
    "boost_from_average": False,
}

_random = np.random.default_rng(0)
ROWS = np.column_stack([_random.normal(size=(400, 2)).round(1), _random.integers(9, size=400)])
AMOUNT = np.exp((ROWS[:, 0] - ROWS[:, 1] + ROWS[:, 2] % 3 + _random.normal(size=400)) / 3)
GRADE = np.digitize(AMOUNT, [1.5, 2.5])
ROWS[::9, 0], ROWS[::13, 2] = np.nan, np.nan


def regressor(**options):
    return lightgbm.LGBMRegressor(**_small(options))


def classifier(**options):
    return lightgbm.LGBMClassifier(**_small(options))


def _small(options):
    return {"n_estimators": 4, "num_leaves": 8, "min_data_per_group": 10, **QUIET, **options}


def stump(values, targets, coded=False, **options):
    rows = np.repeat(np.array(values, float), 50)[:, None]
    estimator = regressor(**{"n_estimators": 1, "num_leaves": 2, **UNRESTRAINED, **options})
    return estimator.fit(rows, np.repeat(targets, 50), categorical_feature=[0] if coded else "auto")


def saved(booster, folder, **hints):
    booster.save_model(folder / "model.txt")
    return tc.load(folder / "model.txt", **hints)


def probe_rows(model):
    """Encoded, with unknown categories left out: only a frame can show those to LightGBM."""
    rows = make_probes(model, 600).encoded
    for feature, column in zip(model.features, rows.T, strict=True):
        column[:] = column.clip(*feature.limits)
        column[feature.is_category & (column == feature.unknown_code)] = np.nan
    return rows


def assert_same_leaves(model, booster, rows=None):
    """Both add float64 in tree order, so the same leaves give the same bits."""
    rows = probe_rows(model) if rows is None else rows
    sums = booster.predict(rows, raw_score=True, num_threads=1).reshape(len(rows), -1)
    ours = raw_scores(model.forest, model.output, rows)
    np.testing.assert_array_equal(ours, sums / model.output.divisor)
