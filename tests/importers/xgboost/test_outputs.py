import numpy as np
import pytest

import treecompile as tc
from tests.importers.xgboost.oracle import (
    AMOUNT,
    CODED,
    GRADE,
    ROWS,
    VERSION,
    assert_same_leaves,
    classifier,
    probe_rows,
    regressor,
    saved,
    since,
    stump,
    xgboost,
)
from tests.support.running import assert_verifies

IS_HIGH = (GRADE > 0).astype(int)
TWO_AMOUNTS = np.column_stack([AMOUNT, 100 - AMOUNT])
VECTORS = {"multi_strategy": "multi_output_tree"}


def case(make, labels, needs=(1, 7), **options):
    name = " ".join([make.__name__, *map(str, options.values()), f"{np.ndim(labels)}d"])
    return pytest.param(make, labels, options, marks=since(*needs), id=name)


@pytest.mark.parametrize(
    ("make", "labels", "options"),
    [
        case(regressor, AMOUNT, objective="reg:squarederror"),
        case(regressor, AMOUNT, objective="reg:squaredlogerror"),
        case(regressor, AMOUNT, objective="reg:pseudohubererror"),
        case(regressor, AMOUNT, objective="reg:absoluteerror"),
        case(regressor, AMOUNT, (2, 0), objective="reg:quantileerror", quantile_alpha=0.2),
        case(regressor, AMOUNT, (3, 3), objective="reg:expectileerror", expectile_alpha=0.2),
        case(regressor, AMOUNT, objective="count:poisson"),
        case(regressor, AMOUNT, objective="reg:gamma"),
        case(regressor, AMOUNT, objective="reg:tweedie"),
        case(regressor, AMOUNT, objective="survival:cox"),
        case(regressor, IS_HIGH, objective="reg:logistic"),
        case(regressor, IS_HIGH, objective="binary:logistic"),
        case(regressor, AMOUNT, num_parallel_tree=3, subsample=0.5),
        case(regressor, TWO_AMOUNTS),
        case(regressor, TWO_AMOUNTS, (2, 0), **VECTORS),
        case(regressor, np.full(len(ROWS), 5.0), base_score=5),
        case(classifier, IS_HIGH),
        case(classifier, IS_HIGH, gamma=1e9),
        case(classifier, IS_HIGH, base_score=1e-8),
        case(classifier, IS_HIGH, objective="reg:logistic"),
        case(classifier, IS_HIGH, objective="binary:logitraw"),
        case(classifier, IS_HIGH, objective="binary:hinge"),
        case(classifier, np.column_stack([IS_HIGH, GRADE == 1])),
        case(classifier, GRADE, objective="multi:softprob"),
        case(classifier, GRADE, objective="multi:softmax"),
        case(classifier, GRADE, gamma=1e8),
        case(classifier, GRADE, num_parallel_tree=2, subsample=0.5),
        case(classifier, GRADE, (2, 0), **VECTORS),
    ],
)
def test_objects_and_files_answer_as_the_wrapper_does(make, labels, options, tmp_path):
    estimator = make(**options).fit(ROWS, labels)
    live = tc.load(estimator)
    assert live.provenance.startswith(f"The model equals XGBoost {xgboost.__version__}")
    rows = probe_rows(live)
    for model in live, saved(estimator, tmp_path), saved(estimator, tmp_path, "model.ubj"):
        assert_same_leaves(model, estimator.get_booster(), rows)
        np.testing.assert_allclose(model.predict(rows), estimator.predict(rows), 1e-5, 1e-6)
        if make is classifier and labels.ndim == 1:
            expected = estimator.predict_proba(rows)
            np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-6)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:map", "rank:pairwise", "survival:aft"])
def test_boosters_for_ranking_and_survival(objective):
    bounds = {"label_lower_bound": AMOUNT, "label_upper_bound": AMOUNT + 1}
    data = xgboost.DMatrix(ROWS, IS_HIGH, group=[100] * 3, **bounds)
    booster = xgboost.train({"objective": objective, "nthread": 1}, data, 3)
    model = tc.load(booster)
    assert_same_leaves(model, booster)
    np.testing.assert_allclose(model.predict(ROWS), booster.predict(data), 1e-5, 1e-6)


def test_the_wrappers_for_forests_and_ranking():
    forest = xgboost.XGBRFClassifier(n_estimators=3, n_jobs=1).fit(ROWS, GRADE)
    ranker = xgboost.XGBRanker(n_estimators=3, n_jobs=1).fit(ROWS, GRADE, group=[100] * 3)
    for estimator in forest, ranker:
        assert_same_leaves(tc.load(estimator), estimator.get_booster())


def test_one_class_is_a_constant():
    estimator = classifier(base_score=0.5).fit(ROWS, np.zeros(len(ROWS), int))
    assert set(tc.load(estimator).predict(ROWS)) == set(estimator.predict(ROWS)) == {0}


