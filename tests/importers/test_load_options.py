import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import treecompile as tc
from tests.importers.catboost import fitting as catboost
from tests.importers.lightgbm import oracle as lightgbm
from tests.importers.xgboost import oracle as xgboost
from tests.support.running import assert_verifies

ROWS, AMOUNT = xgboost.ROWS, xgboost.AMOUNT
TRAINING, HELD_OUT = (ROWS[:200], AMOUNT[:200]), (ROWS[200:], AMOUNT[200:])


def stopped_xgboost(folder):
    """The sources, the counts of best and of all rounds, and the library's answers by count."""
    estimator = xgboost.regressor(n_estimators=60, early_stopping_rounds=3, learning_rate=0.9)
    booster = estimator.fit(*TRAINING, eval_set=[HELD_OUT], verbose=False).get_booster()
    booster.save_model(folder / "booster.json")
    return (
        [estimator, booster, folder / "booster.json"],
        (estimator.best_iteration + 1, booster.num_boosted_rounds()),
        lambda n: estimator.predict(ROWS, iteration_range=(0, n)),
    )


def stopped_lightgbm(folder):
    library = lightgbm.lightgbm
    booster = library.train(
        {"learning_rate": 0.9, **lightgbm.QUIET},
        library.Dataset(*TRAINING),
        valid_sets=[library.Dataset(*HELD_OUT)],
        callbacks=[library.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    counts = booster.best_iteration, booster.current_iteration()
    return [booster], counts, lambda n: booster.predict(ROWS, num_iteration=n)


def stopped_catboost(folder):
    settings = {"iterations": 40, "learning_rate": 0.9, "use_best_model": False, **catboost.QUIET}
    estimator = catboost.catboost.CatBoostRegressor(**settings).fit(*TRAINING, eval_set=HELD_OUT)
    return (
        [estimator, catboost.saved(estimator, folder)],
        (estimator.best_iteration_ + 1, 40),
        lambda n: estimator.predict(ROWS, ntree_end=n),
    )


@pytest.mark.parametrize("stopped", [stopped_xgboost, stopped_lightgbm, stopped_catboost])
def test_the_best_all_or_the_first_rounds(stopped, tmp_path):
    sources, (n_best, n_all), answers = stopped(tmp_path)
    assert n_best < n_all
    for source in sources:
        for rounds, count in ("best", n_best), ("all", n_all), (2, 2):
            model = tc.load(source, rounds=rounds)
            np.testing.assert_allclose(model.predict(ROWS), answers(count), rtol=1e-5)
        with pytest.raises(tc.TreecompileError, match=f"has {n_all} rounds"):
            tc.load(source, rounds=n_all + 1)


def test_a_file_says_that_it_runs_past_its_best_round(tmp_path):
    *_, path = stopped_xgboost(tmp_path)[0]
    assert any("early stopping found" in line for line in tc.load(path).assumptions)
    assert not any("round" in line for line in tc.load(path, rounds="best").assumptions)


def test_a_round_has_a_tree_for_each_class_also_behind_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), xgboost.classifier(num_parallel_tree=2))
    pipeline.fit(ROWS, xgboost.GRADE)
    expected = pipeline.predict_proba(ROWS, iteration_range=(0, 3))
    np.testing.assert_allclose(tc.load(pipeline, rounds=3).predict_proba(ROWS), expected, 1e-5)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (xgboost.regressor(), {"rounds": "best"}, "records no best round"),
        (xgboost.regressor(), {"rounds": 0}, "best, all or a number"),
        (xgboost.regressor(), {"rounds": True}, "best, all or a number"),
        (xgboost.regressor(), {"unknown": "skip"}, "missing or error"),
        (xgboost.regressor(**xgboost.CODED), {"unknown": "error"}, "only as codes.*categories="),
        (RandomForestRegressor(2), {"rounds": 1}, "XGBoost, LightGBM and CatBoost"),
        (tc.DecisionTreeRegressor(), {"rounds": 1}, "XGBoost, LightGBM and CatBoost"),
    ],
)
def test_options_that_cannot_apply(estimator, options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(estimator.fit(ROWS, AMOUNT), **options)


CITIES = pd.DataFrame({"city": pd.Categorical(["a", "b", "c", None] * 50)})
PRICES = np.array([1.0, 2.0, 3.0, 9.0] * 50)
UNSEEN = pd.DataFrame({"city": ["new"]})
ESTIMATORS = [
    tc.DecisionTreeRegressor(),
    lightgbm.regressor(**lightgbm.UNRESTRAINED),
    pytest.param(xgboost.regressor(enable_categorical=True), marks=xgboost.since(3, 2)),
    make_pipeline(OneHotEncoder(), RandomForestRegressor(2)),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_an_unseen_category_is_refused_or_missing_as_asked(estimator, tmp_path):
    estimator.fit(CITIES, PRICES)
    tc.load(estimator, unknown="error").save(tmp_path / "strict.json")
    strict = tc.load(tmp_path / "strict.json")
    with pytest.raises(tc.TreecompileError, match="unknown category"):
        strict.predict(UNSEEN)
    for model in strict, tc.load(strict, unknown="missing"), tc.load(estimator, unknown="missing"):
        np.testing.assert_allclose(model.predict(CITIES), estimator.predict(CITIES), 1e-6)
        if model is not strict:
            assert model.predict(UNSEEN) == model.predict(CITIES)[3]


@pytest.mark.parametrize("back_end", ["python", "sqlite", "c-nested"])
def test_every_target_refuses_it(back_end):
    assert_verifies(tc.load(ESTIMATORS[0].fit(CITIES, PRICES), unknown="error"), back_end, CITIES)


def test_catboost_knows_every_category_of_training_and_not_only_those_it_tests(tmp_path):
    frame = catboost.MIXED
    estimator = catboost.fit("Regressor", frame, catboost.SCORE)
    with pytest.raises(tc.TreecompileError, match="needs every category of 'plan'.*sample="):
        tc.load(catboost.saved(estimator, tmp_path, frame), unknown="error")
    model = tc.load(estimator, sample=frame, unknown="error")
    catboost.assert_same(model, estimator, frame)
    with pytest.raises(tc.TreecompileError, match="unknown category"):
        model.predict(frame.assign(city="Atlantis"))


@pytest.mark.parametrize(
    "options",
    [
        {"feature_names": "a,b,c"},
        {"feature_names": [1, 2, 3]},
        {"feature_names": {"a", "b", "c"}},
        {"categories": ["a"]},
        {"categories": {"x2": 3}},
        {"categories": {"x2": []}},
        {"categories": {"x2": [["a"], None]}},
        {"classes": 2},
        {"missing": "NA"},
        {"input_dtype": ["float32"]},
        {"sample": "rows.csv"},
        {"sample": np.zeros(3)},
        {"sample": pd.DataFrame({"a": [[1]], "b": [{}], "c": [2]})},
        {"sample": pd.DataFrame(np.zeros((2, 3)), columns=["a", "a", "b"])},
        {"sample": pd.DataFrame({"a": pd.date_range("2020", periods=2), "b": 1, "c": 2})},
    ],
)
def test_hints_of_the_wrong_shape_are_refused(options):
    for estimator in xgboost.classifier(), lightgbm.classifier():
        with pytest.raises(tc.TreecompileError):
            tc.load(estimator.fit(ROWS, AMOUNT > 2), **options)
