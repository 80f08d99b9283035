import json

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.importers.catboost.fitting import (
    GRADE,
    MIXED,
    SCORE,
    assert_same,
    assert_same_scores,
    catboost,
    fit,
    saved,
)
from treecompile.importers.catboost.hashing import category_hash

CITIES = sorted(set(MIXED.city))
WITH_UNSEEN = pd.concat([MIXED, MIXED.assign(city="Atlantis"), MIXED.assign(plan="", shop=8)])


@pytest.fixture(scope="module")
def estimator():
    return fit("Regressor", MIXED, SCORE, iterations=40)


def test_hashes_of_every_length(tmp_path):
    random = np.random.default_rng(0)
    texts = [
        "".join(random.choice([*letters], n)) for n in range(200) for letters in ("az", "aé字")
    ]
    rows = pd.DataFrame({"city": texts, "age": SCORE})
    document = json.loads(saved(fit("Regressor", rows, SCORE), tmp_path, rows).read_bytes())
    theirs = {e["value"]: e["hash"] for e in document["features_info"]["cat_features_hash"]}
    assert {text: category_hash(text) % 2**32 for text in texts} == theirs


@pytest.mark.parametrize(
    "options",
    [
        {"one_hot_max_size": 255},
        {"simple_ctr": "Borders:TargetBorderCount=3:Prior=0.3:Prior=-1"},
        {"simple_ctr": "Buckets:TargetBorderCount=3"},
        {"simple_ctr": "BinarizedTargetMeanValue:TargetBorderCount=5"},
        {"simple_ctr": "Counter:CtrBorderCount=50"},
        {"ctr_leaf_count_limit": 5},
    ],
)
def test_each_kind_of_statistic(options, tmp_path):
    estimator = fit("Regressor", MIXED, SCORE, iterations=30, **options)
    model = tc.load(saved(estimator, tmp_path, MIXED))
    assert 0 in model.forest.used_features
    assert_same(model, estimator, WITH_UNSEEN)


def test_awkward_names_stay_distinct():
    names = ["a,b", "[x]", "'\"", "\\", "\n", "字", "", "NULL", "null", "null ", "7", "07"]
    codes = np.arange(600) % len(names)
    rows = pd.DataFrame({"city": np.array(names)[codes]})
    estimator = fit("Regressor", rows, codes, one_hot_max_size=20, iterations=40)
    model = tc.load(estimator, sample=rows)
    assert len(set(model.predict(rows))) == len(names)
    assert_same(model, estimator, rows)


def test_thousands_of_categories_need_few_cuts():
    random = np.random.default_rng(0)
    shops = random.integers(3000, size=9000)
    rows = pd.DataFrame({"shop": shops})
    estimator = fit("Regressor", rows, shops % 7 + random.normal(size=len(shops)))
    model = tc.load(estimator, sample=rows)
    assert len(model.features[0].categories) > 2000
    assert model.forest.cuts.lengths.max() < 100
    assert_same(model, estimator, rows)


@pytest.mark.parametrize(
    "sample",
    [MIXED, MIXED.iloc[:, ::-1], MIXED.to_numpy(), MIXED.to_dict("records")],
    ids=["frame", "reordered", "array", "records"],
)
def test_a_sample_names_the_categories_and_gives_their_types(estimator, sample):
    model = tc.load(estimator, sample=sample)
    types = [type(feature.categories[0]) for feature in model.features if feature.is_category]
    assert types == [str, str, int, bool]
    assert_same(model, estimator, WITH_UNSEEN)


def test_given_categories_keep_their_order(estimator):
    model = tc.load(estimator, sample=MIXED, categories={"city": ["new", *CITIES]})
    assert model.features[0].categories == ("new", *CITIES)
    assert_same(model, estimator, WITH_UNSEEN)


