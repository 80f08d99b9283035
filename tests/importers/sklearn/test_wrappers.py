"""Searches, frozen estimators and decision thresholds."""

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc
from tests.importers.sklearn.comparing import NUMBERS, THREE, TWO, assert_equal_answers, since
from tests.support.running import assert_verifies

FOREST = RandomForestClassifier(4, random_state=0)
BOOSTER = GradientBoostingClassifier(n_estimators=4, random_state=0)


def search(**options):
    tree = DecisionTreeClassifier(random_state=0)
    return GridSearchCV(tree, {"max_depth": [1, 3]}, cv=2, **options).fit(NUMBERS, TWO)


def fixed(estimator, **options):
    return model_selection.FixedThresholdClassifier(estimator, **options).fit(NUMBERS, TWO)


def test_a_search_is_its_best_estimator():
    assert_equal_answers(search(), NUMBERS)


def test_a_search_without_a_model_is_refused():
    with pytest.raises(tc.TreecompileError, match="GridSearchCV holds no model"):
        tc.load(search(refit=False))


@since("1.5")
@pytest.mark.parametrize("pos_label", [None, "no", "yes"])
@pytest.mark.parametrize("threshold", ["auto", 0.25, 1.0])
def test_a_forests_probability_can_equal_the_threshold(threshold, pos_label):
    wrapper = fixed(FOREST, threshold=threshold, pos_label=pos_label)
    assert {0.25, 0.5, 1.0} <= set(wrapper.predict_proba(NUMBERS).ravel())
    assert_equal_answers(wrapper, NUMBERS)


@since("1.6")
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("booster", [BOOSTER, AdaBoostClassifier(n_estimators=4, random_state=0)])
def test_a_threshold_that_is_the_score_of_a_row(booster, method, positive):
    scores = getattr(booster.fit(NUMBERS, TWO), method)(NUMBERS)
    score = scores[0, positive] if scores.ndim == 2 else scores[0] * (1 if positive else -1)
    pos_label = booster.classes_[positive]
    wrapper = fixed(booster, threshold=score, pos_label=pos_label, response_method=method)
    assert_equal_answers(wrapper, NUMBERS)


@since("1.5")
@pytest.mark.parametrize("scoring", ["balanced_accuracy", make_scorer(f1_score, pos_label="no")])
def test_a_tuned_threshold(scoring):
    wrapper = model_selection.TunedThresholdClassifierCV(
        BOOSTER, scoring=scoring, cv=2, thresholds=8
    ).fit(NUMBERS, TWO)
    assert_equal_answers(wrapper, NUMBERS)
    assert_verifies(wrapper, "python", NUMBERS)


@since("1.6")
def test_wrappers_nest_and_pass_on_the_hints():
    from sklearn.frozen import FrozenEstimator

    wrapper = fixed(FrozenEstimator(search()), threshold=0.9, pos_label="no")
    labels = tc.load(wrapper, classes=["stay", "go"]).predict(NUMBERS)
    assert labels.tolist() == np.where(wrapper.predict(NUMBERS) == "no", "stay", "go").tolist()


@since("1.5")
def test_a_threshold_around_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), BOOSTER)
    for inner in pipeline, GridSearchCV(pipeline, {}, cv=2), fixed(pipeline):
        assert_equal_answers(fixed(inner, threshold=0.4), NUMBERS)


@since("1.5")
def test_thresholds_that_cannot_apply_are_refused():
    with pytest.raises(tc.TreecompileError, match="1.5, is no probability"):
        tc.load(fixed(FOREST, threshold=1.5))
    with pytest.raises(tc.TreecompileError, match="needs a model of two classes"):
        tc.load(model_selection.FixedThresholdClassifier(FOREST.fit(NUMBERS, THREE)))
    with pytest.raises(tc.TreecompileError, match="is not fitted"):
        tc.load(model_selection.TunedThresholdClassifierCV(FOREST))
