"""What the report's form takes, and what it says about the row."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.showing.test_report import TYPE_ROWS
from tests.support.models import Split, chain, model_of
from tests.support.programs import ratio_model, stepped_model
from tests.support.random_models import random_model
from tests.support.tables import classes_of, mixed_table
from treecompile.ir import Feature, Output, Target
from treecompile.ir.predicting.shapley import shap_values
from treecompile.showing.data.measures import importances
from treecompile.tables import ReadOptions
from treecompile.tables.rows import read_rows

CELLS = [
    *("$176,818", "9%", "7 %", "0%", "NA", "n/a", "?", "null", "(30)", "30-", "-$1,200.50", "1e3"),
    *(
        "1,234,567",
        "12,34,567",
        "1 234",
        "1\xa0234,5",
        "6,5",
        "1.500",
        "€1.234,56",
        "\u22125",
        "５",
    ),
    *("1'000", "£9", "True", "inf", "12 kg", "1,2,3", "$", "--1", "1..2", "0x10", "1_000"),
]
READ_EACH = """(cells) => cells.map((cell) => {
  const box = Object.assign(document.getElementById("feature-0"), { value: cell });
  box.dispatchEvent(new Event("input", { bubbles: true }));
  return box.getAttribute("aria-invalid") === "true" ? "marked" : document.getElementById("derived-2").textContent;
})"""  # noqa: E501


def as_predict_reads(cell, feature):
    with Path("cell.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[feature.name, "other"], [cell, "a"]])
    try:
        [rows] = read_rows(Path("cell.csv"), ReadOptions(), [feature])
    except tc.TreecompileError:
        return "marked"
    return repr(float(rows.features.iloc[0, 0]))


@pytest.mark.parametrize("full_percentage", [None, 1, 100])
def test_a_box_reads_what_predict_reads_or_is_marked(opened, cli, full_percentage):
    model = ratio_model()
    debt = replace(model.features[0], full_percentage=full_percentage)
    page = opened(replace(model, features=(debt, model.features[1])))
    page.get_by_label("income").fill("1")
    shown = [text.replace("(missing)", "nan") for text in page.evaluate(READ_EACH, CELLS)]
    found = [text if text == "marked" else repr(float(text)) for text in shown]
    assert found[0] == "176818.0" and found.count("marked") < 10
    assert dict(zip(CELLS, found, strict=True)) == {c: as_predict_reads(c, debt) for c in CELLS}


def test_each_box_says_how_it_was_read_or_what_is_wrong(opened):
    features = [Feature("a"), Feature("b"), Feature("c", refuses_missing=True)]
    page = opened(model_of(Split(0, [0], 1, 2), features=features))
    for cells, remarks, marked in [
        (["$1,500", "NA", "1"], ["Read as 1500.", "Read as missing.", ""], []),
        (["1,500", "9%", "1"], ["could be 1500 or 1.5", "so type 9 or 0.09", ""], [0, 1]),
        (["1", "", ""], ["", "", "c needs a value."], [2]),
    ]:
        for index, cell in enumerate(cells):
            page.fill(f"#feature-{index}", cell)
        for index, remark in enumerate(remarks):
            said = page.text_content(f"#remark-{index}")
            assert remark in said and bool(remark) == bool(said)
            is_marked = page.get_attribute(f"#feature-{index}", "aria-invalid") == "true"
            assert is_marked == (index in marked)


def test_a_refused_formula_marks_the_boxes_behind_it(opened):
    page = opened(ratio_model(limits=(-1e300, 1e300)))
    page.get_by_label("income").fill("0")
    assert page.locator("[aria-invalid=true]").count() == 2


def test_a_prediction_keeps_its_digits(opened):
    page = opened(model_of(Split(0, [0], 4765238.23, 1 / 3)))
    page.fill("#feature-0", "-1")
    assert page.inner_text(".prediction") == page.inner_text(".lit div .words") == "4765238.23"
    page.fill("#feature-0", "1")
    assert page.inner_text("#chances") == f"With every digit: {1 / 3}"


def test_the_example_is_plausible_and_labelled_and_can_be_cleared(opened):
    random = np.random.default_rng(0)
    houses = pd.DataFrame(
        {
            "garages": random.integers(0, 5, 300),
            "area": random.uniform(40, 200, 300),
            "roof": random.choice(["flat", "tiled"], 300, p=[0.1, 0.9]),
        }
    )
    houses["price"] = houses["garages"] * 10 + houses["area"] + 30 * (houses["roof"] == "flat")
    model = tc.fit(houses, max_depth=7).model

    def typed():
        return [page.input_value(f"#feature-{index}") for index in range(3)]

    page = opened(model, data=houses)
    medians = houses[["garages", "area"]].quantile(0.5, interpolation="lower").tolist()
    assert list(map(float, typed())) == [*medians, 1]
    page = opened(model)
    example = typed()
    assert example[0] in list("123") and 60 < float(example[1]) < 180 and example[2] == "1"
    assert page.locator("#row label").first.inner_text() == "area"
    assert "Every input holds an invented example value" in page.inner_text("#answer")
    page.get_by_label("area").fill("77")
    assert page.locator("#row .example").count() == 2
    page.get_by_text("Clear the example values").click()
    assert typed() == ["", "77", ""] and "example" not in page.inner_text("#answer")
    page.get_by_text("Clear all").click()
    assert typed() == ["", "", ""]
    page.get_by_text("Restore the example").click()
    assert typed() == example


def test_an_input_is_as_important_as_what_is_computed_from_it(opened):
    debt, income, ratio = importances(ratio_model())
    expected = [*sorted([debt + ratio / 2, income + ratio / 2], reverse=True), ratio]
    shares = opened(ratio_model()).locator(".importance .number").all_text_contents()
    assert shares == [f"importance {share:.1%}" for share in expected]


def test_every_category_of_a_split_can_be_read(opened):
    towns = tuple(f"{'Saint-Germain-' * 5}{k}{'-sur-Mer' * 5}" for k in range(20))
    page = opened(model_of(Split(0, [13], 1, 2), features=[Feature("town", "category", towns)]))
    assert page.locator("#trees .words").first.inner_text().endswith("or 2 others?")
    page.get_by_text("All 20 categories").click()
    page.wait_for_selector(".categories bdi")
    assert page.locator(".categories bdi").all_inner_texts() == list(towns)
    choices = page.locator("#feature-0 option").all_inner_texts()
    assert len(set(choices)) == 22 and max(map(len, choices)) <= 30
    page.select_option("#feature-0", "17")
    assert page.inner_text("#remark-0") == towns[17]


def test_spaces_and_joiners_stay_as_typed(opened):
    name = "Prix\xa0(€)\u3000می\u200cخواهم"
    page = opened(model_of(Split(0, [1], 1, 2), features=[Feature(name)]))
    for place in ("#row label", "#trees .words bdi", ".driver bdi"):
        assert page.locator(place).first.text_content() == name


def test_the_starting_value_and_the_trees_add_up_to_the_prediction(opened):
    frame, amounts = mixed_table()
    page = opened(tc.fit(frame.assign(y=amounts + 50), model="boosting", n_estimators=7).model)
    leaves = [
        float(text[1:]) for text in page.locator("#trees > * > summary .note").all_inner_texts()
    ]
    start, total, raw = map(float, re.findall(r"[\d.]+", page.inner_text("#sums")))
    assert len(leaves) == 7 and abs(sum(leaves)) == pytest.approx(total, abs=1e-4)
    assert start + sum(leaves) == pytest.approx(raw, abs=1e-3)
    assert raw == float(page.inner_text(".prediction"))


def test_the_sum_names_each_step(opened):
    target = Target.linked("y", n_raw=1, link="exp")
    page = opened(model_of(*[Split(0, [0], -1, -1)] * 2, target=target, divisor=2, bias=(3,)))
    assert page.inner_text("#sums") == "y: (-2 from the trees) / 2 + 3 to start = 2"
    assert "from which the exp function gives the prediction" in page.inner_text("main")


def test_the_questions_agree_with_the_lit_path(opened):
    cuts = [1000.0000011234, 1000.0000122345, 1000.0000233457]
    tree = Split(0, cuts[1:2], Split(0, cuts[:1], 0, 1), Split(0, cuts[2:], 2, 3))
    page = opened(model_of(tree, Split(0, [7.0000001234567], 0, 0)))
    page.get_by_text("Tree 2").click()
    for typed in ("1000", "1000.000005", "1000.00002", "1000.00003", "7.0000001", "7.0000002"):
        page.fill("#feature-0", typed)
        for node in page.locator("#trees details.lit").all():
            cut = re.fullmatch(r"x <= (.*)\?", node.locator(".words").first.inner_text())[1]
            says_yes = node.locator("> .lit").inner_text().startswith("yes")
            assert says_yes == (float(typed) <= float(cut)), (typed, cut)
    assert page.locator("#trees details.lit").count() == 3


def test_a_cut_that_the_picture_rounds_is_given_in_full_where_that_matters(opened):
    page = opened(model_of(Split(0, [7.0000001234567], 0, 1)))
    page.fill("#feature-0", "7")
    assert page.inner_text("#exact-cuts") == ""
    page.fill("#feature-0", "7.0000001")
    assert page.inner_text("#exact-cuts").endswith("#1, which asks x <= 7.0000001234567?")


def charted(page):
    """The chart's mean, its bars by name, and its total."""
    page.wait_for_selector("#drivers[aria-busy=false]")
    values = page.locator("#drivers data").evaluate_all("(all) => all.map((each) => +each.value)")
    names = [label.split(" = ")[0] for label in page.locator(".driver th").all_text_contents()]
    return values[0], dict(zip(names, values[1:-1], strict=True)), values[-1]


