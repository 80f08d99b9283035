"""Each step and each way of joining steps, against the pipeline itself."""

import numpy as np
import pandas as pd
import pytest
from sklearn import feature_selection as selection
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treecompile as tc
from tests.importers.pipelines import oracle
from tests.importers.pipelines.oracle import NUMBERS, TEXTS

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

CATEGORIES = [*TEXTS, "zone"]
UNKNOWN_CODE = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def deep_tree():
    return DecisionTreeRegressor(random_state=0)


def one_hot(**options):
    return pre.OneHotEncoder(**{"handle_unknown": "ignore", "sparse_output": False, **options})


def check(steps, frame, target, estimator=None, **hints):
    pipeline = make_pipeline(*steps, deep_tree() if estimator is None else estimator).fit(
        frame, target
    )
    model = tc.load(pipeline, **hints)
    oracle.assert_matches(pipeline, model, frame)
    return model


NUMERIC_STEPS = {
    "standard": [pre.StandardScaler()],
    "clipped": [pre.MinMaxScaler((-2, 3), clip=True)],
    "two-scalers": [pre.RobustScaler(), pre.MaxAbsScaler()],
    "yeo-johnson": [pre.PowerTransformer()],
    "quantiles": [pre.QuantileTransformer(n_quantiles=30)],
    "binarizer": [SimpleImputer(), pre.Binarizer(threshold=40)],
    "falling": [pre.StandardScaler(), pre.FunctionTransformer(np.negative)],
    "turning": [pre.StandardScaler(), pre.FunctionTransformer(np.abs)],
    "root-then-imputer": [pre.FunctionTransformer(np.sqrt), SimpleImputer(add_indicator=True)],
    "scaler-then-imputer": [pre.StandardScaler(), SimpleImputer(strategy="constant")],
    "sentinel": [SimpleImputer(), SimpleImputer(missing_values=0, add_indicator=True)],
    "ordinal-bins": [SimpleImputer(), pre.KBinsDiscretizer(9, encode="ordinal")],
    "sparse-bins-then-scaler": [SimpleImputer(), pre.KBinsDiscretizer(), pre.MaxAbsScaler()],
    "bins-then-encoder": [SimpleImputer(), pre.KBinsDiscretizer(encode="ordinal"), one_hot()],
    "selectors": [
        selection.VarianceThreshold(1e-3),
        SimpleImputer(),
        selection.SelectKBest(selection.f_regression, k=1),
    ],
    "union": [make_union(pre.StandardScaler(), MissingIndicator())],
    "weights": [
        FeatureUnion(
            [("same", "passthrough"), ("none", "drop"), ("scaled", pre.MinMaxScaler())],
            transformer_weights={"scaled": -0.3},
        )
    ],
}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", NUMERIC_STEPS)
def test_numeric_steps(name, dtype):
    frame, target = oracle.customers(dtype)
    check(NUMERIC_STEPS[name], frame[NUMBERS], target, input_dtype=dtype)


ENCODERS = {
    "raises": [pre.OneHotEncoder()],
    "drop-first": [one_hot(drop="first")],
    "drop-binary-of-two": [one_hot(drop="if_binary", max_categories=2)],
    "rare-ignored": [one_hot(min_frequency=8)],
    "rare-takes-unknown": [one_hot(min_frequency=8, handle_unknown="infrequent_if_exist")],
    "rare-and-dropped": [one_hot(max_categories=5, drop="first", handle_unknown="error")],
    "ordinal-raises": [pre.OrdinalEncoder()],
    "ordinal-codes": [pre.OrdinalEncoder(**UNKNOWN_CODE, encoded_missing_value=-2)],
    "ordinal-rare": [pre.OrdinalEncoder(**UNKNOWN_CODE, max_categories=6)],
    "unknown-imputed": [
        pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
        SimpleImputer(add_indicator=True),
    ],
    "target-scaled": [pre.TargetEncoder(), pre.StandardScaler()],
    "commonest": [SimpleImputer(strategy="most_frequent", add_indicator=True), one_hot()],
    "sparse-scaled": [one_hot(sparse_output=True), pre.StandardScaler(with_mean=False)],
}


@pytest.mark.parametrize("name", ENCODERS)
def test_encoders(name):
    frame, target = oracle.customers()
    model = check(ENCODERS[name], frame[CATEGORIES], target)
    assert all(feature.is_category for feature in model.features)
    assert sorted(model.features[-1].categories) == [10, 20, 30]


def test_a_target_encoder_gives_a_column_for_each_class():
    frame, target = oracle.customers()
    classes = pd.qcut(target, 3, labels=False)
    check([pre.TargetEncoder()], frame[TEXTS], classes, DecisionTreeClassifier(random_state=0))


