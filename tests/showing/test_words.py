"""Long and unusual texts, close cuts and large values stay readable in text and pictures."""

from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treecompile as tc
from tests.support.models import Split, model_of
from treecompile.ir import Feature, Target
from treecompile.showing import View
from treecompile.showing.words.abridging import abridged

QUESTION = "How likely are you to recommend the service to a friend, on a scale of ten? " * 3
AS_TYPED = ["Prix\xa0(€)", "売上\u3000合計", "می\u200cخواهم", "1\u202f000"]


def cards(model):
    """The words of each card of the picture, and those around the cards."""
    root = ElementTree.fromstring(View().picture(model))
    groups = root.findall(".//{*}g[@data-node]")
    bold = [[t.text for t in group.findall("{*}text[@font-weight]")] for group in groups]
    around = " ".join(text.text.strip() for text in root.findall("{*}text"))
    return [" ".join(lines) for lines in bold], around


def test_a_long_name_is_shortened_and_its_test_is_kept():
    names = [f"{QUESTION}(before) {QUESTION}", f"{QUESTION}(after) {QUESTION}"]
    model = model_of(Split(0, [4075], Split(1, [4075], 1, 2), 3), features=map(Feature, names))
    (first, second, *_), around = cards(model)
    assert first.endswith("<= 4075?") and second.endswith("<= 4075?")
    assert "(before)" in first and "(after)" in second and len(first) < 80
    assert all(f"stands for {name.strip()}" in around for name in names)


def test_long_categories_and_classes_do_not_look_alike():
    texts = tuple(f"{QUESTION}{word} {QUESTION}" for word in ("north", "south", "west"))
    tree = Split(0, [0], [1, 0, 0], Split(0, [0, 1], [0, 1, 0], [0, 0, 1]))
    model = model_of(tree, features=[Feature("c", "category", texts)], target=Target("y", texts, 3))
    titles, around = cards(model)
    assert ["north" in titles[0], "north" in titles[1], "south" in titles[2]] == [True] * 3
    assert len(set(titles)) == 5 and max(map(len, titles)) < 45
    assert f"#1: c is {texts[0]}?" in around


@given(st.lists(st.text("ab …", max_size=60), unique=True), st.integers(18, 40))
def test_abridged_texts_stay_distinct(texts, most):
    short = abridged(texts, most)
    assert len(set(short)) == len(texts)
    assert all(each == text or len(each) <= most for each, text in zip(short, texts, strict=True))


@pytest.mark.parametrize("name", AS_TYPED)
def test_spaces_and_joiners_stay_as_typed(cli, name):
    features = [Feature(name), Feature("c", "category", (name, "b"))]
    model = model_of(Split(0, [1], Split(1, [0], 1, 2), 3), features=features)
    model.save("m.json")
    for options in ("", "--rules"):
        shown = cli(f"show m.json {options}").stdout
        assert f"{name} <= 1" in shown and f"c is {name}" in shown
    first, second, *_ = cards(model)[0]
    assert (first.replace("\u200e", ""), second) == (f"{name} <= 1?", f"c is {name}?")


def test_every_category_of_a_split_can_be_read():
    towns = tuple(f"town{k}" for k in range(300))
    few, many = (
        model_of(Split(0, [n - 1], 1, 2), features=[Feature("town", "category", towns)])
        for n in (14, 150)
    )
    (question, *_), around = cards(few)
    assert question.endswith("or 2 others?")
    assert around.endswith(f"#1: town is {', '.join(towns[:13])} or town13?")
    assert "town13?" in View(out="tree.dot").file_text(few)
    assert cards(many)[1].endswith("the rules spell out all the rest.")
    assert View().lines(many)[-1] == "To read every category of a split, add rules=True."
    assert "town148 or town149" in View(rules=True).lines(many)[2]


def test_cuts_that_differ_in_the_ninth_digit_read_apart():
    x = [1000.0000011234, 1000.0000122345, 1000.0000233457, 1000.0000344569]
    tree = tc.load(tc.DecisionTreeRegressor().fit(pd.DataFrame({"x": x}), [0, 1, 2, 3]))
    questions = [title for title in cards(tree)[0] if title.endswith("?")]
    cuts = sorted(float(question.split()[-1][:-1]) for question in questions)
    assert x[0] < cuts[0] < x[1] < cuts[1] < x[2] < cuts[2] < x[3]
    assert all(str(cut) in "".join(View(rules=True).lines(tree)) for cut in cuts)


def test_a_large_value_keeps_its_digits():
    assert "yes or missing: 4765238.23 " in View().lines(model_of(Split(0, [0], 4765238.23, 1)))[3]


@pytest.mark.parametrize(
    ("output", "formula"),
    [
        ({"start": (0.25,)}, "0.25 + the leaves of all trees"),
        ({"scale": 0.5, "bias": (3,)}, "(the leaves of all trees) * 0.5 + 3"),
    ],
)
def test_the_heading_gives_the_starting_value(output, formula):
    model = model_of(Split(0, [0], 1, 2), Split(0, [1], 1, 2), **output)
    assert View().lines(model)[2] == f"Raw score = {formula}"