@pytest.mark.parametrize("classes", [None, ["no", "yes"], ["a", "b", "c"]])
def test_the_chart_has_the_source_librarys_shap_values(opened, classes):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 12)).round(2)).add_prefix("x")
    amounts = frame.sum(axis=1)
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    source = kind(n_estimators=12, min_child_samples=5, verbose=-1, n_jobs=1)
    source.fit(frame, classes_of(amounts, classes) if classes else amounts)
    page = opened(tc.load(source))
    for row in (amounts.argmin(), amounts.argmax()):
        page.evaluate(TYPE_ROWS, [frame.iloc[row].tolist()])
        shap = source.predict(frame.iloc[[row]], pred_contrib=True).reshape(-1, 13)
        winner = classes.index(source.predict(frame.iloc[[row]])[0]) if classes else 1
        expected = shap[winner] if len(shap) > 1 else shap[0] * (1 if winner else -1)
        order = np.argsort(-np.abs(expected[:12]))
        mean, bars, total = charted(page)
        assert list(bars) == [*frame.columns[order[:8]], "4 more together"]
        assert list(bars.values()) == pytest.approx(
            [*expected[order[:8]], expected[order[8:]].sum()]
        )
        assert (mean, total) == pytest.approx((expected[-1], expected.sum()))


@pytest.mark.parametrize("seed", range(8))
def test_the_chart_adds_up_for_any_model(opened, seed):
    model = random_model(seed)[0]
    page = opened(model)
    if model.forest.linear is not None:
        assert "not defined for linear leaves" in page.inner_text(".charts")
    else:
        mean, bars, total = charted(page)
        assert mean + sum(bars.values()) == pytest.approx(total, abs=1e-9)


def test_the_chart_explains_the_chosen_target_and_waits_for_a_large_model(opened):
    tree = Split(0, [0], [-1, 3], [1, -3])
    model = model_of(tree, target=Target("y", (0, 1), 2))
    page = opened(replace(model, output=Output((Target("a"), Target("b")))))
    page.fill("#feature-0", "5")
    page.select_option("#explained", label="b")
    assert charted(page) == (0, {"x": pytest.approx(-3)}, -3)
    large = model_of(*[chain(500)] * 101)
    page = opened(large)
    page.fill("#feature-0", "3")
    assert charted(page)[1] == {"x": pytest.approx(shap_values(large, np.array([[3.0]]))[0, 0, 0])}


def test_a_model_that_cannot_be_charted_says_why(opened):
    assert "no single score" in opened(stepped_model("stack")).inner_text(".charts")
