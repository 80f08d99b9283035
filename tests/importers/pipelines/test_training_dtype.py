"""A pipeline shows the dtype that it was trained on, or else the model says what it took."""

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

import treecompile as tc
from tests.importers.pipelines import oracle
from tests.importers.pipelines.oracle import NUMBERS
from tests.importers.pipelines.orders import booster


def xgboost(method="hist"):
    module = pytest.importorskip("xgboost")
    return module.XGBRegressor(n_estimators=10, n_jobs=1, tree_method=method)


ESTIMATORS = {
    "xgboost": xgboost,
    "lightgbm": lambda: booster(n_estimators=5),
    "histogram": lambda: HistGradientBoostingRegressor(max_iter=5),
    "forest": lambda: RandomForestRegressor(3, random_state=0),
}
STEPS = {
    "standard": lambda: [pre.StandardScaler()],
    "imputed": lambda: [SimpleImputer(), pre.StandardScaler()],
    "min-max": lambda: [pre.MinMaxScaler()],
    "robust": lambda: [pre.RobustScaler()],
    "power": lambda: [pre.PowerTransformer()],
}


def dtypes_that_matter(model):
    return {feature.dtype for feature in model.features if feature.dtype_matters}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("steps", "estimator"),
    [("standard", name) for name in ESTIMATORS] + [(name, "xgboost") for name in list(STEPS)[1:]],
)
def test_the_dtype_is_told_without_a_sample(steps, estimator, dtype):
    frame, target = oracle.customers(dtype)
    pipeline = make_pipeline(*STEPS[steps](), ESTIMATORS[estimator]()).fit(frame[NUMBERS], target)
    model = tc.load(pipeline)
    assert dtypes_that_matter(model) == {dtype}
    assert bool(model.assumptions) == (estimator == "forest")
    oracle.assert_same_answers(pipeline, model, frame[NUMBERS])


@pytest.mark.parametrize("method", ["exact", None])
def test_cuts_between_values_are_no_sign_of_float64(method):
    frame, target = oracle.customers("float32")
    pipeline = make_pipeline(pre.StandardScaler(), xgboost(method)).fit(frame[NUMBERS], target)
    model = tc.load(pipeline)
    assert dtypes_that_matter(model) == {"float32"}
    oracle.assert_same_answers(pipeline, model, frame[NUMBERS])


def test_each_branch_has_its_own_dtype():
    frame, target = oracle.customers()
    frame = frame[NUMBERS].astype({"income": "float32"})
    step = make_column_transformer(
        (pre.StandardScaler(), ["income"]), remainder=pre.StandardScaler()
    )
    pipeline = make_pipeline(step, xgboost()).fit(frame, target)
    model = tc.load(pipeline)
    assert [feature.dtype for feature in model.features] == ["float64", "float32", "float64"]
    oracle.assert_same_answers(pipeline, model, frame)


@pytest.mark.parametrize("estimator", ["xgboost", "lightgbm"])
def test_one_column_of_int64_makes_a_scaler_compute_in_float64(estimator):
    frame, target = oracle.customers("float32")
    frame = frame[NUMBERS].astype({"age": "int64"})
    pipeline = make_pipeline(pre.StandardScaler(), ESTIMATORS[estimator]()).fit(frame, target)
    model = tc.load(pipeline)
    if estimator == "lightgbm":  # whose cuts lie between values, and do not show their width
        assert dtypes_that_matter(model) == {"float64"}
        frame = frame.astype(float)
    else:
        assert [feature.dtype for feature in model.features] == ["float64", "float32", "float32"]
        assert "seems to have been trained on float32" in model.assumptions[0]
    oracle.assert_same_answers(pipeline, model, frame)


@pytest.mark.parametrize("dtype", ["bool", "uint8"])
@pytest.mark.parametrize("estimator", ["xgboost", "forest"])
def test_a_function_of_narrow_integers_is_not_taken_for_one_of_floats(estimator, dtype):
    frame, target = oracle.customers()
    frame = (frame[["age"]] > 40 if dtype == "bool" else frame[["age"]]).astype(dtype)
    pipeline = make_pipeline(pre.FunctionTransformer(np.log1p), ESTIMATORS[estimator]())
    with pytest.raises(tc.TreecompileError, match="`log1p` of 'age' in float16"):
        tc.load(pipeline.fit(frame, target))
    model = tc.load(pipeline.fit(frame.astype(float), target))
    oracle.assert_same_answers(pipeline, model, frame.astype(float))
    with pytest.raises(tc.TreecompileError, match=f"'age' is {dtype}"):
        model.predict(frame)


