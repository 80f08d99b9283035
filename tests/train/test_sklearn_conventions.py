import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators
from sklearn.utils.estimator_checks import check_estimator

import treecompile as tc

ROUNDS = {"n_estimators": 10, "max_depth": 3, "min_samples_leaf": 1, "learning_rate": 0.3}
ESTIMATORS = [
    tc.DecisionTreeClassifier(),
    tc.DecisionTreeRegressor(),
    tc.RandomForestClassifier(n_estimators=5),
    tc.RandomForestRegressor(n_estimators=5),
    tc.ExtraTreesClassifier(n_estimators=5),
    tc.ExtraTreesRegressor(n_estimators=5),
    tc.GradientBoostingClassifier(**ROUNDS),
    tc.GradientBoostingRegressor(**ROUNDS),
]
# These checks demand scikit-learn's sentence. We refuse the same input in our own words.
OWN_WORDING = {
    "check_n_features_in_after_fitting": "rows of 4 values each",
    "check_complex_data": "holds complex values",
    "check_estimators_empty_data_messages": "no feature columns",
    "check_fit2d_predict1d": "Put a single row in a list",
}
# A bootstrap draws other rows from a longer table. Rounded gradients break ties another way.
WEIGHTS_ARE_NOT_COPIES = (
    tc.RandomForestClassifier,
    tc.RandomForestRegressor,
    tc.GradientBoostingClassifier,
)


def name_of(estimator):
    return type(estimator).__name__


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_the_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for check, wording in OWN_WORDING.items():
        assert wording in str(failures.pop(check).__cause__)
    if isinstance(estimator, WEIGHTS_ARE_NOT_COPIES):
        failures.pop("check_sample_weight_equivalence_on_dense_data", None)
    if "Boosting" in name_of(estimator):  # takes a y of one column without a warning
        assert "DataConversionWarning" in str(failures.pop("check_supervised_y_2d"))
    assert not failures
    assert len(results) > 50


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_pipelines_searches_and_pickles(estimator):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=150), "kind": rng.choice(["a", "b"], 150)})
    labels = ((frame["x"] > 0.5) ^ (frame["kind"] == "a")).astype(int)
    estimator = clone(estimator).set_params(random_state=0)
    assert is_classifier(estimator) == name_of(estimator).endswith("Classifier")
    assert cross_val_score(estimator, frame, labels, cv=3).mean() > 0.8
    search = GridSearchCV(estimator, {"max_depth": [1, 8]}, cv=2).fit(frame, labels)
    assert search.best_params_ == {"max_depth": 8}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    np.testing.assert_array_equal(copy.predict(frame), search.predict(frame))
    numbers = frame.assign(kind=frame["kind"] == "a")
    pipeline = make_pipeline(StandardScaler(), estimator).fit(numbers, labels)
    assert pipeline.score(numbers, labels) > 0.9


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_the_positional_argument_is_scikit_learns(estimator):
    def positional(kind):
        parameters = inspect.signature(kind).parameters.values()
        return [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]

    name = name_of(estimator).replace("Gradient", "HistGradient")
    assert positional(type(estimator)) == positional(dict(all_estimators())[name])


def test_an_estimator_shows_what_was_changed():
    assert repr(tc.RandomForestRegressor(max_depth=3)) == "RandomForestRegressor(max_depth=3)"


def test_training_needs_neither_sklearn_nor_joblib():
    script = """
import sys
sys.modules["sklearn"] = None
import treecompile as tc
for kind in (tc.RandomForestClassifier, tc.GradientBoostingRegressor):
    kind(n_estimators=2).fit([[0], [1]], [0, 1]).score([[0], [1]], [0, 1])
assert "joblib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
