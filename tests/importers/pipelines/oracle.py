"""Compares a folded model with its pipeline, asked as its user would ask it."""

import warnings

import numpy as np
import pandas as pd

from treecompile.ir.predicting.inputs import refused_cells
from treecompile.probing import make_probes, raw_columns

NUMBERS, TEXTS = ["age", "income", "balance"], ["city", "size"]


def customers(dtype="float64", n_rows=300, gaps=True):
    """Columns of very different scale, rare categories, real zeros and gaps; and a target."""
    random = np.random.default_rng(0)
    shares = np.r_[np.ones(12), 0.08, 0.08]
    city = random.choice(14, n_rows, p=shares / shares.sum())
    frame = pd.DataFrame(
        {
            "id": [f"row {k}" for k in range(n_rows)],
            "age": random.integers(18, 80, n_rows),
            "city": pd.Series([f"city {k}" for k in city], dtype=object),
            "income": random.lognormal(10, 1, n_rows).round(2),
            "size": pd.Series(random.choice(["S", "M", "L"], n_rows), dtype=object),
            "balance": random.normal(0, 1e-3, n_rows) * (random.random(n_rows) < 0.7),
            "zone": random.choice([10, 20, 30], n_rows),
        }
    ).astype(dict.fromkeys(NUMBERS, dtype))
    target = frame.age / 20 + np.log(frame.income) + city % 3 + (frame["size"] == "M")
    target += frame.balance * 900 + (frame.balance == 0) + (frame.zone == 20)
    for name in ("income", "city") if gaps else ():
        lost = random.random(n_rows) < 0.1
        frame.loc[lost, name] = np.nan
        target += 2 * lost
    return frame, target.astype(float)


def like(frame, model, encoded):
    """Encoded rows with the columns and dtypes of `frame`, and NaN for every gap."""
    rows = frame.iloc[np.zeros(len(encoded), int)].reset_index(drop=True)
    for feature, cells in zip(model.features, raw_columns(model, encoded), strict=True):
        column = pd.Series(cells, dtype=cells.dtype)
        if feature.is_text:
            rows[feature.name] = column.where(column.notna(), np.nan)
        else:
            with np.errstate(over="ignore"):
                is_single = frame[feature.name].dtype == np.float32
                rows[feature.name] = column.astype("float32" if is_single else float)
    return rows


def probe_rows(frame, model):
    """On and beside each threshold, in float64 and in float32; missing; unseen; extreme."""
    encoded = make_probes(model, 1200).encoded
    is_number = [column.kind == "number" for column in model.columns]
    with np.errstate(over="ignore"):
        singles = encoded.astype(np.float32)
        beside = [np.nextafter(singles, np.float32(limit)) for limit in (-np.inf, np.inf)]
    beside = [np.where(is_number & np.isfinite(singles), each, encoded)[::3] for each in beside]
    return like(frame, model, np.concatenate([encoded, *beside]))


def is_refused(model, rows):
    return refused_cells(model.columns, model.encode(rows)).any(axis=1)


def answers(predictor, rows):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        is_classifier = getattr(predictor, "classes", hasattr(predictor, "predict_proba"))
        return predictor.predict_proba(rows) if is_classifier else predictor.predict(rows)


def assert_same_answers(pipeline, model, rows):
    # XGBoost adds in float32. A wrong leaf is off by far more.
    tolerance = 1e-5 if "XGB" in type(pipeline[-1]).__name__ else 1e-11
    np.testing.assert_allclose(
        answers(model, rows), answers(pipeline, rows), rtol=tolerance, atol=tolerance
    )


def raises(pipeline, rows):
    try:
        answers(pipeline, rows)
    except Exception:  # each library has its own
        return True
    return False


def assert_matches(pipeline, model, frame, n_refusals=6):
    """Real rows and probes get the pipeline's answers, and it refuses the probes that we refuse."""
    assert_same_answers(pipeline, model, frame)
    if model.classes:
        assert np.array_equal(model.predict(frame), np.ravel(pipeline.predict(frame)))
    rows = probe_rows(frame, model)
    refused = is_refused(model, rows)
    assert refused.mean() < 0.5
    assert_same_answers(pipeline, model, rows[~refused])
    for row in np.flatnonzero(refused)[:n_refusals]:
        assert raises(pipeline, rows.iloc[[row]]), rows.iloc[row].to_dict()
