"""What training was told about a file holds when its model is shown."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc
from tests.showing.test_why import table


@pytest.fixture
def frame(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(20, size=60), "w": rng.integers(1, 9, size=60)})
    frame["y"] = np.where(frame["x"] + rng.integers(10, size=60) > 14, "a", "b")
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize("class_weight", [None, {"a": 3, "b": 1}])
def test_a_split_is_explained_with_the_weights_that_chose_it(cli, frame, class_weight):
    cli("train t.csv --max-depth 1 --weight w" + " --class-weight a=3" * bool(class_weight))
    peer = DecisionTreeClassifier(max_depth=1, class_weight=class_weight)
    peer = peer.fit(frame[["x"]], frame["y"], frame["w"]).tree_
    weight, impurity = peer.weighted_n_node_samples, peer.impurity
    shown = cli("show model.json").stdout
    assert f"(weight {weight[0]:.0f}," in shown and "rows" not in shown
    [cells] = table(cli("show model.json --data t.csv").stdout.splitlines()).values()
    expected = [weight[1], impurity[1], weight[2], impurity[2], impurity[0]]
    assert cells[:5] == pytest.approx(expected, abs=1e-4)


def test_a_report_scores_by_weight_if_the_data_has_any(cli, frame):
    cli("train t.csv --max-depth 1 --weight w")
    predicted = tc.load("model.json").predict(frame)
    frame.rename(columns={"w": "v"}).to_csv("other.csv", index=False)
    for data, weights, sentence in [
        ("t.csv", frame["w"], "weighted by &#39;w&#39;"),
        ("other.csv --weight v", frame["w"], "weighted by &#39;v&#39;"),
        ("other.csv", None, "count equally"),
    ]:
        cli(f"show model.json -o report.html --data {data}")
        page = Path("report.html").read_text("utf-8")
        accuracy = accuracy_score(frame["y"], predicted, sample_weight=weights)
        assert (
            re.search(r'"figures">\n.*accuracy<td class="number">(.*)', page)[1]
            == f"{accuracy:.3f}"
        )
        assert sentence in page
    assert "no column 'v'" in cli("show model.json --data t.csv --weight v", 2).stderr
    frame.assign(w=-1).to_csv("other.csv", index=False)
    assert "Row 1 of the data needs" in cli("show model.json --data other.csv", 2).stderr


@pytest.fixture
def with_sentinel(cli):
    rows = "x,y\n" + "1,a\n2,a\n8,b\n9,b\n-200,b\n" * 3
    Path("t.csv").write_text(rows)
    Path("gaps.csv").write_text(rows.replace("-200", ""))
    cli("train t.csv --na=-200.0")
    cli("train gaps.csv -o gaps.json")
    return tc.load("model.json")


@pytest.mark.parametrize("options", ["", "--rules", "--data {}"])
def test_a_sentinel_is_shown_as_a_gap_is(cli, with_sentinel, options):
    lines = cli(f"show model.json {options.format('t.csv')}").stdout.splitlines()
    assert lines.pop(1) == "-200 counts as missing"
    assert lines == cli(f"show gaps.json {options.format('gaps.csv')}").stdout.splitlines()


def test_the_form_takes_a_sentinel_for_missing(with_sentinel, opened):
    page = opened(with_sentinel)
    for typed, expected in ("-200", "b"), ("-199", "a"):
        page.fill("#feature-0", typed)
        assert page.inner_text("#answer .prediction") == expected