def test_one_imputer_for_text_and_numbers():
    frame, target = oracle.customers()
    step = make_column_transformer((one_hot(), [0, 1]), remainder=pre.StandardScaler())
    check([SimpleImputer(strategy="most_frequent"), step], frame[[*TEXTS, *NUMBERS]], target)


@pytest.mark.parametrize("marker", ["?", None, np.nan, pd.NA])
def test_text_imputers(marker):
    frame, target = oracle.customers()
    frame = frame[TEXTS].where(frame[TEXTS].notna(), np.nan if marker is pd.NA else marker)
    imputer = SimpleImputer(missing_values=marker, strategy="constant", fill_value="gap")
    pipeline = make_pipeline(imputer, one_hot(), deep_tree()).fit(frame, target)
    oracle.assert_same_answers(pipeline, tc.load(pipeline), frame)


def test_none_is_the_missing_value_where_training_saw_it():
    frame, target = oracle.customers()
    frame = frame[TEXTS].where(frame[TEXTS].notna(), None)
    pipeline = make_pipeline(one_hot(), deep_tree()).fit(frame, target)
    model = tc.load(pipeline)
    oracle.assert_same_answers(pipeline, model, frame)
    assert model.assumptions == (
        "The pipeline treats None and NaN differently in 'city', so a missing value there gets its "
        "answer for None.",
    )


def test_booleans_and_pandas_categories():
    frame, target = oracle.customers()
    frame = frame.assign(member=frame.age > 40, size=frame["size"].astype("category"))
    step = make_column_transformer((one_hot(), ["member", "size"]), ("passthrough", ["income"]))
    model = check([step], frame, target, sample=frame)
    assert model.features[-1].categories == (False, True)


def test_a_logarithm_is_refused_only_where_it_has_no_finite_answer():
    frame, target = oracle.customers()
    frame = frame[["income"]]
    pipeline = make_pipeline(pre.FunctionTransformer(np.log1p), deep_tree()).fit(frame, target)
    model = tc.load(pipeline)
    assert model.features[0].limits[0] == np.nextafter(-1, 0)
    assert "NaN are refused" in model.features[0].note
    rows = oracle.probe_rows(frame, model)
    oracle.assert_same_answers(pipeline, model, rows[~oracle.is_refused(model, rows)])

    boosted = check([pre.FunctionTransformer(np.log)], frame, target, histogram_boosting())
    assert not boosted.features[0].refuses_any


def histogram_boosting(**options):
    return HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=3, **options)


def test_box_cox_takes_only_positive_numbers():
    frame, target = oracle.customers()
    model = check([pre.PowerTransformer("box-cox")], frame[["age", "income"]], target)
    assert all(feature.limits[0] > 0 for feature in model.features)


def test_an_imputer_drops_an_empty_column_and_keeps_its_indicator():
    frame, target = oracle.customers()
    frame = frame[NUMBERS].assign(age=np.nan)
    check([SimpleImputer(add_indicator=True)], frame, target)
    check([SimpleImputer(keep_empty_features=True)], frame, target)


def test_a_sentinel_that_float32_rounds():
    frame, target = oracle.customers("float32")
    frame = frame[NUMBERS].fillna(np.float32(-999.9))
    check([SimpleImputer(missing_values=-999.9, add_indicator=True)], frame, target, sample=frame)


def test_only_columns_without_an_imputer_refuse_gaps():
    frame, target = oracle.customers()
    step = make_column_transformer((SimpleImputer(), ["income"]), (pre.StandardScaler(), ["age"]))
    model = check([step], frame, target, GradientBoostingRegressor(n_estimators=3))
    assert {f.name: f.refuses_missing for f in model.features} == {"age": True, "income": False}


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_nesting_reordering_and_every_way_to_choose_columns(output):
    frame, target = oracle.customers()
    inner = ColumnTransformer(
        [("last", pre.StandardScaler(), [-1]), ("mask", pre.MinMaxScaler(), [True, False, False])],
        remainder=SimpleImputer(),
    )
    outer = ColumnTransformer(
        [
            ("none", pre.StandardScaler(), []),
            ("slice", make_pipeline("passthrough", one_hot()), slice("size", "size")),
            ("chosen", one_hot(), make_column_selector("city")),
            ("nested", make_pipeline(make_pipeline(inner), pre.RobustScaler()), NUMBERS),
            ("dropped", "drop", ["id"]),
        ],
        remainder="passthrough",
    )
    model = check([outer.set_output(transform=output)], frame, target)
    assert model.feature_names == tuple(frame.columns[1:])