def test_a_booster_is_a_classifier_by_its_objective():
    booster = classifier(objective="multi:softmax").fit(ROWS, GRADE).get_booster()
    names = np.array(["low", "middle", "high"])
    expected = names[booster.inplace_predict(ROWS).astype(int)]
    assert tc.load(booster, classes=list(names)).predict(ROWS).tolist() == expected.tolist()
    with pytest.raises(tc.TreecompileError, match="has 3 classes"):
        tc.load(booster, classes=["low", "high"])


def test_softmax_over_two_classes():
    estimator = classifier(objective="multi:softprob", num_class=2).fit(ROWS, IS_HIGH)
    expected = estimator.predict_proba(ROWS).argmax(axis=1)
    np.testing.assert_array_equal(tc.load(estimator).predict(ROWS), expected)


@pytest.mark.parametrize(
    ("objective", "near"),
    [("binary:logistic", 1.5 * 2**-24), ("binary:logitraw", 0.5), ("binary:hinge", 0)],
)
def test_labels_change_at_the_same_margin(objective, near):
    estimator = classifier(objective=objective, gamma=1e9, learning_rate=0).fit(ROWS, IS_HIGH)
    margins = np.float32([0, near, *np.nextafter(np.float32(near), np.float32([-1, 1]))])
    expected = estimator.predict(ROWS[:4], base_margin=margins)
    assert expected.tolist() == [0, 0, 0, 1]
    ours = tc.load(estimator).output.class_indices(margins[:, None].astype(float))
    np.testing.assert_array_equal(ours[:, 0], expected)


@pytest.mark.filterwarnings("ignore:.*dart")
def test_dart_weighs_its_trees(tmp_path):
    estimator = regressor(booster="dart", rate_drop=0.5, n_estimators=6).fit(ROWS, AMOUNT)
    for model in tc.load(estimator), saved(estimator, tmp_path):
        rows = probe_rows(model)
        np.testing.assert_allclose(model.predict(rows), estimator.predict(rows), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "labels", "options"),
    [
        case(regressor, AMOUNT, learning_rate=0.9),
        case(regressor, np.random.default_rng(3).normal(size=len(ROWS)), base_score=0),
        case(classifier, GRADE, learning_rate=0.9, num_parallel_tree=2),
    ],
)
def test_early_stopping_follows_the_object_given_or_saved(make, labels, options, tmp_path):
    estimator = make(n_estimators=60, early_stopping_rounds=3, **options)
    estimator.fit(ROWS[:200], labels[:200], eval_set=[(ROWS[200:], labels[200:])], verbose=False)
    booster, n_best = estimator.get_booster(), estimator.best_iteration + 1
    assert n_best < booster.num_boosted_rounds()
    assert_same_leaves(tc.load(estimator), booster, n_rounds=n_best)
    assert_same_leaves(tc.load(booster), booster)
    assert_same_leaves(saved(booster, tmp_path), booster)
    from_wrapper = saved(estimator, tmp_path)
    assert_same_leaves(from_wrapper, booster, n_rounds=n_best)
    assert "like the wrapper that saved it" in " ".join(from_wrapper.assumptions)
    assert_same_leaves(tc.load(xgboost.Booster(model_file=tmp_path / "model.json")), booster)


@since(2, 0)
def test_several_quantiles_are_refused_once_xgboost_sorts_them():
    alphas = np.array([0.49, 0.5, 0.51])
    estimator = regressor(objective="reg:quantileerror", quantile_alpha=alphas).fit(ROWS, AMOUNT)
    if VERSION < (3, 4):
        np.testing.assert_allclose(tc.load(estimator).predict(ROWS), estimator.predict(ROWS), 1e-5)
    else:
        with pytest.raises(tc.TreecompileError, match="one model for each alpha"):
            tc.load(estimator)


def test_rounding_covers_long_sums_but_not_a_wrong_answer():
    estimator = regressor(n_estimators=300).fit(ROWS, AMOUNT * 1000)
    tc.load(estimator)
    honest = estimator.predict
    estimator.predict = lambda *arguments, **options: honest(*arguments, **options) + 2
    with pytest.raises(tc.TreecompileError, match="cannot be reproduced exactly"):
        tc.load(estimator)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (regressor, "not fitted"),
        (lambda: xgboost.DMatrix(ROWS), "not a model"),
        (xgboost.Booster, "untrained"),
        (lambda: stump([1], [5], n_estimators=0), "no trees"),
        (lambda: xgboost.XGBRegressor(booster="gblinear").fit(ROWS, AMOUNT), "'gblinear'"),
    ],
)
def test_objects_without_trees_are_refused(make, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(make())


@pytest.mark.parametrize("back_end", ["python", "sqlite", "duckdb-query", "c-tables"])
@pytest.mark.parametrize(
    ("make", "labels", "options"),
    [
        case(classifier, IS_HIGH, missing=0, **CODED),
        case(classifier, GRADE, num_parallel_tree=2),
        case(regressor, TWO_AMOUNTS, (2, 0), **VECTORS),
    ],
)
def test_back_ends_agree(make, labels, options, back_end):
    assert_verifies(tc.load(make(**options).fit(ROWS, labels)), back_end, ROWS)