def test_a_sample_says_that_the_digits_in_a_file_are_text(estimator, tmp_path):
    rows = MIXED.astype({"shop": str})
    assert_same(tc.load(saved(estimator, tmp_path, MIXED), sample=rows[:1]), estimator, rows)


def test_renamed_features(estimator):
    model = tc.load(estimator, sample=MIXED, feature_names=[*"abcdef"])
    assert model.feature_names == (*"abcdef",)
    assert_same_scores(model, estimator, MIXED.to_numpy())


def test_with_some_names_lacking_only_the_named_get_answers(estimator, tmp_path):
    few = MIXED[~MIXED.city.isin(["city 3", "city 7"])]
    for source, hints in [
        (estimator, {"sample": few}),
        (estimator, {"sample": MIXED, "categories": {"city": sorted(set(few.city))}}),
        (saved(estimator, tmp_path, few), {}),
    ]:
        model = tc.load(source, **hints)
        assert "Only some of the categories" in model.assumptions[-1]
        assert_same(model, estimator, few)
        for city in "city 3", "Atlantis":
            with pytest.raises(tc.TreecompileError, match="unknown category.*'city'"):
                model.predict(few.assign(city=city))


def test_with_no_names_at_all_the_model_is_refused(estimator):
    with pytest.raises(tc.TreecompileError, match="lacking for all.*'city'.*sample=.*pool="):
        tc.load(estimator)


def test_an_unused_column_needs_no_names():
    rows = MIXED[["age", "city"]].assign(city="only")
    estimator = fit("Regressor", rows, SCORE)
    assert_same(tc.load(estimator), estimator, rows)


def test_a_missing_category_has_no_answer_as_in_the_library(estimator):
    rows = MIXED[:2].assign(city=np.nan)
    with pytest.raises(catboost.CatBoostError, match="cat_features"):
        estimator.predict(rows)
    with pytest.raises(tc.TreecompileError, match="missing value for 'city'"):
        tc.load(estimator, sample=MIXED).predict(rows)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"missing": -999}, "only NaN is missing"),
        ({"categories": {"age": [1]}}, "takes as a number"),
        ({"categories": {"shop": [1.5]}}, "text or whole numbers"),
        ({"sample": MIXED[["age"]]}, "no column 'city'"),
        ({"classes": ["a", "b"]}, "no classifier"),
    ],
)
def test_hints_that_cannot_apply(estimator, hints, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(estimator, **{"sample": MIXED, **hints})


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"combinations_ctr": ["Borders", "Borders:TargetBorderCount=4"]}, "each type once"),
        ({"simple_ctr": ["Borders", "Borders:TargetBorderCount=4"]}, "each type once"),
    ],
)
def test_statistics_that_cannot_be_reproduced(options, remedy):
    with pytest.raises(tc.TreecompileError, match=remedy):
        tc.load(fit("Regressor", MIXED, SCORE, **options), sample=MIXED)


def test_summed_models_must_share_their_tables(estimator, tmp_path):
    parts = [estimator, fit("Regressor", MIXED[:200], -SCORE[:200], iterations=40)]
    merged = catboost.sum_models(parts)
    assert_same(tc.load(saved(merged, tmp_path, MIXED)), merged, WITH_UNSEEN)
    apart = catboost.sum_models(parts, ctr_merge_policy="KeepAllTables")
    with pytest.raises(tc.TreecompileError, match="KeepAllTables"):
        tc.load(saved(apart, tmp_path, MIXED))


@pytest.mark.parametrize(
    ("parameter", "cells"),
    [
        ("text_features", np.array(["a b", "c d e", "f"])[GRADE]),
        ("embedding_features", list(np.column_stack([SCORE, MIXED.age]))),
    ],
)
def test_text_and_embeddings_are_refused(parameter, cells):
    rows = MIXED[["age"]].assign(extra=cells)
    with pytest.raises(tc.TreecompileError, match=parameter):
        tc.load(fit("Classifier", rows, GRADE, iterations=2, **{parameter: ["extra"]}))
