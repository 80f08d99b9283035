"""Hints, refusals, and the check against the live object."""

from functools import partial

import numpy as np
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomTreesEmbedding,
)
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treecompile as tc
from tests.importers.sklearn.comparing import NUMBERS, THREE, assert_equal_answers, column

FEW = {"n_estimators": 2}
VARYING = DummyClassifier(strategy="stratified")


@pytest.fixture
def tree():
    return DecisionTreeClassifier(max_depth=3, random_state=0).fit(NUMBERS, THREE)


def test_named_columns_bind_by_name(tree):
    model = tc.load(tree)
    assert model.predict(NUMBERS.iloc[:, ::-1]).tolist() == tree.predict(NUMBERS).tolist()
    assert f"scikit-learn {sklearn.__version__}" in model.provenance


def test_a_model_without_names_binds_by_position_or_takes_the_samples(tree):
    tree.fit(NUMBERS.to_numpy(), THREE)
    assert_equal_answers(tree, NUMBERS)
    assert tc.load(tree, sample=NUMBERS).feature_names == tuple(NUMBERS.columns)


def test_given_names_and_classes_replace_the_librarys(tree):
    model = tc.load(tree, feature_names=list("abcde"), classes=["3", "7", "42"])
    labels = model.predict(NUMBERS.set_axis(list("abcde"), axis=1))
    assert labels.tolist() == tree.predict(NUMBERS).astype(str).tolist()


def test_dtypes_are_recorded_and_change_nothing(tree):
    model = tc.load(tree, sample=NUMBERS.astype({"age": "Int16", "size": "float32"}))
    assert [feature.dtype for feature in model.features[1:4]] == ["int16", "float64", "float32"]
    assert_equal_answers(tree, NUMBERS, model)
    for hint in {"input_dtype": "float32"}, {"sample": NUMBERS.to_numpy(np.float32)}:
        assert {feature.dtype for feature in tc.load(tree, **hint).features} == {"float32"}


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        ({"missing": -999}, "missing= does not apply"),
        ({"categories": {"size": ["S", "M", "L"]}}, "categories= does not apply"),
        ({"classes": ["a", "b"]}, "has 3 classes"),
        ({"feature_names": ["a"]}, "has 5 features"),
    ],
)
def test_hints_that_cannot_apply_are_refused(tree, hint, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(tree, **hint)


def test_one_list_of_classes_cannot_name_several_targets(tree):
    with pytest.raises(tc.TreecompileError, match="has 2 targets"):
        tc.load(tree.fit(NUMBERS, np.column_stack([THREE, THREE])), classes=list("abc"))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (AdaBoostRegressor(**FEW), "AdaBoostRegressor .* weighted median"),
        (CalibratedClassifierCV(GaussianNB(), cv=2), "GaussianNB cannot be compiled"),
        (LinearRegression(), "LinearRegression cannot be compiled"),
        (RandomTreesEmbedding(**FEW), "RandomTreesEmbedding cannot be compiled"),
        (BaggingRegressor(LinearRegression(), **FEW), "LinearRegression cannot be compiled"),
        (AdaBoostClassifier(GaussianNB(), **FEW), "not over GaussianNB"),
        (GradientBoostingRegressor(init=LinearRegression(), **FEW), "init=LinearRegression"),
        (GradientBoostingClassifier(init=VARYING, **FEW), "init=DummyClassifier"),
    ],
)
def test_other_estimators_are_refused_by_name(estimator, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(estimator.fit(NUMBERS, THREE))


@pytest.mark.parametrize("kind", [RandomForestClassifier, HistGradientBoostingRegressor])
def test_an_unfitted_estimator_is_refused(kind):
    with pytest.raises(tc.TreecompileError, match=f"{kind.__name__} is not fitted"):
        tc.load(kind())


def test_what_histogram_boosting_cannot_give_is_refused():
    booster = HistGradientBoostingRegressor(max_iter=1, min_samples_leaf=1)
    booster.fit(column(-np.inf, 0, 1), [10, 0, 0])
    with pytest.raises(tc.TreecompileError, match="'x0' at minus infinity"):
        tc.load(booster)
    with pytest.raises(tc.TreecompileError, match="takes no sparse input"):
        tc.load(booster, sparse=True)


def test_a_tree_with_category_splits_is_refused(tree):
    tree.categorical_features = ["size"]
    with pytest.raises(tc.TreecompileError, match="has categorical_features"):
        tc.load(tree)


CHANGES = {
    "shifted": (DecisionTreeRegressor, lambda predict, X: predict(X) + 1e-6),
    "relabelled": (DecisionTreeClassifier, lambda predict, X: np.maximum(predict(X), 7)),
    "fills-gaps": (DecisionTreeRegressor, lambda predict, X: predict(X.fillna(0))),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_release_that_predicts_otherwise_fails_the_self_check(name, monkeypatch):
    kind, change = CHANGES[name]
    tree, predict = kind(random_state=0).fit(NUMBERS, THREE), kind.predict
    monkeypatch.setattr(kind, "predict", lambda self, X: change(partial(predict, self), X))
    with pytest.raises(tc.TreecompileError, match=f"{kind.__name__} cannot be reproduced exactly"):
        tc.load(tree)


@pytest.mark.parametrize(
    ("base", "arguments"),
    [
        (DecisionTreeRegressor, []),
        (GridSearchCV, [DecisionTreeRegressor(), {"max_depth": [2]}]),
        (Pipeline, [[("scale", StandardScaler()), ("tree", DecisionTreeRegressor())]]),
    ],
)
def test_a_subclass_with_its_own_predict_is_refused_though_no_probe_would_show_it(base, arguments):
    class Special(base):
        def predict(self, X):
            return np.where(X.iloc[:, 0] == 123.456, 0, super().predict(X))

    with pytest.raises(tc.TreecompileError, match="Special has its own predict method"):
        tc.load(Special(*arguments).fit(NUMBERS, THREE))


def test_what_a_subclass_did_compiles_as_a_step_and_a_transformed_target():
    steps = make_pipeline(FunctionTransformer(lambda X: X.fillna(0)), DecisionTreeRegressor())
    whole = TransformedTargetRegressor(steps, func=np.log1p, inverse_func=np.expm1)
    whole.fit(NUMBERS, np.abs(THREE))
    np.testing.assert_allclose(tc.load(whole).predict(NUMBERS), whole.predict(NUMBERS))