@pytest.mark.parametrize("policy", ["ignore", "error"])
def test_a_number_that_is_both_encoded_and_scaled(policy):
    frame, target = oracle.customers()
    step = make_union(one_hot(handle_unknown=policy), pre.StandardScaler())
    model = check([step], frame[["age"]], target)
    assert model.features[0].is_category == (policy == "error")


def test_steps_fitted_apart():
    frame, target = oracle.customers()
    step = make_column_transformer((one_hot(), TEXTS), ("passthrough", NUMBERS)).fit(frame[:100])
    scaler = pre.StandardScaler().fit(step.transform(frame[100:]))
    tree = deep_tree().fit(scaler.transform(step.transform(frame)), target)
    pipeline = make_pipeline(step, scaler, tree)
    oracle.assert_matches(pipeline, tc.load(pipeline), frame)


def test_arrays_keep_every_position():
    frame, target = oracle.customers()
    rows = frame.to_numpy()
    step = make_column_transformer((one_hot(), [2, 4, 6]), (pre.StandardScaler(), [1, 3]))
    pipeline = make_pipeline(step, deep_tree()).fit(rows, target)
    assert tc.load(pipeline).positional
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=rows[:2]), rows)


class TaggedTree(tc.DecisionTreeRegressor, BaseEstimator):
    """Ours, with the tags that `Pipeline.predict` asks for."""


def native_categories(library):
    if library == "histogram":
        return histogram_boosting(categorical_features=[0, 1])
    if library == "own":
        return TaggedTree()
    module = pytest.importorskip(library)
    if library == "catboost":
        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        return module.CatBoostRegressor(6, cat_features=[0, 1], one_hot_max_size=20, **quiet)
    if library == "lightgbm":
        return module.LGBMRegressor(n_estimators=4, min_data_per_group=3, n_jobs=1, verbose=-1)
    return module.XGBRegressor(n_estimators=4, enable_categorical=True, n_jobs=1)


@pytest.mark.parametrize("library", ["histogram", "own", "catboost", "lightgbm", "xgboost"])
def test_categories_that_pass_through_to_the_estimator(library):
    frame, target = oracle.customers(gaps=False)
    frame = frame.astype(dict.fromkeys(TEXTS, "category"))
    step = make_column_transformer(("passthrough", TEXTS), (pre.StandardScaler(), NUMBERS))
    pipeline = make_pipeline(step.set_output(transform="pandas"), native_categories(library))
    pipeline.fit(frame, target)
    model = tc.load(pipeline, sample=frame if library == "catboost" else None)
    assert [feature.name for feature in model.features if feature.is_text] == TEXTS
    oracle.assert_same_answers(pipeline, model, frame)


@pytest.mark.parametrize("library", ["histogram", "own", "catboost"])
def test_encoded_columns_that_the_estimator_takes_for_categories(library):
    frame, target = oracle.customers()
    codes = pre.OrdinalEncoder(**UNKNOWN_CODE, encoded_missing_value=-1, dtype=int)
    step = make_column_transformer((codes, TEXTS), (pre.StandardScaler(), NUMBERS))
    check([step.set_output(transform="pandas")], frame, target, native_categories(library))


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("has_sample", [False, True])
def test_numbered_categories_reach_a_booster_as_values_in_an_array(output, has_sample):
    frame, target = oracle.customers()
    frame = frame[["income"]].assign(grade=pd.Categorical(frame.zone // 10 + 1))
    step = make_column_transformer((pre.StandardScaler(), ["income"]), remainder="passthrough")
    pipeline = make_pipeline(step.set_output(transform=output), native_categories("lightgbm"))
    pipeline.fit(frame, target + 9 * (frame.grade == 3), lgbmregressor__categorical_feature=[1])
    model = tc.load(pipeline, sample=frame[:5] if has_sample else None)
    oracle.assert_same_answers(pipeline, model, frame)


def test_a_sample_may_hold_anything_in_the_columns_that_are_dropped():
    frame, target = oracle.customers()
    days = pd.date_range("2020-01-01", periods=len(frame), tz="UTC")
    frame = frame.assign(day=days, wait=days - days[0], tags=[[k] for k in range(len(frame))])
    check([make_column_transformer((pre.StandardScaler(), ["age"]))], frame, target, sample=frame)


def test_large_integers_that_lightgbm_would_round_are_refused():
    frame = pd.DataFrame({"day": np.arange(300) * 60_000})
    step = make_column_transformer(("passthrough", ["day"]))
    pipeline = make_pipeline(step, native_categories("lightgbm")).fit(frame, np.sin(frame.day))
    model = tc.load(pipeline, sample=frame)
    assert np.array_equal(oracle.is_refused(model, frame), frame.day > 2**24)
    oracle.assert_same_answers(pipeline, model, frame[:200])
