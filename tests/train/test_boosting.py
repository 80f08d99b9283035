import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble

import treecompile as tc
from treecompile.ir.storage import to_json

RNG = np.random.default_rng(0)
ROWS = RNG.integers(40, size=(2000, 4)) / 10 - 2
NUMBERS = ROWS[:, 0] * ROWS[:, 1] + ROWS[:, 2] + RNG.normal(size=2000)
WEIGHTS = RNG.random(2000) + 0.5


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_squared_error_is_exact_boosting(weights):
    params = {"n_estimators": 15, "max_depth": 3, "min_samples_leaf": 10, "learning_rate": 0.3}
    ours, theirs = (
        home.GradientBoostingRegressor(**params).fit(ROWS, NUMBERS, weights)
        for home in (tc, ensemble)
    )
    np.testing.assert_allclose(ours.predict(ROWS), theirs.predict(ROWS), atol=1e-6)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classifiers_are_histogram_boosting(n_classes):
    labels = pd.qcut(NUMBERS, n_classes, labels=False)
    params = {"max_leaf_nodes": 7, "l2_regularization": 2.0, "learning_rate": 0.3}
    ours = tc.GradientBoostingClassifier(n_estimators=6, **params).fit(ROWS, labels)
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=6, **params).fit(ROWS, labels)
    np.testing.assert_allclose(ours.predict_proba(ROWS), theirs.predict_proba(ROWS), atol=1e-3)
    assert ours.model_.forest.n_trees == 6 * theirs.n_trees_per_iteration_
    assert ours.decision_function(ROWS).shape == theirs.decision_function(ROWS).shape


def test_bins_are_equally_full_and_cut_between_values():
    values = np.arange(1000.0)[:, None] ** 2
    boosted = tc.GradientBoostingRegressor(n_estimators=3, max_bins=4).fit(values, values[:, 0])
    cuts = [(n**2 + (n + 1) ** 2) / 2 for n in (249, 499, 749)]
    assert np.unique(boosted.model_.forest.cuts.items).tolist() == cuts


def test_early_stopping_keeps_the_best_round():
    params = {"learning_rate": 0.5, "n_iter_no_change": 4, "random_state": 0}
    boosted = tc.GradientBoostingRegressor(early_stopping=True, **params).fit(ROWS, NUMBERS)
    assert boosted.n_estimators_ == boosted.validation_loss_.argmin() < 50
    assert len(boosted.validation_loss_) == boosted.n_estimators_ + 5
    assert boosted.model_.forest.weight[0] == 1800


def test_a_subsample_follows_the_seed():
    first, again, other = (
        tc.GradientBoostingRegressor(n_estimators=3, subsample=0.25, random_state=seed)
        .fit(ROWS, NUMBERS)
        .model_
        for seed in (1, 1, 2)
    )
    assert first.forest.weight[:3].tolist() == [500] * 3
    assert to_json(first) == to_json(again) != to_json(other)


@pytest.mark.parametrize("classes", [["only"], ["no", "yes"], ["a", "b", "c"]])
def test_text_and_gaps_are_learned_and_emitted(classes):
    frame = pd.DataFrame({"kind": ["p", None, "q"] * 30, "x": [1.0, 2.0, None, 4.0, 5.0] * 18})
    labels = [classes[row % 3 % len(classes)] for row in range(90)]
    boosted = tc.GradientBoostingClassifier(n_estimators=4, learning_rate=1).fit(frame, labels)
    assert boosted.score(frame, labels) == 1
    generated = {}
    exec(tc.emit(boosted, "python")["predict.py"], generated)
    shares = generated["predict_proba"]({"kind": "p", "x": 1.0})
    assert shares == pytest.approx(boosted.predict_proba(frame)[0])


@pytest.mark.parametrize(
    "params",
    [
        {"loss": "huber"},
        {"learning_rate": 0},
        {"subsample": 1.5},
        {"max_bins": 1},
        {"l2_regularization": -1},
        {"early_stopping": "yes"},
        {"validation_fraction": 1.0, "early_stopping": True},
    ],
    ids=str,
)
def test_bad_settings_are_named(params):
    with pytest.raises(tc.TreecompileError, match=f"^{next(iter(params))} must be"):
        tc.GradientBoostingRegressor(**params).fit(ROWS, NUMBERS)


def test_several_targets_are_refused():
    with pytest.raises(tc.TreecompileError, match="one target"):
        tc.GradientBoostingRegressor().fit(ROWS, ROWS)
