import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import treecompile as tc

OLD = Path(__file__).parent / "old_versions"
BINARY, LINEAR = ((OLD / f"3.3.5-{name}.txt").read_text() for name in ("binary", "linear"))


def load_text(text, folder):
    (folder / "model").write_bytes(text.encode())
    return tc.load(folder / "model")


def changed(field, value):
    """The first such line holds `value`, in which {} stands for all but its first number."""
    pattern = re.compile(rf"^{field}=\S*(.*)$", re.MULTILINE)
    return pattern.sub(lambda line: f"{field}={value.format(line[1])}", BINARY, count=1)


@pytest.mark.parametrize("path", sorted(OLD.glob("*.txt")), ids=lambda path: path.name)
def test_files_of_old_versions_answer_as_those_versions_did(path):
    recorded = json.loads((OLD / f"{path.name.split('-')[0]}.expected").read_text())
    model, rows = tc.load(path), np.array(recorded["rows"])
    expected = np.array(recorded["files"][path.name])
    ours = model.predict_proba(rows) if model.classes else model.predict(rows)
    np.testing.assert_allclose(ours[:, 1] if ours.ndim > expected.ndim else ours, expected, 1e-12)
    assert "not compared with LightGBM" in model.provenance


def test_files_need_no_library():
    script = (
        "import sys; sys.modules['lightgbm'] = None; import treecompile as tc; tc.load(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, OLD / "3.3.5-binary.txt"], check=True)


def test_a_file_that_went_through_a_windows_editor(tmp_path):
    edited = load_text("\ufeff" + BINARY.replace("\n", "\r\n"), tmp_path)
    assert tc.emit(edited, "sql") == tc.emit(load_text(BINARY, tmp_path), "sql")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("version", "v5", "format v5"),
        ("label_index", "0\nnovelty=1", "unknown field 'novelty'"),
        ("shrinkage", "1\nnovelty=1", "unknown field 'novelty'"),
        ("shrinkage", "1\nshrinkage=1", "repeated lines"),
        ("objective", "novel", "objective 'novel'"),
        ("objective", "binary sigmoid:1 novelty:2", "unknown field 'novelty'"),
        ("objective", "binary sigmoid:-1", "options"),
        ("objective", "multiclass num_class:3", "classes"),
        ("decision_type", "16{}", "decision_type"),
        ("tree_sizes", "1 1{}", "lists 3 trees, but holds 2"),
        ("num_class", "9" * 12, "classes"),
        ("max_feature_idx", "9" * 12, "features"),
        ("num_leaves", "9" * 12, "leaf_value"),
        ("num_cat", "9" * 12, "category sets"),
        ("left_child", "0{}", "cycle"),
        ("left_child", "3{}", "left_child"),
        ("right_child", "-5{}", "right_child"),
        ("split_feature", "-1{}", "split_feature"),
        ("split_feature", "2{}", "split_feature"),
        ("threshold", "nan{}", "thresholds"),
        ("leaf_value", "inf{}", "not finite"),
        ("cat_boundaries", "1{}", "category sets"),
    ],
)
def test_a_fault_is_named(field, value, message, tmp_path):
    with pytest.raises(tc.TreecompileError, match=message):
        load_text(changed(field, value), tmp_path)


def test_a_file_cut_off_anywhere_is_refused(tmp_path):
    # LightGBM's command line ends its files here, so that is the one cut that cannot show.
    whole_ones = {BINARY.strip(), BINARY.partition("pandas_categorical")[0].strip()}
    for length in [*range(1, len(BINARY), 11), *range(len(BINARY) - 50, len(BINARY))]:
        if BINARY[:length].strip() not in whole_ones:
            with pytest.raises(tc.TreecompileError):
                load_text(BINARY[:length], tmp_path)


def test_damage_gives_a_model_or_a_refusal_and_nothing_else(tmp_path):
    strange = ["", "-1", "7", "9" * 11, "9" * 30, "1e308", "nan", "x"]
    words = re.finditer(r"(?<=[= :])[^\s=:]+", LINEAR.partition("end of trees")[0])
    damaged = [LINEAR[: w.start()] + new + LINEAR[w.end() :] for w in words for new in strange]
    n_refused = 0
    for text in damaged:
        try:
            load_text(text, tmp_path).predict([[0, 1], [np.nan, np.nan]])
        except tc.TreecompileError:
            n_refused += 1
    assert n_refused > len(damaged) / 3
