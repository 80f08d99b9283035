import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings

import treecompile as tc
from tests.support.models import Split, balanced, chain, model_of
from tests.support.random_models import models, random_model
from treecompile.ir import Feature, Target
from treecompile.showing import View

MARKUP = """<b>&lt;"\\N"""

# Every pair of a box or a label that meet, other than a box and the words inside it.
COLLISIONS = """() => {
  const frame = document.documentElement.getBoundingClientRect();
  const parts = [...document.querySelectorAll("text, .box")].map((e) => [e, e.getBoundingClientRect()]);
  const holds = (a, b) => a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom;
  const meets = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  const isInside = ([box, a], [text, b]) => box.matches(".box") && box.parentNode === text.parentNode && holds(a, b);
  return parts.flatMap((p, i) => [
    ...(holds(frame, p[1]) ? [] : [p[0].outerHTML]),
    ...parts.slice(i + 1).filter((q) => meets(p[1], q[1]) && !isInside(p, q)).map((q) => p[0].outerHTML + q[0].outerHTML),
  ]);
}"""  # noqa: E501


def texts(element):
    return [text.text for text in element.findall(".//{*}text")]


def nodes(svg):
    groups = ElementTree.fromstring(svg).findall(".//{*}g[@data-node]")
    return {int(group.get("data-node")): group for group in groups}


def fill(group):
    return np.array(list(bytes.fromhex(group.find("{*}rect").get("fill")[1:])))


def test_what_a_node_says(penguin_tree, penguins):
    drawn = nodes(View(max_depth=6).picture(penguin_tree))
    assert sorted(drawn) == list(range(1, penguin_tree.n_nodes + 1))
    assert texts(drawn[1]) == [
        "#1",
        "flipper_length_mm <= 206.5?",
        "344 rows · gini 0.636",
        "Adelie: 152 · Gentoo: 124",
        "Chinstrap: 68",
    ]
    assert [texts(drawn[number])[0] for number in (2, 3)] == ["yes or missing", "no"]
    counts = penguins["species"][penguins["flipper_length_mm"] > 206.5].value_counts()
    assert all(f"{name}: {n}" in " ".join(texts(drawn[3])) for name, n in counts.items())


def test_hue_is_the_class_and_depth_is_the_purity():
    tree = Split(0, [0], Split(0, [-1], [1, 0], [0.75, 0.25]), Split(0, [1], [0.5, 0.5], [0, 1]))
    drawn = nodes(View().picture(model_of(tree, target=Target("y", ("a", "b"), 2))))
    pure, mixed, even, other = (255 - fill(drawn[number]) for number in (4, 5, 6, 7))
    assert mixed == pytest.approx(pure / 2, abs=1)
    assert not even.any()
    assert pure.argmax() != other.argmax()


def test_a_large_tree_is_cut_and_says_so():
    model = model_of(balanced(8))
    picture = View().picture(model)
    assert len(nodes(picture)) == 15
    assert "Cut at depth 3, which hides 496 nodes" in picture
    assert "62 more nodes below" in texts(nodes(picture)[15])
    assert sorted(nodes(View(node=15, max_depth=1).picture(model))) == [15, 30, 31]
    assert len(nodes(View(max_depth=8).picture(model))) == 511


def test_a_deep_tree_is_drawn_whole_on_request():
    assert len(nodes(View(max_depth=1100).picture(model_of(chain(1100))))) == 2201


@settings(max_examples=40)
@given(models)
def test_any_model_gives_well_formed_svg(model):
    assert 1 in nodes(View(tree=model.forest.n_trees, out="a.svg").file_text(model))


def test_nothing_overlaps(opened, penguin_tree):
    wide = model_of(balanced(3), features=[Feature("WWWMMM 漢字漢字漢字 ООО" * 9)])
    for model in [penguin_tree, wide, *(random_model(seed)[0] for seed in range(12))]:
        assert opened(model, "tree.svg", max_depth=5).evaluate(COLLISIONS) == []


@pytest.mark.parametrize("suffix", ["svg", "dot"])
def test_names_stay_text(suffix):
    features = [Feature(MARKUP, "category", (MARKUP, "other"))]
    model = model_of(
        Split(0, [0], [1, 0], [0, 1]), features=features, target=Target("y", (MARKUP, "b"), 2)
    )
    drawn = View(out=f"tree.{suffix}").file_text(model)
    if suffix == "dot":
        if not shutil.which("dot"):
            pytest.skip("Graphviz is not installed")
        drawn = subprocess.check_output(["dot", "-Tsvg"], input=drawn, encoding="utf-8")
    assert {f"{MARKUP} is {MARKUP}?", MARKUP} <= set(texts(ElementTree.fromstring(drawn)))


def test_dot_has_the_same_tree(penguin_tree):
    dot = View(out="a.dot", max_depth=6).file_text(penguin_tree)
    edges = re.findall(r'(\d+) -> (\d+) \[label=" (.*)"', dot)
    assert len(edges) == penguin_tree.n_nodes - 1
    assert {("1", "2", "yes or missing"), ("1", "3", "no")} <= set(edges)


@pytest.mark.parametrize("is_notebook", [True, False])
def test_a_notebook_gets_a_picture(penguin_tree, monkeypatch, capsys, is_notebook):
    shown, shell = [], SimpleNamespace(kernel=None) if is_notebook else object()
    display = SimpleNamespace(display=lambda bundle, raw: shown.append(bundle["image/svg+xml"]))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    tc.show(penguin_tree)
    assert shown == [penguin_tree._repr_svg_()] * is_notebook
    assert bool(capsys.readouterr().out) != is_notebook


def test_the_picture_in_the_manual_is_current(cli):
    cli("train-and-emit --target python --max-depth 2 --no-verify")
    cli("show model.json -o tree.svg")
    committed = Path(__file__).parents[2] / "docs" / "tree.svg"
    assert Path("tree.svg").read_bytes() == committed.read_bytes()
