"""Reasons, from generated Python, the compiled model and `predict`, against LightGBM's own."""

import io
from dataclasses import replace
from datetime import datetime

import lightgbm
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from sklearn.compose import TransformedTargetRegressor
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.programs import ratio_model, stepped_model
from tests.support.running import python_module
from tests.support.tables import classes_of, mixed_table
from treecompile.cli.commands import treecompile
from treecompile.compiled import reasons
from treecompile.ir import Feature, Output, Target

FRAME, AMOUNT = mixed_table()
FRAME = FRAME.rename(columns={"Monthly Charges": "charges"}).astype({"city": "category"})
FRAME = FRAME.select_dtypes(["number", "category"])
ROWS = FRAME[:40]
SETTINGS = {"n_estimators": 8, "num_leaves": 6, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}


def boosted(classes):
    if classes is None:
        return lightgbm.LGBMRegressor(**SETTINGS).fit(FRAME, AMOUNT)
    return lightgbm.LGBMClassifier(**SETTINGS).fit(FRAME, classes_of(AMOUNT, classes))


def as_table(lists):
    return pd.DataFrame([(index, *reason) for index, row in enumerate(lists) for reason in row])


def predicted(tmp_path, model, rows, *options, status=0):
    tc.load(model).save(tmp_path / "model.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["predict", str(tmp_path / "model.json"), str(tmp_path / "rows.csv"), *options]
    result = CliRunner().invoke(treecompile, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    ("classes", "outcomes"),
    [
        (["approved", "declined"], {"approved": (0, -1), "declined": (0, 1)}),
        ([0, 1, 2], {0: (0, 1), 2: (2, 1)}),
        (None, {"lower": (0, -1), "higher": (0, 1)}),
    ],
)
def test_only_what_pushed_toward_an_outcome_is_listed(classes, outcomes, tmp_path):
    source = boosted(classes)
    shap = source.predict(ROWS, pred_contrib=True).reshape(len(ROWS), -1, FRAME.shape[1] + 1)
    module, fast = python_module(tc.load(source), explain=True), tc.compile(source, explain=True)
    for toward, (score, sign) in outcomes.items():
        many = fast.reasons(ROWS, 2, toward)
        table = predicted(tmp_path, source, ROWS, "--reasons", "2", "--toward", str(toward))
        for index, row in enumerate(ROWS.to_dict("records")):
            pushes = pd.Series(sign * shap[index, score, :-1], FRAME.columns)
            expected = pushes[pushes > 0].nlargest(2)
            cells = table.iloc[index]
            written = [[cells[f"reason_{k}{p}"] for p in ("", "_value", "_shap")] for k in (1, 2)]
            written = [reason for reason in written if pd.notna(reason[0])]
            one = fast.reasons(row, 2, toward=toward)
            for found in (module.reasons(row, 2, toward=toward), many[index], one, written):
                assert [name for name, _, _ in found] == list(expected.index)
                assert [shap for _, _, shap in found] == pytest.approx(list(expected))
            for name, value, _ in many[index]:
                assert value == row[name] or (pd.isna(value) and pd.isna(row[name]))


@pytest.mark.parametrize("classes", [["approved", "declined"], [0, 1, 2], None])
def test_every_way_agrees_without_toward(classes, monkeypatch):
    model = tc.load(boosted(classes))
    module, fast = python_module(model, explain=True), tc.compile(model, explain=True)
    expected = [module.reasons(row) for row in ROWS.to_dict("records")]
    monkeypatch.setattr(reasons, "_SHAP_VALUES_PER_BLOCK", 50)
    stream = pa.Table.from_pandas(ROWS).to_reader(max_chunksize=15)
    without_c = reasons.Reasoner(model, None).lists(ROWS, 3, None, 0, None)
    for found in (fast.reasons(ROWS), fast.reasons(stream), without_c):
        pd.testing.assert_frame_equal(as_table(found), as_table(expected))
    assert fast.reasons(ROWS[:0]) == []


def test_values_are_the_users_own(tmp_path):
    features = [
        Feature("city", "category", ("Oslo", "Rome")),
        Feature("member", "category", (False, True)),
        Feature("since", "date"),
    ]
    trees = Split(0, [0], -4, 4), Split(1, [0], -2, 2), Split(2, [0], -1, 1)
    model = model_of(*trees, features=features)
    rows = pd.DataFrame({"city": ["=Lima"], "member": [True], "since": [datetime(2024, 5, 6, 7)]})
    assert tc.compile(model, explain=True).reasons(rows) == [
        [
            ("city", "=Lima", pytest.approx(4)),
            ("member", True, pytest.approx(2)),
            ("since", datetime(2024, 5, 6, 7), pytest.approx(1)),
        ]
    ]
    values = predicted(tmp_path, model, rows, "--reasons", "9").filter(like="_value")
    assert values.iloc[0].tolist() == ["'=Lima", True, "2024-05-06 07:00:00"]


def test_a_derived_column_is_a_reason_under_its_own_name():
    fast = tc.compile(ratio_model(), explain=True)
    assert fast.reasons([50, 1000])[0][:2] == ("ratio", 0.05)


def test_higher_means_a_higher_prediction_where_the_raw_score_runs_the_other_way():
    rows, speeds = pd.DataFrame({"power": [1.0, 2.0]}), [10.0, 50.0]
    source = TransformedTargetRegressor(
        DecisionTreeRegressor(), func=lambda y: 1 / y, inverse_func=lambda y: 1 / y
    )
    model = tc.load(source.fit(rows, speeds))
    for code in (python_module(model, explain=True), tc.compile(model, explain=True)):
        assert code.reasons([2.0], toward="higher") == [("power", 2, pytest.approx(0.04))]
        assert code.reasons([2.0], toward="lower") == []


def test_rounding_error_is_no_reason():
    level = Split(1, [0], Split(1, [-1], 0.1, 0.1), 0.1)
    model = model_of(Split(0, [0], level, 0.7), features=[Feature("a"), Feature("b")])
    for code in (python_module(model, explain=True), tc.compile(model, explain=True)):
        for b in (-2, -0.5, 1):
            assert [name for name, _, _ in code.reasons([-1, b])] == ["a"]


def test_each_target_has_its_own_reasons(tmp_path):
    model = model_of(Split(0, [0], [-1, 3], [1, -3]), target=Target("y", (0, 1), 2))
    model = replace(model, output=Output((Target("a"), Target("b"))))
    for code in (python_module(model, explain=True), tc.compile(model, explain=True)):
        assert code.reasons([5], toward="lower") == []
        assert code.reasons([5], toward="lower", target=1) == [("x", 5, pytest.approx(3))]
    table = predicted(tmp_path, model, pd.DataFrame({"x": [5]}), "--reasons", "1")
    assert table.filter(like="_shap").iloc[0].to_dict() == pytest.approx(
        {"reason_a_1_shap": 1, "reason_b_1_shap": -3}
    )


def test_a_stack_with_as_many_members_as_classes_has_no_reasons():
    with pytest.raises(tc.TreecompileError, match="combines several models"):
        tc.compile(stepped_model("stack"), explain=True)


def test_refusals(tmp_path):
    model, rows = model_of(Split(0, [0], -1, 1)), pd.DataFrame({"x": [5]})
    fast = tc.compile(model, explain=True)
    with pytest.raises(ValueError, match="one of .'lower', 'higher'., not 'up'"):
        python_module(model, explain=True).reasons([5], toward="up")
    with pytest.raises(tc.TreecompileError, match="toward='up' .* 'lower', 'higher'"):
        fast.reasons([5], toward="up")
    with pytest.raises(tc.TreecompileError, match="most=-1"):
        fast.reasons([5], -1)
    with pytest.raises(tc.TreecompileError, match="target=1"):
        fast.reasons([5], target=1)
    with pytest.raises(tc.TreecompileError, match="explain=True"):
        tc.compile(model).reasons([5])
    assert "Add --reasons N" in predicted(tmp_path, model, rows, "--toward", "lower", status=2)
    assert "--toward up" in predicted(tmp_path, model, rows, "--reasons=1", "--toward=up", status=2)
