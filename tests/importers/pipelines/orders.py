"""A made-up table of orders, and a comparison that asks a pipeline about ordinary and odd rows."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import treecompile as tc
from tests.importers.pipelines import oracle

NUMBERS = ["price", "weight", "items"]
TEXTS = ["shop", "tier"]
DATES = ["placed", "shipped"]
N_TRAINING = 240


@cache
def _orders(gaps):
    random, n_rows = np.random.default_rng(0), 400
    placed = pd.Timestamp("2003-06-01") + pd.to_timedelta(random.integers(0, 8e7, n_rows), "s")
    frame = pd.DataFrame(
        {
            "price": random.lognormal(3, 1, n_rows).round(2),
            "weight": random.normal(2, 2, n_rows).round(1),
            "items": random.integers(1, 9, n_rows),
            "shop": random.choice(list("abcdef"), n_rows, p=[0.3, 0.3, 0.2, 0.15, 0.03, 0.02]),
            "tier": random.choice(["gold", "silver", "none of these"], n_rows),
            "gift": random.random(n_rows) < 0.3,
            "placed": placed,
            "shipped": placed + pd.to_timedelta(random.integers(0, 400, n_rows), "h"),
        }
    )
    for name in ("weight", "shop", "shipped") if gaps else ():
        frame[name] = frame[name].mask(random.random(n_rows) < 0.1)
    return frame


def orders(columns=None, gaps=True):
    return _orders(gaps)[columns or list(_orders(gaps))].copy()


def noise(n_rows=N_TRAINING):
    """Labels that make trees split on every column."""
    return np.random.default_rng(1).normal(size=n_rows)


def booster(**settings):
    """LightGBM takes gaps, infinities and pandas categories, and cuts between any two doubles."""
    settings = {"n_estimators": 3, "min_child_samples": 2, "min_data_in_bin": 1, **settings}
    return pytest.importorskip("lightgbm").LGBMRegressor(n_jobs=1, verbose=-1, **settings)


def fitted(steps, frame, estimator=None, target=None):
    steps = steps if isinstance(steps, list) else [steps]
    steps = [step if hasattr(step, "fit") else FunctionTransformer(step) for step in steps]
    pipeline = make_pipeline(*steps, booster() if estimator is None else estimator)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pipeline.fit(frame[:N_TRAINING].copy(), noise() if target is None else target)


def odd_rows(frame):
    """Frames of one row, each with one cell that training never saw."""
    for position, name in enumerate(frame.columns):
        kind = frame[name].dtype.kind
        if kind in "if":
            values = [np.nan, 0, -1, -7.5, 1e7] if kind == "f" else [0, -3, 1000]
        elif kind == "M":
            values = [pd.NaT, pd.Timestamp("1960-02-29 23:59:59"), pd.Timestamp("2100-12-31")]
        else:
            values = [] if kind == "b" else [np.nan, "never seen"]
        for value in values:
            row = frame.iloc[[N_TRAINING + position]].reset_index(drop=True)
            is_categorical = isinstance(row[name].dtype, pd.CategoricalDtype)
            yield row.assign(
                **{
                    name: pd.Series(
                        [value], dtype="category" if is_categorical else row[name].dtype
                    )
                }
            )


def assert_same(pipeline, model, frame, refuses_more=False):
    """Check every row of the frame, and that odd rows get the same answer or the same refusal."""
    rows = frame[~oracle.is_refused(model, frame)].reset_index(drop=True)
    assert len(rows) > 0.9 * len(frame)
    np.testing.assert_allclose(
        oracle.answers(model, rows), oracle.answers(pipeline, rows.copy()), atol=1e-5
    )
    odd = list(odd_rows(frame))
    together = pd.concat(odd, ignore_index=True).astype(odd[0].dtypes.map(str).to_dict())
    is_refused = oracle.is_refused(model, together)
    rows = together[~is_refused].reset_index(drop=True)
    np.testing.assert_allclose(
        oracle.answers(model, rows), oracle.answers(pipeline, rows.copy()), atol=1e-5
    )
    for at in () if refuses_more else np.flatnonzero(is_refused):
        assert oracle.raises(pipeline, odd[at].copy()), odd[at].iloc[0].to_dict()


def compiled(steps, frame, estimator=None, target=None, refuses_more=False):
    """Fit and load a pipeline, check it, and give the model."""
    pipeline = fitted(steps, frame, estimator, target)
    model = tc.load(pipeline, sample=frame[:N_TRAINING])
    assert_same(pipeline, model, frame, refuses_more)
    return model
