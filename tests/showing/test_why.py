"""The table of each feature's best split."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.support.tables import mixed_table
from treecompile.showing import View

FRUIT = pd.DataFrame(
    {
        "size": [1, 2, 3, 4, 5, 6],
        "colour": ["red", "red", "red", "green", "red", "green"],
        "same": 1.0,
        "good": [False, False, False, True, True, True],
    }
)


def table(lines):
    rows = [re.split(r"\s{2,}", line) for line in lines if re.search(r"\?.*  ", line)]
    return {asked: [float(cell.replace(",", "")) for cell in cells] for asked, *cells in rows}


@pytest.fixture(scope="module")
def fruit_tree():
    return tc.load(tc.DecisionTreeClassifier().fit(FRUIT.drop(columns="good"), FRUIT["good"]))


def test_as_worked_by_hand(fruit_tree):
    assert View(data=FRUIT).lines(fruit_tree)[2:] == [
        "6 of the data's 6 rows reach this node.",
        "good: False in 3, True in 3",
        "",
        "best question     yes: rows    gini  no: rows    gini  before   after    gain",
        "size <= 3.5?              3  0.0000         3  0.0000  0.5000  0.0000  0.5000",
        "colour is green?          2  0.0000         4  0.3750  0.5000  0.2500  0.2500",
        "same cannot split these rows",
        "",
        "The tree asks size <= 3.5? That gains 0.5000: yes to node 2, no or missing to node 3.",
    ]
    by_entropy = table(View(data=FRUIT, criterion="entropy").lines(fruit_tree))
    assert by_entropy["colour is green?"] == [2, 0, 4, 0.8113, 1, 0.5409, 0.4591]


def test_nodes_with_nothing_to_gain(fruit_tree):
    assert "the same label" in View(data=FRUIT, node=2).lines(fruit_tree)[-1]
    assert View(data=FRUIT[:3], node=3).lines(fruit_tree)[-1].startswith("0 of the data's 3 rows")
    mixed = FRUIT.assign(good=[True, False] * 3, same=np.nan)
    assert View(data=mixed, node=2).lines(fruit_tree)[-3:] == [
        "same has no value the model knows",
        "",
        "The tree stops here, and gives False.",
    ]


@pytest.mark.parametrize("node", range(1, 8))
def test_the_top_of_the_table_is_what_the_tree_chose(node):
    frame, amounts = mixed_table()
    model = tc.load(tc.DecisionTreeRegressor(max_depth=3).fit(frame, amounts))
    lines = View(data=frame.assign(amount=amounts), node=node).lines(model)
    asked, (n_yes, _, n_no, _, before, _, gain) = next(iter(table(lines).items()))
    assert lines[-1].startswith(f"The tree asks {asked.split(' (')[0]} That gains {gain:g}:")
    stated = re.search(r"\((\d+) rows, \w+ (.*)\)", View(node=node, max_depth=0).lines(model)[-1])
    assert (n_yes + n_no, before) == pytest.approx((int(stated[1]), float(stated[2])), rel=0.006)


def test_each_target_gets_a_table():
    sizes = FRUIT[["size"]]
    model = tc.load(DecisionTreeRegressor().fit(sizes, np.c_[sizes > 1, sizes > 5] * 1.0))
    data = sizes.assign(a=sizes["size"] > 1, b=sizes["size"] > 5).astype(float)
    assert list(table(View(data=data, label=["a", "b"]).lines(model))) == [
        "size <= 1.5?",
        "size <= 5.5?",
    ]


def test_a_boosted_tree_chose_by_other_means():
    fitted = GradientBoostingClassifier(n_estimators=2).fit(FRUIT[["size"]], FRUIT["good"])
    lines = View(data=FRUIT, label="good", tree=2).lines(tc.load(fitted))
    assert lines[1].startswith("Tree 2 of 2: its leaves add to the raw score of")
    assert "A boosted tree chose by the errors" in lines[-1]
