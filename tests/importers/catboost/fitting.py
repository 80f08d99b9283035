"""Small CatBoost models, and the comparison with the library."""

import json

import numpy as np
import pandas as pd
import pytest

catboost = pytest.importorskip("catboost")

CATEGORICAL = ["city", "plan", "shop", "member"]
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}


def _table(n_rows=400):
    random = np.random.default_rng(0)
    city = random.integers(20, size=n_rows)
    frame = pd.DataFrame(
        {
            "city": [f"city {number}" for number in city],
            "age": random.normal(size=n_rows),
            "plan": random.choice(["free", "paid"], n_rows),
            "spend": np.where(random.random(n_rows) < 0.2, np.nan, random.random(n_rows)),
            "shop": random.choice([-3, 7, 10, 200], n_rows),
            "member": random.random(n_rows) < 0.5,
        }
    )
    flags = [frame.plan == "paid", frame.spend.isna(), frame.shop == 7, frame.member]
    return frame, (city % 4 + frame.age + sum(flags)).to_numpy()


MIXED, SCORE = _table()
NUMBERS = MIXED[["age", "spend"]]
YES = SCORE > 3
GRADE = np.digitize(SCORE, [2, 4])


def fit(kind, rows, labels, group_id=None, **settings):
    """`kind` is the end of a class's name: "Regressor"."""
    categorical = [name for name in getattr(rows, "columns", ()) if name in CATEGORICAL]
    defaults = {"iterations": 12, "depth": 3, "max_ctr_complexity": 1, **QUIET}
    settings = {**defaults, "cat_features": categorical or None, **settings}
    estimator = getattr(catboost, f"CatBoost{kind}")
    estimator = estimator(settings) if kind == "" else estimator(**settings)
    return estimator.fit(rows, labels, **({} if group_id is None else {"group_id": group_id}))


def stump(values, targets, **settings):
    exact = {"iterations": 1, "depth": 1, "learning_rate": 1, "l2_leaf_reg": 0}
    plain = {"random_strength": 0, "bootstrap_type": "No"}
    rows = np.repeat(np.array(values, float), 50)[:, None]
    return fit("Regressor", rows, np.repeat(targets, 50), **exact, **plain, **settings)


def saved(estimator, folder, names_from=None):
    path = folder / "model.json"
    pool = None
    if names_from is not None:
        pool = catboost.Pool(names_from, cat_features=estimator.get_cat_feature_indices())
    estimator.save_model(str(path), format="json", pool=pool)
    return path


def edited(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def assert_same_scores(model, estimator, rows):
    """Bit for bit."""
    theirs = catboost.CatBoost.predict(estimator, rows, "RawFormulaVal", thread_count=1)
    np.testing.assert_array_equal(model.predict_raw(rows), theirs)


def assert_same(model, estimator, rows):
    assert_same_scores(model, estimator, rows)
    ours, theirs = model.predict(rows), estimator.predict(rows, thread_count=1)
    if model.classes is None:
        np.testing.assert_allclose(ours, theirs, rtol=1e-13)
        return
    assert ours.tolist() == theirs.reshape(ours.shape).tolist()
    ours = model.predict_proba(rows)
    if isinstance(ours, list):
        ours = np.column_stack([each[:, 1] for each in ours])
    np.testing.assert_allclose(ours, estimator.predict_proba(rows, thread_count=1), atol=1e-14)
