import ast
import json
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings

import treecompile as tc
from tests.support.models import Split, balanced, chain, draft_of, model_of
from tests.support.programs import (
    COLUMN_OPERATORS,
    STEPPED_TARGETS,
    derived_model,
    operator_model,
    stepped_model,
)
from tests.support.random_models import models, random_model, seeds
from tests.support.running import assert_verifies, python_module, run, score_file, write
from treecompile.ir import Draft, Feature, Output, Target
from treecompile.ir.predicting.inputs import refused_cells
from treecompile.ir.predicting.reference import find_leaves
from treecompile.lowering.layouts import masks
from treecompile.lowering.rules import leaf_rules
from treecompile.probing import make_probes, raw_columns

FEATURES = [
    Feature("age"),
    Feature("BP", "category", ("HIGH", "7995")),
    Feature("zone", "category", (7995,)),
]
MODEL = model_of(
    Split(
        0, [50.5], Split(1, [0], [1, 0], [0, 1], True), Split(2, [0], [0, 1], [1, 0], True), True
    ),
    features=FEATURES,
    target=Target("drug", ("A", "B"), 2),
)

every_layout = pytest.mark.parametrize("layout", ["nested", "tables"])


def test_a_small_tree_reads_as_if_written_by_hand():
    assert """
def predict(row: Any) -> str:
    age, bp, zone = _read(row)
    if age <= 50.5:
        if bp == "HIGH":
            return "A"
        else:
            return "B"
    elif zone == 7995:
        return "B"
    else:
        return "A"
""" in tc.emit(MODEL, "python")["predict.py"]


@pytest.mark.parametrize(
    ("cut", "test"),
    [(3.0, "x <= 3:"), (math.nextafter(3, 0), "x < 3:"), (-5e-324, "x < 0:"), (0.1, "x <= 0.1:")],
)
def test_thresholds_are_the_shortest_that_are_exact(cut, test):
    assert test in tc.emit(model_of(Split(0, [cut], 1, 2, True)), "python")["predict.py"]


@pytest.mark.parametrize(
    "row",
    [
        {"zone": 1, "BP": "HIGH", "age": 30, "other": object()},
        (30.0, "HIGH", None),
        [Decimal(30), np.str_("HIGH"), np.int8(1)],
        [np.float32(30), "HIGH", True],
        [pd.NA, math.nan, pd.NA],
        pd.Series({"age": 30, "zone": 1, "BP": "HIGH"}),
        np.array([30, "HIGH", 1], object),
    ],
)
@every_layout
def test_forms_of_row(row, layout):
    module = python_module(MODEL, layout=layout)
    assert (module.predict(row), module.predict_proba(row)) == ("A", [1, 0])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"age": 30, "zone": 1}, "no 'BP'"),
        ([30, "HIGH"], "one value for each"),
        ("abc", "one value for each"),
        (["30", "HIGH", 1], "'age' takes a number, not '30'"),
        ([30, 7995, 1], "'BP' takes text, not 7995"),
        ([30, "HIGH", "7995"], "'zone' takes a number, not '7995'"),
        ([[30], "HIGH", 1], "'age' takes a number"),
    ],
)
@every_layout
def test_a_bad_row_is_named(row, message, layout):
    with pytest.raises(ValueError, match=message):
        python_module(MODEL, layout=layout).predict(row)


@pytest.mark.parametrize("classes", [(3, 7), (False, True), ("3", "7"), (0.5, 2.0)])
def test_labels_keep_their_type(classes):
    model = model_of([0, 1], [0.5, 0.5], target=Target("y", classes, 2))
    labels = [
        python_module(model).predict([0]),
        *(each.predict([[0]]).tolist()[0] for each in (model, tc.compile(model))),
    ]
    assert list(map(repr, labels)) == [repr(classes[1])] * 3


