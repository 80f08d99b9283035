import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from treecompile.errors import TreecompileError
from treecompile.ir import Feature
from treecompile.train import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier

ROWS = [[0], [1], [2]]


def category(*categories, ordered=False):
    return Feature("x", "category", categories, ordered)


@pytest.mark.parametrize(
    ("column", "feature"),
    [
        ([1.5, 2.5, math.nan], Feature("x")),
        (pd.array([1, 2, None], "Int64"), Feature("x")),
        (pd.Series([1, 2.5, pd.NA], dtype=object), Feature("x")),
        ([Decimal("1.5"), Decimal(2), None], Feature("x")),
        (["b", "a", None], category("a", "b")),
        (pd.Series(["b", "", math.nan], dtype=object), category("", "b")),
        (pd.array(["b", "a", None], "string"), category("a", "b")),
        ([True, False, None], category(False, True)),
        (pd.array([True, False, None], "boolean"), category(False, True)),
        (pd.Categorical([True, False, None]), category(False, True)),
        (pd.Categorical([30, 10, 20]), category(10, 20, 30)),
        (pd.Categorical(["z", "a", None], ["z", "a"], True), category("z", "a", ordered=True)),
    ],
)
def test_columns_are_taken_as_they_are(column, feature):
    frame = pd.DataFrame({"x": column})
    tree = DecisionTreeRegressor().fit(frame, [1, 2, 3])
    assert tree.model_.features == (feature,)
    assert tree.predict(frame).tolist() == [1, 2, 3]


@pytest.mark.parametrize("empty", [[None] * 3, [math.nan] * 3, pd.array([None] * 3, "string")])
def test_an_empty_column_is_kept_and_never_tested(empty):
    frame = pd.DataFrame({"empty": empty, "x": [1, 2, 3]})
    tree = DecisionTreeRegressor().fit(frame, [1, 2, 3])
    assert tree.model_.forest.used_features == [1]
    assert tree.predict(frame).tolist() == [1, 2, 3]


def test_rows_without_names_bind_by_position():
    rows = [[1, "a", True], [1, "b", True], [None, "a", True]]
    tree = DecisionTreeClassifier().fit(rows, ["p", "q", "r"])
    assert tree.model_.positional
    assert tree.model_.feature_names == ("x0", "x1", "x2")
    assert not hasattr(tree, "feature_names_in_")
    assert [feature.kind for feature in tree.model_.features] == ["number", "category", "category"]
    assert tree.model_.output.targets[0].name == "target"
    assert tree.predict(rows).tolist() == ["p", "q", "r"]


def test_frames_and_records_bind_by_name():
    records = [{"a": 1, "b": 5}, {"a": 2, "b": 5}]
    for data in (records, pd.DataFrame(records)):
        tree = DecisionTreeClassifier().fit(data, pd.Series([7, 8], name="kind", index=[9, 3]))
        assert not tree.model_.positional
        assert tree.model_.output.targets[0].name == "kind"
        assert tree.predict(pd.DataFrame(records)[["b", "a"]]).tolist() == [7, 8]


def test_positions_count_the_unused_features():
    rows = np.random.default_rng(0).normal(size=(50, 5))
    rows[:, 0] = 1
    tree = DecisionTreeClassifier().fit(rows, rows[:, 4] > 0)
    assert tree.n_features_in_ == 5
    assert tree.model_.forest.used_features == [4]


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
@pytest.mark.parametrize(
    "labels", [[42, 3, 7], [1, -1, 1], [True, False, True], ["b", "a", "c"], [2.0, 1.0, 2.0]]
)
def test_labels_keep_their_type(labels, wrap):
    tree = DecisionTreeClassifier().fit(ROWS, wrap(labels))
    assert repr(tree.predict(ROWS).tolist()) == repr(labels)
    assert tree.classes_.tolist() == sorted(set(labels))
    assert tree.classes_[tree.predict_proba(ROWS).argmax(axis=1)].tolist() == labels


