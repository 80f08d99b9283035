"""Statistics of several columns combined, which CatBoost's default settings make."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import treecompile as tc
from tests.importers.catboost.fitting import QUIET, assert_same, catboost, saved
from tests.support.running import assert_verifies
from treecompile.importers.catboost.hashing import category_hash
from treecompile.ir import limits

TEXT = ["city", "shop", "plan", "colour"]


def table(n_rows, n_cities, n_shops, seed=0):
    """Rows whose label depends on columns together, and on none alone."""
    random = np.random.default_rng(seed)
    city, shop, plan, colour = (random.integers(n, size=n_rows) for n in (n_cities, n_shops, 2, 4))
    age = random.normal(size=n_rows)
    frame = pd.DataFrame(
        {
            "age": np.where(random.random(n_rows) < 0.1, np.nan, age),
            "city": [f"city {number}" for number in city],
            "shop": shop * 7,
            "plan": np.array(["free", "paid"])[plan],
            "colour": np.array(["red", "green", "blue", "é"])[colour],
        }
    )
    score = (city + shop) % 3 + (colour + plan) % 2 * 2 + (age > 0) * (2 + city % 2 * 3)
    return frame, score + random.normal(size=n_rows) / 4


FRAME, SCORE = table(1500, 8, 6)
LATER, _ = table(1500, 10, 8, seed=1)  # with unseen categories


def fit(kind, frame, labels, **settings):
    """Under 200 rounds, CatBoost combines columns only if it is told to."""
    settings = {"iterations": 25, "max_ctr_complexity": 4, **QUIET, **settings}
    return getattr(catboost, f"CatBoost{kind}")(cat_features=TEXT, **settings).fit(frame, labels)


@pytest.fixture(scope="module")
def estimator():
    return fit("Regressor", FRAME, SCORE)


def operations(model):
    return {operation.name for operation in model.derived.program.operations}


def test_every_kind_of_part_from_an_object_and_from_files(estimator, tmp_path):
    path = saved(estimator, tmp_path, FRAME)
    statistics = json.loads(path.read_bytes())["features_info"]["ctrs"]
    assert (
        len({part["combination_element"] for each in statistics for part in each["elements"]}) == 3
    )
    estimator.save_model(str(tmp_path / "model.cbm"))
    tc.load(path).save(tmp_path / "ours.json")
    for model in (
        tc.load(estimator, sample=FRAME),
        tc.load(tmp_path / "ours.json"),
        tc.load(tmp_path / "model.cbm", sample=FRAME),
    ):
        assert model.feature_names == tuple(FRAME)
        assert any(column.name.startswith("Borders(city, shop") for column in model.columns)
        assert_same(model, estimator, LATER)


@pytest.mark.parametrize(
    ("kind", "labels", "settings"),
    [
        ("Classifier", SCORE > 3.5, {"iterations": 200, "max_ctr_complexity": None, "depth": 4}),
        ("Classifier", np.digitize(SCORE, [2, 4]), {}),
        ("Regressor", SCORE, {"nan_mode": "Max"}),
        ("Regressor", SCORE, {"one_hot_max_size": 4}),
        ("Regressor", SCORE, {"ctr_leaf_count_limit": 7}),
        ("Regressor", SCORE, {"combinations_ctr": ["Buckets", "BinarizedTargetMeanValue"]}),
    ],
    ids=["defaults", "classes", "nan-max", "one-hot", "few-leaves", "other-types"],
)
def test_settings(kind, labels, settings):
    estimator = fit(kind, FRAME, labels, **settings)
    model = tc.load(estimator, sample=FRAME)
    assert model.derived
    assert_same(model, estimator, LATER)


def test_values_on_the_borders_inside_a_combination(estimator):
    borders = np.array(estimator.get_borders()[0], np.float32)
    above = np.nextafter(borders, np.float32(np.inf))
    halfway = (borders.astype(float) + above) / 2
    ages = [*borders, *above, *halfway, *np.nextafter(halfway, np.inf), np.inf, -np.inf]
    rows = LATER.assign(age=np.resize(ages, len(LATER)))
    assert_same(tc.load(estimator, sample=FRAME), estimator, rows)


def test_large_vocabularies_take_room_for_what_occurred_only():
    frame, score = table(4000, 300, 200)
    estimator = fit("Regressor", frame, score, model_size_reg=0)
    model = tc.load(estimator, sample=frame)
    assert "search" in operations(model)
    assert max(len(each.constants) for each in model.derived.program.operations) <= 4 * len(frame)
    assert_same(model, estimator, pd.concat([frame, table(2000, 320, 220, seed=1)[0]]))


@pytest.mark.parametrize("n_rows", [1, 4, 12])
def test_a_partial_sample_gives_right_answers_or_none(estimator, n_rows):
    model, sample = tc.load(estimator, sample=FRAME[:n_rows]), FRAME[:n_rows]
    is_named = np.all([LATER[name].isin(sample[name]) for name in TEXT], axis=0)
    assert_same(model, estimator, pd.concat([sample, LATER[is_named]]))
    n_refused = 0
    for _, row in LATER[~is_named][:60].groupby(level=0):
        try:
            assert_same(model, estimator, row)
        except tc.TreecompileError:
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize("plan", [FRAME.plan, FRAME.plan == "paid"], ids=["text", "boolean"])
def test_behind_a_pipeline(plan):
    frame = FRAME.assign(plan=plan)
    columns = make_column_transformer(
        (StandardScaler(), ["age"]), remainder="passthrough", verbose_feature_names_out=False
    )
    estimator = catboost.CatBoostRegressor(iterations=25, max_ctr_complexity=4, **QUIET)
    pipeline = Pipeline([("columns", columns.set_output(transform="pandas")), ("trees", estimator)])
    pipeline.fit(frame, SCORE, trees__cat_features=TEXT)
    model, rows = tc.load(pipeline, sample=frame), LATER.assign(plan=plan)
    assert model.derived
    np.testing.assert_array_equal(model.predict(rows), pipeline.predict(rows))


def test_a_sum_of_models(estimator):
    summed = catboost.sum_models([estimator, fit("Regressor", FRAME[:300], -SCORE[:300])])
    assert_same(tc.load(summed, sample=FRAME), summed, LATER)


@pytest.mark.parametrize("back_end", ["python", "c-nested", "c-tables", "sqlite", "duckdb-query"])
def test_the_targets(estimator, back_end):
    assert_verifies(tc.load(estimator, sample=FRAME), back_end, LATER[:300])


def test_two_names_with_one_hash_are_one_category():
    twins = {"city 1": "town 19462", "city 2": "town 84006"}
    assert len(set(map(category_hash, twins.values()))) == 1
    frame = FRAME.replace(twins)
    estimator = fit("Regressor", frame, SCORE)
    assert_same(tc.load(estimator, sample=frame), estimator, LATER.replace(twins))


@pytest.mark.parametrize("name", ["COMBINATIONS", "COMBINED_CELLS", "TABLE_ENTRIES"])
def test_a_model_past_a_limit_is_refused_and_the_remedy_works(estimator, name, monkeypatch):
    monkeypatch.setattr(limits, name, replace(getattr(limits, name), most=10))
    with pytest.raises(tc.TreecompileError, match=f"more than 10 {getattr(limits, name).unit}"):
        tc.load(estimator, sample=FRAME)
    simpler = fit("Regressor", FRAME, SCORE, max_ctr_complexity=1)
    assert_same(tc.load(simpler, sample=FRAME), simpler, LATER)
