"""The steps of category_encoders, feature-engine, imbalanced-learn and skrub."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import treecompile as tc
from tests.importers.pipelines import oracle
from tests.importers.pipelines.orders import (
    DATES,
    N_TRAINING,
    NUMBERS,
    TEXTS,
    assert_same,
    compiled,
    fitted,
    noise,
    orders,
)

pytestmark = pytest.mark.filterwarnings("ignore")
LABELS = (noise() > 0.5).astype(int)


def step(path, **settings):
    module, _, name = path.rpartition(".")
    pytest.importorskip(module.partition(".")[0])
    return getattr(import_module(module), name)(**settings)


TABLES = (
    "BackwardDifference BaseN Binary CatBoost Count Gray Helmert JamesStein LeaveOneOut MEstimate "
    "OneHot Ordinal Polynomial Quantile RankHot Sum Target WOE"
)


@pytest.mark.parametrize("kind", TABLES.split())
def test_each_table_of_category_encoders_needs_no_sample(kind):
    frame = orders([*NUMBERS, *TEXTS])
    encoder = step(f"category_encoders.{kind}Encoder", cols=[*TEXTS, "items"])
    pipeline = fitted(encoder, frame, target=LABELS)
    model = tc.load(pipeline)
    assert not model.derived
    assert_same(pipeline, model, frame)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Target", {"handle_unknown": "error", "handle_missing": "error"}),
        ("Ordinal", {"handle_unknown": "return_nan", "handle_missing": "return_nan"}),
        ("OneHot", {"handle_unknown": "indicator", "use_cat_names": True, "drop_invariant": True}),
        ("Count", {"min_group_size": 20, "normalize": True}),
        ("Binary", {"return_df": False}),
    ],
)
def test_their_settings_and_a_sample_that_lacks_categories(kind, settings):
    frame = orders([*NUMBERS, *TEXTS], gaps="error" not in settings.values())
    pipeline = fitted(step(f"category_encoders.{kind}Encoder", **settings), frame)
    assert_same(pipeline, tc.load(pipeline, sample=frame[:2]), frame)


def test_an_encoder_of_an_array():
    text = make_pipeline(
        SimpleImputer(strategy="constant", fill_value="gap"), step("category_encoders.WOEEncoder")
    )
    compiled(make_column_transformer((text, TEXTS)), orders(), target=LABELS)


def test_hashing_is_refused():
    frame = orders(TEXTS)
    pipeline = fitted(step("category_encoders.HashingEncoder", max_process=1), frame)
    with pytest.raises(tc.TreecompileError, match="category_encoders's HashingEncoder: .* text"):
        tc.load(pipeline)


OF_NUMBERS = {
    "imputation.MeanMedianImputer": {},
    "imputation.EndTailImputer": {},
    "imputation.ArbitraryNumberImputer": {},
    "imputation.AddMissingIndicator": {},
}
OF_WHOLE_COLUMNS = {
    "outliers.Winsorizer": {"tail": "both", "fold": 1, "add_indicators": True},
    "outliers.ArbitraryOutlierCapper": {"max_capping_dict": {"price": 30}},
    "discretisation.EqualWidthDiscretiser": {},
    "discretisation.EqualFrequencyDiscretiser": {"variables": ["price"], "return_object": False},
    "discretisation.GeometricWidthDiscretiser": {},
    "discretisation.ArbitraryDiscretiser": {"binning_dict": {"price": [0, 10, 50, 500]}},
    "discretisation.DecisionTreeDiscretiser": {"bin_output": "bin_number", "precision": 3, "cv": 2},
    "transformation.LogTransformer": {"variables": ["price"]},
    "transformation.LogCpTransformer": {"variables": ["weight"], "C": 9},
    "transformation.PowerTransformer": {"variables": ["price"], "exp": 0.3},
    "transformation.ReciprocalTransformer": {"variables": ["price"]},
    "transformation.BoxCoxTransformer": {"variables": ["price"]},
    "transformation.YeoJohnsonTransformer": {},
    "scaling.MeanNormalizationScaler": {},
    "creation.MathFeatures": {"variables": NUMBERS, "func": ["sum", "min", "std"]},
    "creation.RelativeFeatures": {
        "variables": ["price", "weight"],
        "reference": ["items"],
        "func": ["div", "sub", "mod"],
    },
    "creation.CyclicalFeatures": {"variables": ["price"]},
    "selection.DropCorrelatedFeatures": {"threshold": 0.01},
    "preprocessing.MatchVariables": {"verbose": False},
    "wrappers.SklearnTransformerWrapper": {"transformer": pre.StandardScaler()},
}
OF_TEXT = {
    "encoding.OneHotEncoder": {"top_categories": 2},
    "encoding.OrdinalEncoder": {"unseen": "raise"},
    "encoding.CountFrequencyEncoder": {"unseen": "encode"},
    "encoding.MeanEncoder": {"unseen": "ignore"},
    "encoding.DecisionTreeEncoder": {"cv": 2},
    "preprocessing.MatchCategories": {"missing_values": "ignore"},
}
OF_DATES = {
    "datetime.DatetimeFeatures": {"features_to_extract": "all"},
    "datetime.DatetimeSubtraction": {
        "variables": "shipped",
        "reference": "placed",
        "drop_original": True,
    },
}


@pytest.mark.parametrize(
    ("path", "settings", "columns"),
    [
        pytest.param(path, settings, columns, id=path)
        for steps, columns in [
            (OF_NUMBERS | OF_WHOLE_COLUMNS, NUMBERS),
            (OF_TEXT, [*TEXTS, "price"]),
            (OF_DATES, [*DATES, "price"]),
        ]
        for path, settings in steps.items()
    ],
)
def test_feature_engine(path, settings, columns):
    compiled(step(f"feature_engine.{path}", **settings), orders(columns, gaps=path in OF_NUMBERS))


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_a_chain_of_feature_engine_steps_on_text(dtype):
    frame = orders([*TEXTS, "price"]).astype(dict.fromkeys(TEXTS, dtype))
    steps = [
        step("feature_engine.imputation.CategoricalImputer"),
        step("feature_engine.encoding.RareLabelEncoder", n_categories=2),
        step("feature_engine.encoding.WoEEncoder", fill_value=0.5),
    ]
    pipeline = fitted(steps, frame, target=LABELS)
    model = tc.load(pipeline, sample=frame[:3])
    assert not model.derived
    assert_same(pipeline, model, frame)


@pytest.mark.parametrize(
    ("path", "settings", "reason"),
    [
        ("imputation.RandomSampleImputer", {"random_state": 0}, "RandomSampleImputer: "),
        ("imputation.DropMissingData", {}, "DropMissingData: `dropna` drops rows"),
    ],
)
def test_feature_engine_steps_that_are_not_row_wise(path, settings, reason):
    frame = orders(NUMBERS)
    first = step(f"feature_engine.{path}", **settings).fit(frame)
    pipeline = make_pipeline(first, fitted([], frame)[-1])
    with pytest.raises(tc.TreecompileError, match=reason):
        tc.load(pipeline, sample=frame)


def test_samplers_play_no_part_in_prediction():
    frame = orders(NUMBERS)
    pipeline = step(
        "imblearn.pipeline.Pipeline",
        steps=[
            ("fewer", step("imblearn.under_sampling.RandomUnderSampler", sampling_strategy=0.9)),
            ("fill", SimpleImputer()),
            ("more", step("imblearn.over_sampling.SMOTE")),
            ("forest", RandomForestClassifier(3, random_state=0)),
        ],
    ).fit(frame[:N_TRAINING], LABELS)
    assert_same(pipeline, tc.load(pipeline), frame)


@pytest.mark.parametrize("kind", ["BalancedRandomForest", "RUSBoost", "EasyEnsemble"])
def test_the_ensembles_of_imbalanced_learn(kind):
    frame = orders(NUMBERS, gaps=False)
    ensemble = step(f"imblearn.ensemble.{kind}Classifier", n_estimators=3, random_state=0)
    ensemble.fit(frame[:N_TRAINING], LABELS)
    oracle.assert_same_answers(ensemble, tc.load(ensemble), frame)


@pytest.mark.parametrize("has_sample", [True, False])
def test_a_table_vectorizer(has_sample):
    frame = orders().assign(same=1.0, empty=np.nan)
    pipeline = fitted(step("skrub.TableVectorizer"), frame)
    model = tc.load(pipeline, sample=frame if has_sample else None)
    assert_same(pipeline, model, frame, refuses_more=True)
    oracle.assert_same_answers(pipeline, model, frame[:4].assign(shop=["N/A", "?", "", " "]))


def test_white_space_that_skrub_takes_for_missing_never_passes_for_unknown_text():
    frame = orders(TEXTS)
    target, blank = frame.shop.isna()[:N_TRAINING], frame[:2].assign(shop=[" " * 9, "\n \t"])
    pipeline = fitted(step("skrub.TableVectorizer"), frame, target=target)
    model = tc.load(pipeline, sample=frame)
    assert [feature.refuses_unknown for feature in model.features] == [True, False]
    with pytest.raises(tc.TreecompileError, match="white space.* fill this column's gaps"):
        model.predict(blank)
    filling = SimpleImputer(strategy="constant").set_output(transform="pandas")
    pipeline = fitted([filling, step("skrub.TableVectorizer")], frame, target=target)
    rows = pd.concat([frame, blank, blank.assign(shop="new")])
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=frame), rows)


def test_text_that_a_table_vectorizer_passes_on_is_cleaned_too():
    frame = orders(["shop"])
    vectorizer = step("skrub.TableVectorizer", low_cardinality="passthrough")
    steps = [vectorizer, pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False)]
    pipeline = fitted(steps, frame, target=frame.shop.isna()[:N_TRAINING])
    with pytest.raises(tc.TreecompileError, match="white space"):
        tc.load(pipeline, sample=frame).predict(frame[:1].assign(shop="N/A"))


def test_a_table_vectorizer_with_other_encoders_and_dates_as_text():
    frame = orders()
    frame["placed"] = frame.placed.dt.strftime("%Y-%m-%d")
    vectorizer = step(
        "skrub.TableVectorizer",
        low_cardinality=step("skrub.ToCategorical"),
        numeric=pre.StandardScaler(),
        datetime=step("skrub.DatetimeEncoder", add_weekday=True, periodic_encoding="circular"),
    )
    pipeline = fitted(vectorizer, frame)
    oracle.assert_same_answers(pipeline, tc.load(pipeline, sample=frame), frame)


def test_long_lists_of_text_are_refused_by_column():
    frame = orders(["price"]).assign(note=[f"note {k}" for k in range(400)])
    pipeline = fitted(step("skrub.TableVectorizer"), frame)
    with pytest.raises(tc.TreecompileError, match="for 'note', StringEncoder cannot be compiled"):
        tc.load(pipeline, sample=frame)


def test_text_that_fills_a_column_of_numbered_categories_is_no_crash():
    frame = orders(["price", "items"]).astype({"items": "category"})
    every = {"variables": ["items"], "ignore_format": True}
    fill = step("feature_engine.imputation.CategoricalImputer", **every)
    steps = [
        fill,
        step("feature_engine.encoding.CountFrequencyEncoder", **every),
        pre.StandardScaler(),
    ]
    pipeline, numbers = fitted(steps, frame), frame.astype({"items": int})
    with pytest.raises(tc.TreecompileError, match="cannot be reproduced"):
        tc.load(pipeline, sample=numbers)
