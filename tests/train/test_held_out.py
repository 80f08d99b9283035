import numpy as np
import pandas as pd
import pytest

from treecompile.train import DecisionTreeClassifier, DecisionTreeRegressor, Score, held_out_score


@pytest.mark.parametrize(("n_rows", "n_folds", "n_scored"), [(1000, 5, 1000), (5000, 1, 1000)])
def test_memorised_noise_earns_nothing(n_rows, n_folds, n_scored):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(n_rows, 3)), rng.integers(2, size=n_rows)
    tree, seen = DecisionTreeClassifier(), []
    score = held_out_score(tree, rows, labels, seen.append)
    assert score.value == pytest.approx(0.5, abs=0.05)
    assert (score.n_folds, score.n_rows) == (n_folds, n_scored)
    assert seen == sorted(seen)
    assert seen[-1] == 1
    assert score == held_out_score(tree, rows, labels)
    assert vars(tree) == vars(DecisionTreeClassifier())


def test_a_sorted_table_is_shuffled_and_scored_against_its_mean():
    numbers = np.arange(500.0)
    score = held_out_score(DecisionTreeRegressor(), numbers[:, None], numbers)
    assert 1 <= score.value < 2
    assert score.baseline == pytest.approx(numbers.std(), rel=0.01)


def test_a_class_or_text_that_occurs_once_is_simply_missed():
    frame = pd.DataFrame({"x": [0] * 12 + [1] * 8, "note": [None] * 19 + ["odd"]})
    score = held_out_score(DecisionTreeClassifier(), frame, ["a"] * 12 + ["b"] * 7 + ["c"])
    assert (score.value, score.baseline) == (0.95, 0.6)


def test_too_few_rows_have_no_score():
    assert held_out_score(DecisionTreeClassifier(), np.eye(9), np.arange(9) % 2) is None


def test_a_score_reads_as_one_line():
    assert str(Score("accuracy", 0.985, 0.455, 5, 200)) == (
        "accuracy 0.985 in 5-fold cross-validation (always guessing the commonest class: 0.455)"
    )
    assert str(Score("RMSE", 0.61234, 115395.6, 1, 4128)) == (
        "RMSE 0.6123 on 4,128 held-out rows (always guessing the mean: 115,396)"
    )
