"""Small XGBoost models, and the comparison with them."""

import numpy as np
import pytest

import treecompile as tc
from treecompile.ir.predicting.reference import find_leaves
from treecompile.probing import make_probes

xgboost = pytest.importorskip("xgboost")

VERSION = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
STUMP = {"n_estimators": 1, "max_depth": 1, "learning_rate": 1, "reg_lambda": 0, "base_score": 0}
CODED = {"feature_types": ["q", "q", "c"], "enable_categorical": True}

_random = np.random.default_rng(0)
ROWS = np.column_stack([_random.normal(size=(300, 2)).round(1), _random.integers(9, size=300)])
AMOUNT = np.exp((ROWS[:, 0] - ROWS[:, 1] + ROWS[:, 2] % 3 + _random.normal(size=300)) / 3)
GRADE = np.digitize(AMOUNT, [1.8, 2.8])
ROWS[::9, 0], ROWS[::13, 2] = np.nan, np.nan


def since(*version):
    return pytest.mark.skipif(version > VERSION, reason="it needs XGBoost {}.{}".format(*version))


def regressor(**options):
    return xgboost.XGBRegressor(**_small(options))


def classifier(**options):
    return xgboost.XGBClassifier(**_small(options))


def _small(options):
    return {"n_estimators": 4, "max_depth": 3, "tree_method": "hist", "n_jobs": 1, **options}


def stump(values, targets, **options):
    rows = np.repeat(np.array(values, float), 50)[:, None]
    return regressor(**{**STUMP, **options}).fit(rows, np.repeat(targets, 50))


def saved(estimator, folder, name="model.json", **hints):
    estimator.save_model(folder / name)
    return tc.load(folder / name, **hints)


def float32_sums(model, rows):
    """Our leaves, added as XGBoost adds them. Only the same leaves give the same bits."""
    forest = model.forest
    sums = np.tile(np.float32(model.output.start), (len(rows), 1))
    leaves = find_leaves(forest, rows, np.arange(forest.n_trees))
    for score, values in zip(
        forest.first_score, forest.values[forest.value_row[leaves]], strict=True
    ):
        sums[:, score : score + forest.width] += values.astype(np.float32)
    return sums


def probe_rows(model):
    """Encoded, and without what a DMatrix refuses."""
    return make_probes(model, 600).encoded.clip(-1e38, 1e38)


def assert_same_leaves(model, booster, rows=None, missing=np.nan, n_rounds=0):
    rows = probe_rows(model) if rows is None else rows
    margins = booster.predict(
        xgboost.DMatrix(rows, missing=missing, nthread=1),
        output_margin=True,
        validate_features=False,
        iteration_range=(0, n_rounds),
    )
    np.testing.assert_array_equal(float32_sums(model, rows), margins.reshape(len(rows), -1))
