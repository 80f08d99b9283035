"""Derived columns are shown as their formulas, and dates as dates."""

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.programs import (
    FEATURES,
    STEPPED_TARGETS,
    ratio_model,
    stepped_model,
    with_derived,
)
from treecompile.ir import Derived, Feature
from treecompile.showing import View


def one_split_on(formula):
    column = Feature("result")
    value = formula(*Derived.builder(len(FEATURES)).inputs)
    trees = model_of(Split(len(FEATURES), [2], 0, 1), features=[*FEATURES, column])
    return with_derived(trees, FEATURES, [(column, value)])


def squared_again_and_again(a, *_):
    for _ in range(200):
        a = a * a
    return a


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda a, b, *_: a - (b - 1) / (a * -2), "a - (b - 1) / (a * -2)"),
        (lambda a, b, *_: np.log1p(np.abs(a)) * (a + b) ** 2, "log1p(abs(a)) * ((a + b) ** 2)"),
        (lambda a, b, *_: np.where((a > 0) & (b < 1), a, 0), "where(a > 0 and b < 1, a, 0)"),
        (lambda a, b, colour, *_: np.where(colour == 1, a, b), "where(colour is green, a, b)"),
        (lambda a, b, colour, when, store: when.apply("month"), "month(when)"),
        (
            lambda a, b, colour, when, store: (colour * 4 + store).apply("lookup", [1, 2]),
            "lookup(colour, store)",
        ),
    ],
)
def test_a_split_asks_about_the_formula(formula, words):
    model = one_split_on(formula)
    assert View().lines(model)[2].startswith(f"{words} <= 2?")
    assert View(rules=True).lines(model)[3].startswith(f"{words} > 2 -> 1")


def test_a_long_formula_is_defined_in_the_heading():
    lines = View().lines(one_split_on(lambda a, b, *_: sum(k * a / b for k in range(2, 10))))
    assert lines[1].startswith("result = 0 + 2 * a / b + 3 * a / b")
    assert lines[3].startswith("result <= 2?")
    assert View().lines(one_split_on(squared_again_and_again))[1] == "result = a long formula of a"


def test_a_cut_on_a_date_reads_as_a_date():
    model = model_of(Split(0, [86_400], 0, Split(0, [90_000], 1, 2)), features=[FEATURES[3]])
    assert View().lines(model)[2].startswith("when <= 1970-01-02?")
    assert View(rules=True).lines(model)[3].startswith("1970-01-02 < when <= 1970-01-02 01:00:00")
    data = pd.DataFrame({"when": pd.to_datetime(["2020-01-01", "2020-01-03"]), "y": [0, 1]})
    assert any(line.startswith("when <= 2020-01-02?") for line in View(data=data).lines(model))


def test_a_split_is_explained_over_derived_columns_too():
    data = pd.DataFrame(
        {"debt": [10, 40, 20, 200], "income": [100, 400, 20, 200], "y": [1, 1, 4, 4]}
    )
    lines = View(data=data).lines(ratio_model())
    assert lines[6].startswith("debt / income <= 0.55?")
    assert lines[-1].startswith("The tree asks debt / income <= 0.35? That gains 2.25")


@pytest.mark.parametrize("name", STEPPED_TARGETS)
def test_the_heading_names_the_score_of_each_tree(capsys, name):
    model = stepped_model(name)
    tc.show(model, tree=model.forest.n_trees)
    n_raw = model.output.n_raw
    score = f"raw score {n_raw} of {n_raw}" if model.output.has_members else "the raw score of y"
    assert f"its leaves add to {score}" in capsys.readouterr().out