def test_the_users_word_comes_first_and_leaves_nothing_assumed():
    frame, target = oracle.customers("float32")
    frame = frame[NUMBERS]
    pipeline = make_pipeline(pre.StandardScaler(), ESTIMATORS["forest"]()).fit(frame, target)
    assert "seems to have been trained on float32" in tc.load(pipeline).assumptions[0]
    for hint in ({"input_dtype": "float64"}, {"sample": frame.astype(float)}):
        model = tc.load(pipeline, **hint)
        assert (dtypes_that_matter(model), model.assumptions) == ({"float64"}, ())
        oracle.assert_same_answers(pipeline, model, frame.astype(float))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dummies_take_the_width_of_their_neighbours(dtype):
    frame, target = oracle.customers(dtype)
    frame = pd.get_dummies(frame[["income", "size"]])
    pipeline = make_pipeline(pre.StandardScaler(), xgboost()).fit(frame, target)
    oracle.assert_same_answers(pipeline, tc.load(pipeline), frame)


@pytest.mark.parametrize("table", ["california_housing.csv.gz", "winequality_white.csv"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("estimator", ["xgboost", "forest"])
def test_on_real_tables(shared_data, table, dtype, estimator):
    frame = pd.read_csv(shared_data / "tables" / table, sep=None, engine="python", nrows=1500)
    frame = frame.select_dtypes("number").astype(dtype)
    target = np.asarray(frame.pop(frame.columns[-1]))
    pipeline = make_pipeline(pre.StandardScaler(), ESTIMATORS[estimator]()).fit(frame, target)
    model = tc.load(pipeline)
    assert dtypes_that_matter(model) == {dtype}
    oracle.assert_same_answers(pipeline, model, frame)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_scaler_does_not_hide_float16(estimator):
    frame, target = oracle.customers()
    frame = frame[["age", "income"]].astype({"age": "uint8"})
    steps = pre.FunctionTransformer(np.sqrt), pre.StandardScaler()
    pipeline = make_pipeline(*steps, ESTIMATORS[estimator]())
    with pytest.raises(tc.TreecompileError, match="`sqrt` of 'age' in float16"):
        tc.load(pipeline.fit(frame, target))
    model = tc.load(pipeline.fit(frame.astype(float), target))
    oracle.assert_same_answers(pipeline, model, frame.astype(float))


def test_the_width_matters_at_a_cap():
    frame = pd.DataFrame({"a": np.array([1, 2, 50, 60] * 9, np.float32), "b": 1})
    capped = pre.FunctionTransformer(lambda X: X.assign(a=X.a.clip(upper=7.3)))
    pipeline = make_pipeline(capped, pre.StandardScaler(), xgboost()).fit(frame, frame.a > 9)
    wide = frame.astype(float)
    assert (pipeline.predict(wide) != pipeline.predict(frame)).any()
    with pytest.raises(tc.TreecompileError, match="'a' is float32"):
        tc.load(pipeline, sample=wide).predict(frame)


@pytest.mark.parametrize("seed", range(4))
def test_halves_and_quarters_are_no_sign_of_float32(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(2, 30, (900, 3)) / [2, 4, 1], columns=[*"abc"])
    frame["x"] = random.normal(5, 2, 900).round(1)
    target = frame.sum(axis=1) + random.normal(size=900)
    model = tc.load(make_pipeline(pre.StandardScaler(), xgboost()).fit(frame, target))
    assert {feature.dtype for feature in model.features} == {"float64"}


def test_roots_of_large_squares_are_no_sign_of_float16():
    frame = pd.DataFrame({"area": np.arange(400, 514) ** 2})
    pipeline = make_pipeline(pre.FunctionTransformer(np.sqrt), xgboost()).fit(frame, frame.area)
    oracle.assert_same_answers(pipeline, tc.load(pipeline), frame)


def test_cuts_overrule_the_means_behind_a_root():
    frame, target = oracle.customers("float32", gaps=False)
    frame = frame[["age", "income"]].astype({"age": "int64"})
    steps = pre.FunctionTransformer(np.sqrt), pre.StandardScaler()
    pipeline = make_pipeline(*steps, xgboost()).fit(frame, target)
    assert tc.load(pipeline).features[0].dtype == "float64"


def test_a_root_may_meet_its_own_column_again():
    frame, target = oracle.customers()
    root = pre.FunctionTransformer(lambda X: np.sqrt(X.age).to_frame())
    both = make_union(root, pre.FunctionTransformer(lambda X: X * 2))
    added = pre.FunctionTransformer(lambda X: X[:, :1] + X[:, 1:])
    pipeline = make_pipeline(both, added, xgboost()).fit(frame[["age"]].astype(float), target)
    oracle.assert_same_answers(pipeline, tc.load(pipeline), frame[["age"]].astype(float))
