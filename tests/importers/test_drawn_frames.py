"""Frames, libraries and ways of saving are drawn at random. Each answer is right or refused."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.importers.catboost import fitting as catboost
from tests.importers.lightgbm import oracle as lightgbm
from tests.importers.xgboost import oracle as xgboost
from treecompile.tables import ReadOptions, read_sample

N_ROWS, N_DRAWS = 160, 60
NAMES = [
    ["low", "mid", "high", "top", "NA", "n/a"],
    ["0", "1", "2", "3+", "4", "5"],
    ["1", "2", "3", "10", "20", "007"],
    [" p", " q", " ?", " r", " s", " t"],
    [1, 2, 3, 4, 5, 6],
    [0, 1, 2, 3, 4, 5],
    [30, -10, 20, 5, 0, 100],
]
NUMBER_TYPES = ["float64", "float32", "int64", "int8", "bool", "Int64"]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def drawn_column(random, may_have_gaps):
    """A column for training, and the same with a category that training never saw."""
    if random.random() < 0.45:
        dtype = pick(random, NUMBER_TYPES)
        is_fraction = dtype.startswith("float") and random.random() < 0.5
        values = random.normal(size=N_ROWS) if is_fraction else random.integers(5, size=N_ROWS)
        return (pd.Series(values).astype(dtype),) * 2
    *names, unseen = pick(random, NAMES)
    names = names[: random.integers(2, 6)]
    if random.random() < 0.5:
        names = [names[index] for index in random.permutation(len(names))]
    n_used = max(len(names) - random.integers(2), 2)
    lowest = -1 if may_have_gaps and random.random() < 0.3 else 0
    codes, ordered = random.integers(lowest, n_used, N_ROWS), random.random() < 0.3
    later_codes = np.where(np.arange(N_ROWS) % 7 == 0, len(names), codes)
    return (
        pd.Series(pd.Categorical.from_codes(codes, names, ordered)),
        pd.Series(pd.Categorical.from_codes(later_codes, [*names, unseen], ordered)),
    )


def drawn_frames(random, may_have_gaps):
    names = ["a", "b c", "d", "e"][: random.integers(2, 5)]
    pairs = {name: drawn_column(random, may_have_gaps) for name in names}
    frame, later = (pd.DataFrame({name: pairs[name][i] for name in names}) for i in (0, 1))
    effects = (random.normal(size=N_ROWS)[pd.factorize(column)[0]] for _, column in frame.items())
    return frame, later, sum(effects)


def category_columns(frame):
    return list(frame.select_dtypes("category"))


def from_lightgbm(random, folder):
    """What to load, the training frame, rows to predict, and the library's answers for those."""
    frame, later, amount = drawn_frames(random, may_have_gaps=True)
    whole = [name for name, c in frame.items() if c.dtype.kind == "i" or c.dtype == "category"]
    coded = "auto" if random.random() < 0.7 else [name for name in whole if random.random() < 0.5]
    estimator = lightgbm.regressor(min_child_samples=5)
    estimator.fit(frame, amount, categorical_feature=coded)
    estimator.booster_.save_model(folder / "model.txt")
    sources = [estimator, estimator.booster_, folder / "model.txt"]
    return pick(random, sources), frame, later, estimator.predict(later)


def from_xgboost(random, folder):
    frame, _, amount = drawn_frames(random, may_have_gaps=True)
    estimator = xgboost.regressor(enable_categorical=True).fit(frame, amount)
    path = folder / pick(random, ["model.json", "model.ubj"])
    estimator.save_model(path)
    (folder / "model.pkl").write_bytes(pickle.dumps(estimator))
    booster = estimator.get_booster()
    sources = [estimator, booster, booster[:4], path, folder / "model.pkl"]
    return pick(random, sources), frame, frame, estimator.predict(frame)  # it takes no unseen ones


def from_catboost(random, folder):
    frame, later, amount = drawn_frames(random, may_have_gaps=False)
    columns = category_columns(frame)
    settings = {"one_hot_max_size": pick(random, [2, 10]), "iterations": 6}
    settings["max_ctr_complexity"] = pick(random, [1, 4])
    estimator = catboost.fit("Regressor", frame, amount, cat_features=columns, **settings)
    path = catboost.saved(estimator, folder, frame if random.random() < 0.7 else None)
    return pick(random, [estimator, path]), frame, later, estimator.predict(later)


def drawn_sample(random, frame, folder):
    way = random.integers(6)
    if way == 0:
        frame.assign(label=1).to_csv(folder / "sample.csv", index=random.random() < 0.5)
        return read_sample(folder / "sample.csv", ReadOptions())
    plain = frame.astype(dict.fromkeys(category_columns(frame), object))
    return [None, frame, frame.head(3), frame.iloc[:, ::-1], plain][way - 1]


@pytest.mark.parametrize(
    "library",
    [from_lightgbm, pytest.param(from_xgboost, marks=xgboost.since(3, 2)), from_catboost],
)
def test_only_right_answers_or_refusals(library, tmp_path):
    outcomes = Counter()
    for seed in range(N_DRAWS):
        random = np.random.default_rng(seed)
        source, frame, rows, expected = library(random, tmp_path)
        sample = drawn_sample(random, frame, tmp_path)
        if random.random() < 0.5:
            rows = rows.astype(dict.fromkeys(category_columns(rows), object)).iloc[:, ::-1]
        try:
            tc.load(source, sample=sample, trust_pickle=True).save(tmp_path / "ours.json")
            answers = tc.load(tmp_path / "ours.json").predict(rows)
        except tc.TreecompileError as refusal:
            assert sample is not frame, f"seed {seed}: the training frame settles all: {refusal}"
            outcomes["refused"] += 1
        else:
            np.testing.assert_allclose(answers, expected, atol=1e-5, err_msg=f"seed {seed}")
            outcomes["right"] += 1
    assert outcomes["right"] > N_DRAWS / 2
