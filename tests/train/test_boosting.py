import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble

import treecompile as tc
from treecompile.ir.storage import to_json
from treecompile.train.boosting import best_first, bins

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


def mixed_frame(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(600) < 0.2, np.nan, rng.normal(size=600)),
            "few": np.where(rng.random(600) < 0.1, np.nan, rng.integers(4, size=600)),
            "flag": rng.random(600) < 0.5,
            "kind": rng.choice(["a", "b", "c", "d", "e", None], 600),
            "size": pd.Categorical(rng.choice(["s", "m", "l", None], 600), [*"sml"], ordered=True),
        }
    )
    numbers = frame["x"].fillna(2) + frame["few"].fillna(-1) * frame["kind"].isin(["a", "d"])
    return frame, numbers + frame["size"].cat.codes * frame["flag"] + rng.normal(size=600)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    "params",
    [
        {"max_leaf_nodes": 9},
        {"max_depth": 3, "subsample": 0.7},
        {"max_leaf_nodes": 5, "max_bins": 6},
    ],
    ids=str,
)
def test_growing_best_first_or_by_levels_gives_one_model(monkeypatch, params, n_classes, seed):
    frame, labels = mixed_frame(seed)
    kind = tc.GradientBoostingClassifier if n_classes else tc.GradientBoostingRegressor
    labels = pd.qcut(labels, n_classes, labels=False) if n_classes else labels
    weights = np.random.default_rng(seed).random(600) if seed or n_classes else None
    unseen = mixed_frame(9)[0].replace({"kind": {"e": "new"}})

    def raw_scores():
        boosted = kind(n_estimators=3, l2_regularization=1e-9, random_state=0, **params)
        return boosted.fit(frame, labels, weights).model_.predict_raw(unseen)

    expected = raw_scores()
    monkeypatch.setattr(bins, "_ROWS_PER_SLOT", 1)  # bundles most columns
    monkeypatch.setattr(bins, "_CELLS_AT_ONCE", 100)
    monkeypatch.setattr(best_first, "_BINS_AT_ONCE", 1)
    np.testing.assert_array_equal(raw_scores(), expected)
    monkeypatch.setattr(best_first, "_MOST_LEAVES", 0)
    np.testing.assert_allclose(raw_scores(), expected, atol=1e-9)


def test_a_column_of_many_meaningless_categories_is_seldom_chosen():
    codes = RNG.integers(300, size=2000).astype(str)
    frame = pd.DataFrame(ROWS).assign(code=codes)
    boosted = tc.GradientBoostingRegressor(n_estimators=5, max_leaf_nodes=8).fit(frame, NUMBERS)
    assert boosted.feature_importances_[-1] < 0.02


def test_a_split_that_gains_nothing_is_made_only_if_labels_differ():
    rows = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (25, 1))
    boosted = tc.GradientBoostingRegressor(n_estimators=1, learning_rate=1)
    assert boosted.fit(rows, rows[:, 0] ^ rows[:, 1]).predict(rows[:4]).tolist() == [0, 1, 1, 0]
    assert boosted.fit(rows, rows[:, 0]).model_.n_nodes == 3


def test_each_node_draws_its_own_features():
    boosted = tc.GradientBoostingRegressor(n_estimators=40, max_features=1, random_state=0)
    forest = boosted.fit(np.c_[ROWS, np.ones(2000)], NUMBERS).model_.forest
    assert set(forest.feature[: forest.n_trees]) == {0, 1, 2, 3}
    assert len(set(forest.feature[forest.splits[forest.tree[forest.splits] == 0]])) == 4


def test_rare_classes_do_not_make_boosting_diverge(shared_data):
    table = pd.read_csv(shared_data / "tables/covtype_sample.csv.gz").sample(frac=1, random_state=0)
    X, y = table.drop(columns="Cover_Type"), table["Cover_Type"]
    fitted = tc.GradientBoostingClassifier(random_state=0).fit(X[:8000], y[:8000])
    assert np.abs(tc.load(fitted).predict_raw(X)).max() < 50
    assert fitted.score(X[8000:], y[8000:]) > 0.8
