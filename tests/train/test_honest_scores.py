"""Labels that are noise must score as noise, however the table is arranged."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import treecompile as tc
from treecompile.train import best_within, held_out_score
from treecompile.train.data.folds import inseparable
from treecompile.train.data.labels import read_labels
from treecompile.train.data.near_copies import near_copies_of
from treecompile.train.data.table import read_table
from treecompile.train.scoring.held_out import Validation
from treecompile.train.scoring.leaks import likely_leaks

TREE = tc.DecisionTreeClassifier()
COLUMNS = {
    "measured": lambda rng, n: rng.normal(size=(n, 4)).round(3),
    "one measured": lambda rng, n: rng.normal(size=(n, 1)),
    "measured and coarse": lambda rng, n: np.c_[rng.normal(size=n), rng.integers(2, size=n)],
    "survey": lambda rng, n: rng.integers(5, size=(n, 8)),
}


def repeated_noise(kind="measured", n_rows=300, copies=3):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(n_rows), copies))
    return COLUMNS[kind](rng, n_rows)[rows], rng.integers(2, size=n_rows)[rows]


@pytest.mark.parametrize(("n_rows", "copies"), [(300, 2), (200, 10), (1500, 3)])
@pytest.mark.parametrize("kind", COLUMNS)
def test_copies_stay_on_one_side(kind, n_rows, copies):
    score = held_out_score(TREE, *repeated_noise(kind, n_rows, copies))
    assert score.value < 0.6
    assert score.n_copies >= 0.98 * n_rows * (copies - 1)


JOINED = {
    "an amount": lambda rng, n: rng.uniform(size=(n, 1)),
    "a quantity": lambda rng, n: rng.integers(30, size=(n, 1)),
    "three measurements": lambda rng, n: rng.normal(size=(n, 3)),
}


@pytest.mark.parametrize("n_rows", [200, 3000])
@pytest.mark.parametrize("joined", JOINED)
@pytest.mark.parametrize("kind", ["measured", "survey"])
def test_rows_that_a_join_may_have_made_get_both_scores(kind, joined, n_rows):
    rows, labels = repeated_noise(kind, n_rows, copies=5)
    added = pd.DataFrame(JOINED[joined](np.random.default_rng(1), len(rows))).add_prefix("added")
    fit = tc.fit(pd.DataFrame(rows).add_prefix("q").join(added).assign(y=labels))
    assert fit.new_rows_score.value < 0.6
    assert fit.differing == list(added)
    assert "equal but for 'added0'" in str(fit)


def test_customers_who_come_again_keep_their_score():
    rng = np.random.default_rng(0)
    kinds, shops = rng.choice([*"abcdef"], 400), rng.integers(400, size=6000)
    frame = pd.DataFrame({"shop": shops.astype(str), "amount": rng.lognormal(size=6000)})
    fit = tc.fit(frame[:3000].assign(kind=kinds[shops[:3000]]))
    on_later_rows = np.mean(fit.model.predict(frame[3000:]) == kinds[shops[3000:]])
    assert fit.score.value == pytest.approx(on_later_rows, abs=0.03)


def near_copies(rows, labels):
    return near_copies_of(read_table(rows), read_labels(labels, len(rows), as_classes=True))


def test_rows_that_share_some_columns_but_not_their_label_are_not_copies():
    products, _ = repeated_noise(copies=10)
    discount = np.random.default_rng(1).uniform(size=len(products))
    assert near_copies(np.c_[products, discount], discount + products[:, 0] / 9 > 0.5) is None


def test_a_column_of_noise_does_not_make_copies_of_coarse_rows():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.integers(5, size=(2000, 3)), rng.normal(size=2000)]
    assert near_copies(rows, rows[:, :3].sum(axis=1) % 2) is None


def test_an_oversampled_class_is_not_found_again():
    rows, _ = repeated_noise(copies=np.where(np.arange(300) < 10, 30, 1))
    is_oversampled = pd.DataFrame(rows).duplicated(keep=False)
    assert held_out_score(TREE, rows, is_oversampled).recalls[True] < 0.3


def test_copies_stay_together_out_of_bag_and_in_early_stopping():
    rows, labels = repeated_noise()
    forest = tc.RandomForestClassifier(n_estimators=60, oob_score=True, random_state=0)
    assert forest.fit(rows, labels).oob_score_ < 0.7  # few trees vote on each row
    boosted = tc.GradientBoostingClassifier(early_stopping=True, random_state=0).fit(rows, labels)
    assert boosted.validation_loss_.min() > 0.6


@pytest.mark.parametrize("n_coarse", [0, 1, 3])
def test_rounded_measurements_are_equal_by_chance(n_coarse):
    rng = np.random.default_rng(0)
    rows = np.c_[rng.normal(size=500).round(2), rng.integers(2, size=(500, n_coarse))]
    assert held_out_score(TREE, rows, rows[:, 0] > 0).n_copies == 0


@pytest.mark.parametrize("as_dummies", [False, True])
def test_rows_that_are_equal_by_chance_are_not_copies(as_dummies):
    rng = np.random.default_rng(0)
    country = rng.integers(8, size=1000)
    frame = pd.DataFrame(
        {"country": country, "zone": country // 3, "plan": rng.integers(3, size=1000)}
    )
    labels = rng.integers(2, size=(8, 3))[country, frame["plan"]]
    frame = frame.astype(str)
    score = held_out_score(TREE, pd.get_dummies(frame) if as_dummies else frame, labels)
    assert (score.value, score.n_copies) == (1, 0)


@pytest.mark.parametrize("n_rows", [6, 15, 30])
@pytest.mark.parametrize("are_classes", [True, False])
def test_a_few_rows_that_may_be_copies_get_both_scores(n_rows, are_classes):
    rows, labels = repeated_noise("survey", n_rows, copies=20)
    table = pd.DataFrame(rows).add_prefix("q").assign(y=labels)
    fit = tc.fit(table, task="classification" if are_classes else "regression")
    assert f"among only {n_rows} different rows" in fit.model.score["method"]
    assert fit.new_rows_score.fit < 0.75
    assert f"{fit.new_rows_score.figure}, which is the score on rows that are new" in str(fit)


def test_a_rule_that_holds_on_new_rows_too_gets_one_score():
    rows, _ = repeated_noise("survey", 30, copies=20)
    assert (
        tc.fit(pd.DataFrame(rows).add_prefix("q").assign(y=rows[:, 0] > 1)).new_rows_score is None
    )


def test_groups_and_copies_link_rows_in_chains():
    units = inseparable(np.array([5, 5, 6, 6, 7, 8]), np.array([0, 1, 1, 2, 2, 3]))
    assert units.tolist() == [0, 0, 0, 0, 0, 1]


def test_a_group_stays_on_one_side():
    rows, labels = repeated_noise(copies=4)
    patient = pd.Series(rows.sum(axis=1), name="patient")
    visits = rows + np.random.default_rng(1).normal(0, 0.001, rows.shape)
    assert held_out_score(TREE, visits, labels).value > 0.9
    score = held_out_score(TREE, visits, labels, group=patient)
    assert score.value < 0.6
    assert "with each 'patient' on one side" in str(score)
    with pytest.raises(tc.TreecompileError, match="one group.*Leave out group="):
        held_out_score(TREE, visits, labels, group=np.ones(len(labels)))


def test_time_scores_the_latest_rows():
    rng = np.random.default_rng(0)
    days = rng.permutation(500)
    frame, walk = pd.DataFrame({"day": days}), rng.normal(size=500).cumsum()
    score = held_out_score(tc.DecisionTreeRegressor(), frame, walk[days], time="day")
    assert score.value == pytest.approx(np.sqrt(np.mean((walk[400:] - walk[399]) ** 2)))
    assert "on the 100 latest rows by 'day'" in str(score)
    with pytest.raises(tc.TreecompileError, match="time= needs dates or numbers"):
        held_out_score(TREE, frame, days % 2, time=days.astype(str))


def test_time_and_group_hold_together():
    table = read_table(np.arange(200.0)[:, None])
    labels = read_labels(np.arange(200), 200, as_classes=False)
    day, shop = pd.Series(np.arange(200) // 10), pd.Series(np.arange(200) % 10)
    ((seen, unseen),) = Validation.of(table, labels, day, shop).folds
    assert day[seen].max() < day[unseen].min()
    assert not set(shop[seen]) & set(shop[unseen])


def test_choosing_among_many_models_does_not_flatter():
    gains = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        rows, labels = rng.normal(size=(40, 3)), rng.normal(size=40)
        search = best_within(60, rows, labels, "regression", models=["tree", "forest"])
        gains.append(search.score.value - search.frontier[-1].score.value)
    assert min(gains) >= 0
    assert max(gains) > 0


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_figures_are_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(300, 2)), rng.random(300)
    labels = rows[:, 0] + rng.normal(size=300)
    if n_classes:
        labels = pd.qcut(labels, n_classes, labels=False)
    estimator = (tc.DecisionTreeClassifier if n_classes else tc.DecisionTreeRegressor)(max_depth=3)
    validation = Validation.of(
        read_table(rows), read_labels(labels, 300, weights, as_classes=bool(n_classes))
    )
    said = validation.predict(estimator)
    score, scored = validation.score(said), validation.scored

    def theirs(measure, predicted, **options):
        value = measure(scored.values[:, 0], predicted, sample_weight=scored.weights, **options)
        return pytest.approx(value)

    if n_classes:
        shares = said.outputs if n_classes > 2 else said.outputs[:, 1]
        assert score.auc == theirs(metrics.roc_auc_score, shares, multi_class="ovr")
        assert score.log_loss == theirs(metrics.log_loss, said.outputs)
        assert list(score.recalls.values()) == theirs(
            metrics.recall_score, said.answers, average=None
        )
    else:
        assert score.mae == theirs(metrics.mean_absolute_error, said.answers)
        assert score.r_squared == theirs(metrics.r2_score, said.answers)


def leaks_among(labels, **columns):
    table = read_table(pd.DataFrame(columns))
    return likely_leaks(table, read_labels(labels, len(table), as_classes=labels.dtype.kind != "f"))


def test_columns_that_give_the_class_are_named():
    rng = np.random.default_rng(0)
    left = np.sort(rng.random(1000) < 0.2)
    assert leaks_among(
        left,
        reason=np.where(left, rng.choice(["price", "moved"], 1000), None),
        days_since=np.where(left, rng.random(1000), np.nan),
        status=np.where(left ^ (np.arange(1000) % 400 == 0), "closed", "open"),
        strong=left * 3 + rng.normal(size=1000),
        constant=np.ones(1000),
        name=np.arange(1000).astype(str),
    ) == ["reason", "days_since", "status"]


def test_many_columns_that_give_the_class_are_all_named():
    left = np.arange(500) % 4 == 0
    assert (
        len(
            leaks_among(
                left, **{f"refund_{k}": left * k + np.arange(500) / 1000 for k in range(1, 8)}
            )
        )
        == 7
    )


def test_columns_that_give_the_number_are_named():
    rng = np.random.default_rng(0)
    size = rng.normal(size=500)
    price = np.exp(size + rng.normal(0, 0.2, 500))
    assert leaks_among(price, size=size, tax=(price * 0.2).round(3)) == ["tax"]


@pytest.mark.parametrize("dtype", ["int64", "Int64", object])
def test_whole_numbers_that_doubles_would_merge_are_refused(dtype):
    codes = pd.DataFrame({"code": pd.Series([2**60, 2**60 + 1] * 2, dtype=dtype)})
    labels = ["a", "b"] * 2
    with pytest.raises(tc.TreecompileError, match=f"'code' holds {2**60} and {2**60 + 1}"):
        TREE.fit(codes, labels)
    with pytest.raises(tc.TreecompileError, match="cannot tell apart"):
        tc.DecisionTreeRegressor().fit(np.eye(4), codes["code"])
    for mended in (codes.astype(str), codes - codes.min(), codes.replace(2**60 + 1, 2**61)):
        assert TREE.untrained_copy().fit(mended, labels).predict(mended).tolist() == labels


@pytest.mark.parametrize("kind", [tc.DecisionTreeClassifier, tc.DecisionTreeRegressor])
def test_a_huge_weight_does_not_flatten_the_others(kind):
    tree = kind().fit([[0], [1], [1]], [0, 0, 1], [1e14, 1, 3])
    assert tree.model_.predict_raw([[1]]).ravel()[-1] == 0.75


def test_a_few_gaps_do_not_hide_a_leak():
    rng = np.random.default_rng(0)
    price, is_lost = rng.lognormal(size=2000), rng.random(2000) < 0.1
    tax, noise = (np.where(is_lost, np.nan, each) for each in (price * 0.2, rng.random(2000)))
    assert leaks_among(price, tax=tax, noise=noise) == ["tax"]
    assert leaks_among(price > 1, tax=tax, noise=noise) == ["tax"]


def test_a_clock_is_a_leak_where_the_label_comes_in_runs():
    rng = np.random.default_rng(0)
    clock, labels = rng.exponential(60, 1000).cumsum(), rng.integers(2, size=100).repeat(10)
    assert leaks_among(labels, clock=clock) == ["clock"]
    assert leaks_among(rng.permutation(labels), clock=clock) == []
    responds = np.arange(1000) + rng.normal(0, 90, 1000) > 500
    assert leaks_among(responds, dose=clock) == []
