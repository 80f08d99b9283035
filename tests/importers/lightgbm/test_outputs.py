import numpy as np
import pytest

import treecompile as tc
from tests.importers.lightgbm.oracle import (
    AMOUNT,
    GRADE,
    QUIET,
    ROWS,
    assert_same_leaves,
    classifier,
    lightgbm,
    probe_rows,
    regressor,
    saved,
    stump,
)
from tests.support.running import assert_verifies

IS_HIGH = GRADE > 0
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
PLAIN_OBJECTIVES = ["l2", "l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"]


def case(make, labels, **options):
    name = " ".join([make.__name__, *(f"{key}={value}" for key, value in options.items())])
    return pytest.param(make, labels, options, id=name)


@pytest.mark.parametrize(
    ("make", "labels", "options"),
    [
        *(case(regressor, AMOUNT, objective=objective) for objective in PLAIN_OBJECTIVES),
        *(case(regressor, AMOUNT - 2, objective=o, reg_sqrt=True) for o in PLAIN_OBJECTIVES[:6]),
        case(regressor, GRADE / 2, objective="cross_entropy"),
        case(regressor, GRADE / 2, objective="cross_entropy_lambda"),
        case(regressor, GRADE / 2, objective="cross_entropy_lambda", linear_tree=True),
        case(regressor, IS_HIGH, objective="binary"),
        case(regressor, AMOUNT, boosting_type="dart", drop_rate=0.5, skip_drop=0),
        case(regressor, AMOUNT, **FOREST),
        case(regressor, AMOUNT, linear_tree=True),
        case(regressor, AMOUNT, monotone_constraints=[1, -1, 0]),
        case(regressor, np.full(len(ROWS), 5.0)),
        case(classifier, IS_HIGH),
        case(classifier, np.where(IS_HIGH, 1, -1), sigmoid=2.5),
        case(classifier, IS_HIGH, objective="cross_entropy"),
        case(classifier, IS_HIGH, **FOREST),
        case(classifier, np.array(["low", "middle", "high"])[GRADE]),
        case(classifier, np.array([3, 7, 42])[GRADE], objective="multiclassova", sigmoid=0.7),
        case(classifier, GRADE, **FOREST),
        case(classifier, GRADE, linear_tree=True),
    ],
)
def test_objects_and_files_answer_as_lightgbm_does(make, labels, options, tmp_path):
    estimator = make(**options).fit(ROWS, labels, categorical_feature=[2])
    live, from_file = tc.load(estimator), saved(estimator.booster_, tmp_path)
    assert live.provenance.startswith(f"The model equals LightGBM {lightgbm.__version__}")
    for model in live, from_file:
        assert_same_leaves(model, estimator.booster_)
    rows = ROWS if "linear_tree" in options else probe_rows(live)
    if make is classifier:
        assert live.predict(rows).tolist() == estimator.predict(rows).tolist()
        assert list(map(type, live.classes)) == list(map(type, estimator.classes_.tolist()))
        np.testing.assert_allclose(live.predict_proba(rows), estimator.predict_proba(rows), 1e-12)
    else:
        np.testing.assert_allclose(live.predict(rows), estimator.predict(rows), 1e-12)


@pytest.mark.parametrize("objective", ["lambdarank", "rank_xendcg"])
def test_rankers(objective):
    ranker = lightgbm.LGBMRanker(objective=objective, n_estimators=3, **QUIET)
    ranker.fit(ROWS, GRADE, group=np.full(4, 100, np.int32))
    np.testing.assert_array_equal(tc.load(ranker).predict(ROWS), ranker.predict(ROWS))


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_a_custom_objective_gives_raw_scores_as_in_lightgbm():
    estimator = classifier(objective=lambda y, z: (z - y, np.ones(len(y)))).fit(ROWS, IS_HIGH)
    np.testing.assert_array_equal(tc.load(estimator).predict(ROWS), estimator.predict(ROWS))


def test_one_against_all_with_linear_leaves_that_saturate():
    estimator = classifier(objective="multiclassova", linear_tree=True).fit(ROWS, GRADE)
    np.testing.assert_array_equal(tc.load(estimator).predict(ROWS), estimator.predict(ROWS))


def test_one_class_is_a_constant():
    estimator = classifier().fit(ROWS, np.full(len(ROWS), "only"))
    assert set(tc.load(estimator).predict(ROWS)) == set(estimator.predict(ROWS)) == {"only"}


def test_a_class_absent_from_training_keeps_its_trees(tmp_path):
    options = {"objective": "multiclass", "num_class": 3, **QUIET}
    booster = lightgbm.train(options, lightgbm.Dataset(ROWS, IS_HIGH * 2), 2)
    for model in tc.load(booster, classes="abc"), saved(booster, tmp_path, classes="abc"):
        np.testing.assert_allclose(model.predict_proba(ROWS), booster.predict(ROWS), 1e-12)
        assert set(model.predict(ROWS)) == {"a", "c"}


@pytest.mark.parametrize("slope", [1, 2.5])
def test_labels_change_at_the_same_score(slope):
    estimator = classifier(n_estimators=1, num_leaves=2, sigmoid=slope).fit(ROWS, IS_HIGH)
    cut = tc.load(estimator).output.targets[0].decision.cut
    booster, labels = estimator.booster_, []
    for score in 0.0, cut, np.nextafter(cut, 1):
        booster.set_leaf_output(0, 0, score).set_leaf_output(0, 1, score)
        assert tc.load(estimator).predict(ROWS[:1]) == estimator.predict(ROWS[:1])
        labels += estimator.predict(ROWS[:1]).tolist()
    assert labels == [False, False, True]


def test_early_stopping_ends_at_the_best_round(tmp_path):
    booster = lightgbm.train(
        {"learning_rate": 0.9, "early_stopping_round": 3, **QUIET},
        lightgbm.Dataset(ROWS[:300], AMOUNT[:300]),
        valid_sets=[lightgbm.Dataset(ROWS[300:], AMOUNT[300:])],
        keep_training_booster=True,
    )
    for model in tc.load(booster), saved(booster, tmp_path):
        assert model.forest.n_trees == booster.best_iteration < booster.num_trees()
        assert_same_leaves(model, booster)


def test_linear_leaves_refuse_values_that_could_overflow():
    model = tc.load(regressor(linear_tree=True).fit(ROWS, AMOUNT))
    with pytest.raises(tc.TreecompileError, match="inf for 'x0'"):
        model.predict([[np.inf, 0, 0]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (regressor, "not fitted"),
        (lambda: lightgbm.Dataset(ROWS), "not a model"),
        (lambda: stump([1, 2], [0, 1], pred_early_stop=True), "pred_early_stop"),
        (lambda: classifier(objective="poisson").fit(ROWS, IS_HIGH), "gives no classes"),
        (lambda: classifier(objective="multiclass", num_class=3).fit(ROWS, IS_HIGH), "booster_"),
    ],
)
def test_objects_that_cannot_be_reproduced_are_refused(make, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(make())


@pytest.mark.parametrize("back_end", ["python", "sqlite", "duckdb-query", "c-tables"])
@pytest.mark.parametrize(
    ("make", "labels", "options"),
    [
        case(classifier, IS_HIGH, zero_as_missing=True, sigmoid=2.5),
        case(classifier, GRADE, **FOREST),
        case(regressor, AMOUNT, linear_tree=True),
    ],
)
def test_back_ends_agree(make, labels, options, back_end):
    estimator = make(**options).fit(ROWS, labels, categorical_feature=[2])
    assert_verifies(tc.load(estimator), back_end, ROWS)