def test_fractions_are_classes_when_declared_so():
    tree = DecisionTreeClassifier().fit(ROWS, pd.Categorical([0.5, 1.5, 0.5], [2.5, 1.5, 0.5]))
    assert tree.classes_.tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"wait": pd.to_timedelta([1, 2], "D")}), "'wait' holds Timedelta"),
        (pd.DataFrame({"x": [1, "two", 3]}), "'x' holds int and str"),
        (pd.DataFrame({"x": [True, 2, 3]}), "'x' holds bool and int"),
        (pd.DataFrame({"x": [1j, 2, 3]}), "'x' holds complex"),
        (pd.DataFrame({"x": [[1], [2], [3]]}), "'x' holds list"),
        (pd.DataFrame({"x": pd.cut([1, 2, 3], 2)}), "'x' holds Interval"),
        (pd.DataFrame({"x": pd.Categorical([1, 2, math.inf])}), "'x' include an infinity"),
        (pd.DataFrame([[1, 2]] * 3, columns=["a", "a"]), "More than one column is named 'a'"),
        (pd.DataFrame([[1, 2]] * 3, columns=[1, "1"]), "More than one column is named '1'"),
        (pd.DataFrame({"x": []}), "no rows"),
        ([[10**400], [1], [2]], "'x0' holds a number too large"),
        ([], "no rows"),
        (np.empty((3, 0)), "no feature columns"),
        ([1, 2, 3], r"shape \(3,\)"),
        ([[1], [2, 3], [4]], "rows of equal length"),
        (None, "must be a frame"),
    ],
)
def test_bad_tables_are_refused(data, message):
    with pytest.raises(TreecompileError, match=message):
        DecisionTreeClassifier().fit(data, [0, 1, 0])


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "3 rows but 2 labels"),
        (pd.Series([0, None, 1], name="sold"), "'sold' is missing in 1 of 3 rows"),
        ([0, math.inf, 1], "infinite in 1 of 3 rows"),
        ([0, 10**400, 1], "too large"),
        ([0, "one", 1], "holds int and str"),
        (np.zeros((3, 2, 2)), "one column"),
        (None, "y is None"),
        (pd.date_range("2020", periods=3), "holds dates"),
    ],
)
def test_bad_labels_are_refused(kind, labels, message):
    with pytest.raises(TreecompileError, match=message):
        kind().fit(ROWS, labels)


@pytest.mark.parametrize(
    ("kind", "labels", "message"),
    [
        (DecisionTreeClassifier, [1, 2.5, 3], "continuous numbers such as 2.5"),
        (DecisionTreeRegressor, ["a", "b", "c"], "text such as 'a'"),
        (DecisionTreeRegressor, [0, 1, 1e200], "Scale it down"),
    ],
)
def test_labels_that_do_not_suit_the_task_are_refused(kind, labels, message):
    with pytest.raises(TreecompileError, match=message):
        kind().fit(ROWS, labels)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("criterion", ["squared_error", None]),
        ("max_depth", [0, 2.5, True, "3"]),
        ("min_samples_split", [1, 0.0, 1.5, None]),
        ("min_samples_leaf", [0, 1.0, math.nan]),
        ("max_features", [0, 1.5, "auto", [1]]),
        ("max_leaf_nodes", [1, 2.0]),
        ("min_impurity_decrease", [-1, math.nan, "0"]),
        ("min_weight_fraction_leaf", [0.6]),
        ("ccp_alpha", [-0.1, math.inf]),
        ("max_samples", [0, 1.5]),
        ("class_weight", ["even", {0: -1}, 3]),
        ("oob_score", ["yes"]),
        ("n_jobs", [0, 1.5]),
        ("n_estimators", [0, 10.0]),
        ("bootstrap", ["yes", 1]),
        ("random_state", [-1, 0.5, 2**64]),
    ],
)
def test_bad_hyperparameters_are_refused_by_name(name, values):
    for value in values:
        with pytest.raises(TreecompileError, match=f"^{name} must be"):
            RandomForestClassifier(**{name: value}).fit(ROWS, [0, 1, 0])