@every_layout
@settings(max_examples=30)
@given(models)
def test_the_file_is_python_3_8_with_the_standard_library_alone(layout, model):
    code = tc.emit(model, "python", layout=layout)["predict.py"]
    nodes = list(ast.walk(ast.parse(code, feature_version=(3, 8))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {a.name for node in nodes if isinstance(node, ast.Import) for a in node.names}
    assert {module.split(".")[0] for module in modules} <= sys.stdlib_module_names


@settings(max_examples=60)
@given(models)
def test_the_walk_that_very_large_models_take(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(masks, "_MOST_BYTES", 0)
        assert "_MASKS" not in tc.emit(model, "python", layout="tables")["predict.py"]
        assert_verifies(model, "python-tables")


@pytest.fixture
def spread(tmp_path, monkeypatch):
    """Files of every shape, and their models by module name."""
    written = {}
    for seed in range(45):
        model, name = random_model(seed)[0], f"model_{seed}"
        monkeypatch.setattr(masks, "_MOST_BYTES", 0 if seed % 3 == 2 else 2**25)
        options = {
            "layout": "tables" if seed % 3 else "nested",
            "explain": seed % 2 == 0 and not model.forest.linear,
        }
        write(tmp_path, tc.emit(model, "python", name=name, **options))
        written[name] = model
    others = [*map(derived_model, range(12)), *map(stepped_model, STEPPED_TARGETS)]
    for k, model in enumerate([*others, *map(operator_model, COLUMN_OPERATORS)]):
        options = {"layout": ["nested", "tables"][k % 2], "explain": k < 6}
        write(tmp_path, tc.emit(model, "python", name=f"steps_{k}", **options))
        written[f"steps_{k}"] = model
    return written


@pytest.mark.parametrize(
    "command",
    [["ruff", "check", "--isolated", "--select=E4,E7,E9,F"], ["mypy", "--strict"]],
    ids=["ruff", "mypy"],
)
def test_the_files_pass_linters(tmp_path, spread, command):
    pytest.importorskip(command[0])
    run(sys.executable, "-m", *command, ".", cwd=tmp_path)


def test_the_files_run_on_python_3_8(tmp_path, spread):
    oldest = os.environ.get("TREECOMPILE_PYTHON_3_8")
    if not oldest:
        pytest.skip("TREECOMPILE_PYTHON_3_8 does not name a Python 3.8")
    rows = {}
    for name, model in spread.items():
        encoded = make_probes(model, 100).encoded
        encoded = encoded[~refused_cells(model.columns, encoded).any(axis=1)][:50]
        rows[name] = list(zip(*(c.tolist() for c in raw_columns(model, encoded)), strict=True))
    script = (
        "import json, sys; assert sys.version_info[:2] == (3, 8); "
        "print(json.dumps({name: list(map(__import__(name).predict, rows)) "
        "for name, rows in json.load(sys.stdin).items()}))"
    )
    given = json.dumps(rows, default=str)  # which writes dates in ISO 8601
    answers = json.loads(run(oldest, "-c", script, cwd=tmp_path, input=given))
    for name, model in spread.items():
        expected = model.predict(rows[name])
        if model.classes:
            assert answers[name] == expected.tolist()
        else:
            np.testing.assert_allclose(answers[name], expected, rtol=1e-12, atol=1e-12)


@every_layout
def test_threads_share_a_module(layout):
    predict = python_module(model_of(*[balanced(5)] * 20, divisor=20), layout=layout).predict
    rows = [[k % 32] for k in range(5000)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(predict, rows)) == [row[0] for row in rows]


@pytest.mark.parametrize(
    ("n_trees", "depth", "is_tables"),
    [(30, 4, True), (29, 4, False), (30, 3, False), (30, 8, False)],
)
def test_auto_gives_tables_only_for_many_trees_of_a_middling_size(n_trees, depth, is_tables):
    model = model_of(*[balanced(depth)] * n_trees)
    assert ("_MASKS" in tc.emit(model, "python")["predict.py"]) == is_tables
    assert "_MASKS" not in tc.emit(model, "python", layout="nested")["predict.py"]


def test_the_file_scores_csv(tmp_path):
    content = '\ufeffzone,id, BP ,age\r\n1,"a,b", HIGH,30\r\n\r\n7995,b,?,60\r\n,c,7995,NA\r\n'
    assert score_file(tmp_path, MODEL, content).stdout == b"prediction\nA\nB\nA\n"


def test_labels_in_its_csv_cannot_run_as_formulas(tmp_path):
    model = model_of(Split(0, [0], [1, 0], [0, 1]), target=Target("y", ("=1+1", "b"), 2))
    assert score_file(tmp_path, model, "x\n0\n1\n").stdout == b"prediction\n'=1+1\nb\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "one column 'age'"),
        ("age;BP;zone\n", "one column 'age'"),
        ("age,BP,zone\n1,HIGH\n", "line 2: 2 cells"),
        ("age,BP,zone\n1,HIGH,1\nold,HIGH,1\n", "line 3: 'age' takes a plain number, not 'old'"),
    ],
)
def test_bad_csv_is_named(tmp_path, content, message):
    done = score_file(tmp_path, MODEL, content)
    assert done.returncode == 1
    assert message in done.stderr.decode()


@pytest.mark.parametrize("mask_bytes", [0, 2**25])
def test_leaves_of_many_classes_hold_no_zeros(monkeypatch, mask_bytes):
    monkeypatch.setattr(masks, "_MOST_BYTES", mask_bytes)
    leaves = np.eye(300) / 3 + np.eye(300, k=7)
    trees = [Split(0, [k], leaves[k], leaves[299 - k]) for k in range(50)]
    model = model_of(*trees, target=Target("y", tuple(range(300)), 300))
    assert len(tc.emit(model, "python", layout="tables")["predict.py"]) < 30_000
    assert_verifies(model, "python-tables")


def tree_of(leaves, first=0):
    """A balanced tree on x, whose k-th leaf is reached by k."""
    if len(leaves) == 1:
        return leaves[0]
    half = len(leaves) // 2
    below, above = tree_of(leaves[:half], first), tree_of(leaves[half:], first + half)
    return Split(0, [first + half - 0.5], below, above)


@pytest.mark.parametrize("explain", [False, True])
@every_layout
def test_the_size_of_one_tree_does_not_grow_with_classes_that_a_leaf_lacks(layout, explain):
    leaves = (np.eye(400) + np.eye(400, k=7)) / 2
    model = model_of(tree_of(list(leaves)), target=Target("y", tuple(range(400)), 400))
    assert len(tc.emit(model, "python", layout=layout, explain=explain)["predict.py"]) < 250_000
    report = tc.verify(model, targets="python", layout=layout, explain=explain)
    assert report.ok, str(report)


def test_rules_do_not_repeat_a_long_set_for_each_leaf():
    shop = Feature("shop", "category", tuple(f"shop {k}" for k in range(4000)))
    tree = Split(1, [1999], tree_of([float(k) for k in range(500)]), -1.0)
    model = model_of(tree, features=[Feature("x"), shop])
    assert len(tc.emit(model, "python", explain=True)["predict.py"]) < 250_000
    rule = python_module(model, explain=True).rule([0, "shop 5"])
    assert rule.endswith("shop 99 or 1,900 others (or missing) and x <= 0.5 (or missing)")


@settings(max_examples=40)
@given(seeds)
def test_the_rule_is_that_of_the_leaf(seed):
    model = random_model(seed, most_trees=1)[0]
    assume(model.forest.linear is None)
    encoded = make_probes(model, 20).encoded[::3]
    encoded = encoded[~refused_cells(model.columns, encoded).any(axis=1)]
    rows = zip(*(column.tolist() for column in raw_columns(model, encoded)), strict=True)
    rules, leaves = leaf_rules(model), find_leaves(model.forest, encoded, np.array([0]))[0]
    assert list(map(python_module(model, explain=True).rule, rows)) == [rules[k] for k in leaves]


@pytest.mark.parametrize("n_classes", [1, 3])
def test_trees_that_do_not_fill_the_last_turn_of_the_loop(n_classes):
    drafts = [draft_of(Split(0, [k % 9], k / 7, -k / 3), k % n_classes) for k in range(263)]
    target = Target("y", tuple(range(3)), 3) if n_classes == 3 else Target("y")
    model = replace(model_of(0), forest=Draft.join(drafts).finish(), output=Output((target,)))
    assert_verifies(model, "python-tables")


@pytest.mark.parametrize(
    "tree", [chain(159), chain(160), chain(8, False), balanced(7), balanced(3)]
)
@pytest.mark.parametrize("n_trees", [2, 130])
def test_path_codes_and_leaf_words_at_their_limits(tree, n_trees):
    others = [Split(0, [k + 0.25], k / 7, 1.0, missing_right=True) for k in range(n_trees - 2)]
    assert_verifies(model_of(1.5, *others, tree), "python-tables")


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("refuses_missing", [False, True])
def test_masks_refuse_a_category_by_name(explain, refuses_missing):
    strict = {"refuses_unknown": True, "refuses_missing": refuses_missing}
    features = [Feature(name, "category", ("a", "b"), **strict) for name in ("p", "q", "unread")]
    model = model_of(Split(0, [0], 1, 2, True), Split(1, [0], 4, 8, True), features=features)
    predict = python_module(model, layout="tables", explain=explain).predict
    assert predict(["a", "b", "a"]) == 9
    for place, feature in enumerate(features):
        for value in ["c", None] if refuses_missing else ["c"]:
            with pytest.raises(ValueError, match=f"refuses {value!r} for {feature.name!r}"):
                predict([value if k == place else "a" for k in range(3)])
    assert refuses_missing or predict([math.nan, None, None]) == 10


def test_whole_numbers_and_those_between_them_find_their_masks():
    model = model_of(
        *(Split(0, [cut], 0, 2.0**k) for k, cut in enumerate([-2.5, 0, 0.5, 7, 1e300]))
    )
    assert "_WHOLE_0" in tc.emit(model, "python", layout="tables")["predict.py"]
    rows = [[x] for x in (*np.arange(-6, 11, 0.25).tolist(), 3, True, -0.0, math.inf, None)]
    predict = python_module(model, layout="tables").predict
    assert list(map(predict, rows)) == model.predict(rows).tolist()


@pytest.mark.parametrize(("depth", "n_planes"), [(5, 4), (6, 8)])
def test_path_codes_take_no_more_planes_than_the_splits_fill(depth, n_planes):
    assert masks.path_codes(model_of(*[balanced(depth)] * 20).forest).bytes_per_tree == n_planes


@settings(max_examples=100)
@given(seeds)
def test_each_leaf_of_a_tree_has_its_own_path_code(seed):
    forest = random_model(seed, depth=7)[0].forest
    assume(len(forest.splits))
    codes = masks.path_codes(forest).leaf_keys[forest.leaves]
    assert len(set(zip(forest.tree[forest.leaves], codes, strict=True))) == len(forest.leaves)


def test_a_plain_model_has_no_helper_that_it_does_not_call():
    for seed in range(40):
        code = tc.emit(random_model(seed)[0], "python", layout=["nested", "tables"][seed % 2])
        tree = ast.parse(code["predict.py"])
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
        defined |= {node.id for node in names if node.id.isupper()}
        read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        assert {name for name in defined - read if name.startswith("_")} == set()


def test_the_header_says_refusals_and_assumptions_in_words():
    largest = sys.float_info.max
    features = [Feature("x", limits=(-largest, largest)), Feature("z", limits=(0, largest))]
    model = replace(model_of(1, features=features), assumptions=("Columns go by position.",))
    code = tc.emit(model, "python")["predict.py"]
    assert "number; refuses infinity;" in code
    assert "refuses numbers below 0 and plus infinity" in code
    assert "#   Columns go by position.\n" in code


def test_long_sets_of_categories_take_tables():
    feature = Feature("x", "category", tuple(range(10_000)))
    rare, common = ([Split(0, [k, k + size], 0, 1) for k in range(100)] for size in (2, 9000))
    assert "x in {" in tc.emit(model_of(*rare, features=[feature]), "python")["predict.py"]
    assert len(tc.emit(model_of(*common, features=[feature]), "python")["predict.py"]) < 500_000


def test_a_large_model_takes_tables_and_is_refused_as_nested_ifs():
    model = model_of(*[balanced(12)] * 25)
    assert python_module(model).predict([7]) == 7 * 25
    with pytest.raises(tc.TreecompileError, match="lines of nested Python.*layout='tables'"):
        tc.emit(model, "python", layout="nested")
