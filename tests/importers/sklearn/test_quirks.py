"""The corners in which other compilers have gone wrong."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treecompile as tc
from tests.importers.sklearn.comparing import (
    AMOUNT,
    GAPS,
    NUMBERS,
    THREE,
    assert_equal_answers,
    column,
    probe_rows,
    since,
)
from tests.support.running import assert_verifies


def histogram_stump():
    return HistGradientBoostingRegressor(max_iter=1, learning_rate=1, min_samples_leaf=1)


def test_trees_round_their_input_to_float32():
    model = tc.load(DecisionTreeRegressor().fit(column(0, 1), [0, 10]))
    assert model.predict(column(0.5, 0.50000001, 0.5000001)).tolist() == [0, 0, 10]


def test_histogram_boosting_compares_doubles():
    rows = column(1700000000, 1700000001)
    booster = histogram_stump().fit(rows, [0, 10])
    assert booster.predict(rows) == pytest.approx([0, 10])
    assert_equal_answers(booster, rows)


@pytest.mark.parametrize(
    "values",
    [
        (-3, -1),
        (-2e-6, 0),
        (-1e-6, 1.000002e-6),
        (16, np.nextafter(np.float32(16), np.float32(17))),
    ],
)
def test_awkward_thresholds(values):
    tree = DecisionTreeRegressor().fit(column(*values), [0, 1])
    model = tc.load(tree)
    assert model.predict(column(*values)).tolist() == [0, 1]
    assert_equal_answers(tree, probe_rows(model), model)


@pytest.mark.parametrize(("n_low", "n_high"), [(3, 1), (1, 3), (2, 2)])
def test_a_gap_first_seen_when_scoring(n_low, n_high):
    values = [0] * n_low + [1] * n_high
    for estimator in DecisionTreeRegressor(), histogram_stump():
        assert_equal_answers(estimator.fit(column(*values), values), column(np.nan))


@pytest.mark.parametrize("estimator", [DecisionTreeRegressor(), histogram_stump()])
def test_a_split_of_present_from_missing(estimator):
    model = tc.load(estimator.fit(column(0, 1, np.nan, np.nan), [0, 0, 10, 10]))
    rows = column(-1e38, 1e38, np.nan)
    assert estimator.predict(rows) == pytest.approx([0, 0, 10])
    assert_equal_answers(estimator, rows, model)
    assert_verifies(model, "sqlite")


@pytest.mark.parametrize("value", [np.nan, np.inf, -3.5e38])
def test_what_the_library_refuses_gets_no_answer(value):
    booster = GradientBoostingRegressor(n_estimators=2).fit(column(0, 1), [0, 10])
    for model in booster, tc.load(booster):
        with pytest.raises(ValueError, match="NaN|infinity|refuses"):
            model.predict(column(value))


def test_bagging_checks_only_the_columns_that_it_drew():
    bagging = BaggingRegressor(n_estimators=1, max_features=1).fit(NUMBERS.to_numpy(), AMOUNT)
    row = np.full((1, 5), np.inf)
    row[0, bagging.estimators_features_[0]] = 1
    assert_equal_answers(bagging, row)


def test_a_bagged_tree_that_saw_only_some_classes():
    class Unweighted(DecisionTreeClassifier):
        def fit(self, X, y):  # without sample_weight, bagging passes only the rows that it drew
            return super().fit(X, y)

    bagging = BaggingClassifier(Unweighted(), max_samples=3, random_state=0).fit(NUMBERS, THREE)
    assert min(len(tree.classes_) for tree in bagging.estimators_) < 3
    assert_equal_answers(bagging, NUMBERS)


@pytest.mark.parametrize("labels", [(42, 3), (-1, 1), (True, False), ("b", "a"), (2.0, 1.0)])
def test_labels_keep_their_type(labels):
    model = tc.load(DecisionTreeClassifier().fit(column(0, 1), labels))
    assert repr(model.predict(column(0, 1)).tolist()) == repr(list(labels))


def test_tied_forests_give_the_first_class():
    random = np.random.default_rng(0)
    forest = RandomForestClassifier(10, random_state=0)
    forest.fit(random.random((100, 3)), random.integers(2, size=100))
    rows = random.random((50, 3))
    assert (forest.predict_proba(rows) == 0.5).any()
    assert_equal_answers(forest, rows)


@pytest.mark.parametrize("kind", [GradientBoostingClassifier, HistGradientBoostingClassifier])
def test_a_score_of_exactly_zero(kind):
    rows = column(1, 1, 1, 1)
    booster = kind().fit(rows, [0, 1, 0, 1])
    assert not booster.decision_function(rows).any()
    assert_equal_answers(booster, rows)
    for back_end in "python", "sqlite-query", "duckdb", "c-nested":
        assert_verifies(booster, back_end)


@pytest.mark.parametrize("n_rows", [1, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        RandomForestRegressor(2),
        AdaBoostClassifier(),
        HistGradientBoostingClassifier(max_iter=2),
        HistGradientBoostingRegressor(max_iter=2),
    ],
)
def test_a_constant_target(estimator, n_rows):
    model = tc.load(estimator.fit(column(*range(n_rows)), [5] * n_rows))
    assert model.predict(column(-1, 9)).tolist() == [5, 5]


@pytest.mark.parametrize("max_samples", [1, 2])
def test_an_isolation_forest_of_tiny_trees(max_samples):
    forest = IsolationForest(n_estimators=3, max_samples=max_samples).fit(NUMBERS)
    assert_equal_answers(forest, NUMBERS)


def test_a_tree_299_levels_deep():
    rows = column(*range(300))
    tree = DecisionTreeClassifier().fit(rows, np.arange(300) % 2)
    assert tc.load(tree).forest.depth == 299
    assert_equal_answers(tree, rows)


def test_impurities_that_overflow_are_left_out():
    tree = DecisionTreeRegressor().fit(column(0, 1), [0, 1e200])
    assert not np.isfinite(tree.tree_.impurity).all()
    assert_equal_answers(tree, column(0, 1))


def test_a_forest_that_adds_in_parallel():
    forest = RandomForestClassifier(8, min_samples_leaf=3, n_jobs=2).fit(NUMBERS, THREE)
    model = tc.load(forest)
    assert_equal_answers(forest.set_params(n_jobs=1), NUMBERS, model)


def test_sparse_input_takes_no_gaps():
    tree = DecisionTreeRegressor().fit(csr_matrix(NUMBERS), AMOUNT)
    for model, rows in (tree, csr_matrix(GAPS)), (tc.load(tree, sparse=True), GAPS):
        with pytest.raises(ValueError, match="NaN|missing"):
            model.predict(rows)


@since("1.6")
def test_an_isolation_forest_routes_sparse_gaps_its_own_way():
    forest = IsolationForest(n_estimators=5, random_state=0).fit(NUMBERS.to_numpy())
    scores = tc.load(forest, sparse=True).predict_proba(GAPS)[:, 0]
    np.testing.assert_allclose(scores, -forest.score_samples(csr_matrix(GAPS)), rtol=1e-13)
