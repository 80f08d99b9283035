"""Rules, and cuts as people read them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import treecompile as tc
from tests.support.models import Split, chain, model_of
from tests.support.random_models import models
from treecompile.ir import Feature
from treecompile.ir.doubles import float32_cuts
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.ir.predicting.reference import find_leaves
from treecompile.lowering.rules import leaf_rules
from treecompile.probing import make_probes
from treecompile.showing import View

AGE = Feature("Age", refuses_missing=True)
BP = Feature(
    "BP", "category", ("HIGH", "LOW", "NORMAL"), refuses_missing=True, refuses_unknown=True
)


def test_each_feature_gets_one_clause():
    young = Split(1, [0], Split(0, [30], 1, Split(0, [70], 2, 3)), 4)
    rules = leaf_rules(model_of(Split(0, [50.5], young, 5), features=(AGE, BP)))
    assert list(rules.values()) == [
        "Age <= 30 and BP is HIGH",
        "30 < Age <= 50.5 and BP is HIGH",
        "never",
        "Age <= 50.5 and BP is LOW or NORMAL",
        "Age > 50.5",
    ]


def test_missing_is_named_only_where_it_arrives():
    model = model_of(0.0, Split(0, [5], Split(0, [], 1, 2, missing_right=True), 3))
    assert leaf_rules(model) == {0: "always"}
    assert list(leaf_rules(model, 1).values()) == ["x <= 5", "x is missing", "x > 5"]


def test_a_deep_tree():
    rules = list(leaf_rules(model_of(chain(3000))).values())
    assert (len(rules), rules[0], rules[1]) == (3001, "x <= 1.5 (or missing)", "1.5 < x <= 2.5")


def clause_holds(clause, features, row):
    """Reads a clause as a person would, given features named f0... with categories c0..."""
    index = int(re.search(r"f(\d+)", clause)[1])
    feature, value = features[index], float(row[index])
    test, _, extras = clause.partition(" (or ")
    if np.isnan(value):
        return "missing" in clause
    if test.endswith(("is missing", "is present")):
        return test.endswith("present")
    if not feature.is_category:
        return eval(test, {feature.name: value})
    word = "unseen" if value == feature.unknown_code else f"c{value:.0f}"
    return (word in re.findall(r"\w+", f"{test} {extras}")) != (" is not " in test)


@settings(max_examples=60)
@given(models)
def test_a_row_meets_the_rule_of_its_leaf_and_no_other(model):
    features = [
        replace(f, name=f"f{i}", categories=tuple(f"c{k}" for k in range(len(f.categories))))
        for i, f in enumerate(model.features)
    ]
    model = replace(model, features=tuple(features))
    rows = make_probes(model, 40).encoded[::4]
    rows = rows[~refused_cells(features, rows).any(axis=1)]
    rules = {leaf: rule for leaf, rule in leaf_rules(model).items() if rule != "never"}
    for row, reached in zip(rows, find_leaves(model.forest, rows, np.array([0]))[0], strict=True):
        met = [
            leaf
            for leaf, rule in rules.items()
            if rule == "always" or all(clause_holds(c, features, row) for c in rule.split(" and "))
        ]
        assert met == [reached]


def single(threshold, inclusive):
    return float32_cuts(np.array([threshold], np.float32), inclusive=inclusive).item()


@pytest.mark.parametrize(
    ("cut", "read"),
    [
        (single(35.5, inclusive=True), "<= 35.5"),
        (single(0.1, inclusive=False), "< 0.1"),
        (single(50000.5, inclusive=True), "<= 50000.5"),
        (single(0, inclusive=True), "<= 0"),
        (2.5000000000000004, "<= 2.5"),
        (2.9999999999999982, "< 3"),
        (43.3499999970245, "< 43.35"),
        (1234567.8150000002, "<= 1234567.815"),
        (37.123456785000005, "<= 37.123456785"),
        (0.12345678901234, "<= 0.12345678901234"),
        (1234567.891, "<= 1234567.891"),
        (1700000000.123456, "<= 1700000000.123456"),
    ],
)
def test_cuts_are_short_for_people_and_exact_for_code(cut, read):
    model = model_of(Split(0, [cut], 1, 2), features=(AGE,))
    assert View().lines(model)[2].startswith(f"Age {read}?")
    assert View(rules=True).lines(model)[2].startswith(f"Age {read} -> 1")
    exact = leaf_rules(model)[1]
    assert eval(exact, {"Age": cut})
    assert not eval(exact, {"Age": np.nextafter(cut, np.inf)})


def test_support_and_purity(capsys):
    rows, labels = [[1], [2], [3], [3], [3]], list("aabba")
    tc.show(tc.DecisionTreeClassifier().fit(rows, labels), rules=True)
    assert [line.split(" -> ")[1] for line in capsys.readouterr().out.splitlines()[2:]] == [
        "a  (2 rows, support 40.0%, purity 100.0%)",
        "b  (3 rows, support 60.0%, purity 66.7%)",
    ]


def test_rules_below_a_node_and_down_to_a_depth(penguin_tree):
    whole = View(rules=True, max_depth=2).lines(penguin_tree)[2:]
    assert len(whole) == 4
    assert View(rules=True, node=3, max_depth=1).lines(penguin_tree)[3:] == whole[2:]
