"""The report, and the pages of check and diff, in both browsers: narrow, by keyboard and by axe."""

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from tests.support.models import Split, chain, model_of
from tests.support.tables import classes_of, mixed_table
from treecompile.ir import Feature

PHONE, DESK = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
PAGES = ["regression", "classes", "deep", "check", "diff"]
LONG_NAME = "How_satisfied_were_you_with_the_time_that_it_took_" * 3 + "to_answer_your_question"

READY = """async () => {
  while (document.querySelector("#trees") && !document.querySelector("#trees .node")) {
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}"""
# Every text that is tiny, or that reaches past the window or past a box that hides the rest of it.
UNREADABLE = """() => {
  const faults = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement, range = document.createRange();
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!node.data.trim() || !box.width || parent.closest(".hidden-label")) continue;
    const scrolls = parent.closest(".scroll[tabindex]");
    const isCut = !scrolls && (box.left < 0 || box.right > document.documentElement.clientWidth);
    if (isCut || box.height < 9) faults.push(node.data);
  }
  const { scrollWidth, clientWidth } = document.documentElement;
  return scrollWidth > clientWidth ? [...faults, "the page scrolls sideways"] : faults;
}"""
VIOLATIONS = """async () => {
  const options = { resultTypes: ["violations"], rules: { "target-size": { enabled: true } } };
  const { violations, passes } = await axe.run(options);
  return [passes.length, violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)];
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    frame, amounts = mixed_table()
    frame = frame.rename(columns={"age": LONG_NAME})
    frame["city"] = frame["city"].astype(object) + LONG_NAME
    prices = frame.assign(price=amounts * 1e6)
    grades = frame.assign(grade=classes_of(amounts, ["low", "middling", LONG_NAME]))
    boosted = tc.fit(prices, model="boosting", n_estimators=60, max_depth=3).model
    trees = [tc.fit(grades, max_depth=depth).model for depth in (1, 4)]
    tc.show(boosted, data=prices, out=folder / "regression.html")
    tc.show(trees[1], data=grades, out=folder / "classes.html")
    tc.show(model_of(chain(40), features=[Feature(LONG_NAME)]), out=folder / "deep.html")
    moved = grades.assign(**{LONG_NAME: grades[LONG_NAME] * 12})
    (folder / "check.html").write_text(tc.check(trees[1], moved).html(), "utf-8")
    (folder / "diff.html").write_text(tc.diff(*trees, data=grades).html(), "utf-8")
    return folder


def visit(tab, path, size):
    tab.set_viewport_size(size)
    tab.goto(path.as_uri())
    tab.evaluate(READY)


def text(tab, selector):
    return tab.evaluate("(selector) => document.querySelector(selector).textContent", selector)


def tab_to(tab, selector, most):
    """Press Tab until the focus is on an element, in `most` presses or fewer."""
    for _ in range(most):
        tab.keyboard.press("Tab")
        if tab.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"{most} presses of Tab do not reach {selector}")


@pytest.mark.parametrize("name", PAGES)
def test_everything_is_readable_on_a_phone_and_axe_finds_nothing(any_tab, folder, name):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    visit(any_tab, folder / f"{name}.html", PHONE)
    assert any_tab.evaluate(UNREADABLE) == []
    any_tab.evaluate(f"() => {{ {axe.axe_script} }}")
    n_passed, violations = any_tab.evaluate(VIOLATIONS)
    assert n_passed > 10 and violations == []


def test_axe_finds_nothing_in_a_wide_window_with_a_box_marked(any_tab, folder):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    visit(any_tab, folder / "classes.html", DESK)
    tab_to(any_tab, "#row input", 20)
    any_tab.keyboard.type("many")
    assert "takes a number" in text(any_tab, "[aria-invalid=true] ~ .remark")
    assert any_tab.evaluate(UNREADABLE) == []
    any_tab.evaluate(f"() => {{ {axe.axe_script} }}")
    assert any_tab.evaluate(VIOLATIONS)[1] == []


def test_the_keyboard_alone_zooms_and_jumps_to_any_tree(any_tab, folder):
    visit(any_tab, folder / "regression.html", DESK)
    tab_to(any_tab, "[href='#one-tree']", 3)
    any_tab.keyboard.press("Enter")
    width = "() => document.querySelector('#picture svg').getBoundingClientRect().width"
    before = any_tab.evaluate(width)
    tab_to(any_tab, "#zoom-in", 1)
    any_tab.keyboard.press("Enter")
    assert any_tab.evaluate(width) == pytest.approx(1.25 * before, abs=2)
    tab_to(any_tab, "#picture", 4)  # which the arrow keys then scroll
    tab_to(any_tab, "#wanted-tree", 1)
    any_tab.keyboard.type("57")
    any_tab.keyboard.press("Enter")
    assert text(any_tab, "details[open] > summary:focus").startswith("Tree 57")


def test_the_lit_path_can_be_followed_through_a_picture_that_is_wider_than_a_phone(any_tab, folder):
    visit(any_tab, folder / "classes.html", PHONE)
    whole_in_view = """() => [...document.querySelectorAll("#picture .lit .box")].map((box) => {
      const { left, right } = box.getBoundingClientRect();
      return left > 0 && right < innerWidth;
    })"""
    at_first = any_tab.evaluate(whole_in_view)
    assert at_first[0] and not all(at_first)
    any_tab.evaluate("() => document.getElementById('follow-path').focus()")
    for step in range(1, len(at_first)):
        any_tab.keyboard.press("Space")
        assert any_tab.evaluate(whole_in_view)[step]


def test_every_input_and_importance_is_in_sight_beside_the_answer(any_tab, tmp_path):
    features = [Feature(f"input {k}") for k in range(79)]
    model = model_of(*(Split(k, [2.5], 0, k + 1) for k in range(79)), features=features)
    tc.show(model, out=tmp_path / "wide.html")
    visit(any_tab, tmp_path / "wide.html", PHONE)
    assert text(any_tab, "#row label") == "input 78"
    any_tab.evaluate("() => document.getElementById('feature-1').focus()")
    tab_to(any_tab, "#feature-0", 1)
    any_tab.keyboard.type("$3")
    assert float(text(any_tab, ".prediction")) == model.predict(np.array([[3.0] + [2] * 78]))[0]
    assert "78 of 79 inputs hold an invented example value" in text(any_tab, "#answer")
    is_uncovered = """(selector) => {
      const shown = document.querySelector(selector), box = shown.getBoundingClientRect();
      const middle = [box.x + box.width / 2, box.y + box.height / 2];
      return shown.contains(document.elementFromPoint(...middle));
    }"""
    for selector in (".prediction", ":focus", ":focus + .importance"):
        assert any_tab.evaluate(is_uncovered, selector), selector


def test_the_answer_is_that_of_the_model(any_tab, tmp_path):
    frame = pd.DataFrame({"x": np.arange(40.0) ** 1.5, "y": np.arange(40) % 3 == 0})
    model = tc.fit(frame, model="boosting", n_estimators=9, min_samples_leaf=2).model
    tc.show(model, out=tmp_path / "report.html")
    visit(any_tab, tmp_path / "report.html", DESK)
    tab_to(any_tab, "#feature-0", 15)
    any_tab.keyboard.type("27")
    chances = "() => [...document.querySelectorAll('.probability')].map((each) => +each.value)"
    expected = model.predict_proba(pd.DataFrame({"x": [27.0]}))[0]
    assert any_tab.evaluate(chances) == pytest.approx(expected, rel=1e-14)
