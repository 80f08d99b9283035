"""What the cells of a training column turn into."""

import math

import numpy as np
import pandas as pd
import pytest

from treecompile.errors import TreecompileError

MANY = ["1", "2"] * 300  # more than the lines that the layout is judged from


def column(cells, name="x", sep="\t"):
    rows = (sep.join([cell, "u", "ab"[row % 2]]) for row, cell in enumerate(cells))
    return "\n".join([sep.join([name, "other", "y"]), *rows])


def labels(cells):
    return "x,y\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells))


def values(series):
    return [None if pd.isna(value) else value for value in series.tolist()]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "?", "", "NA", "n/a", "NaN", "2"], [1, None, None, None, None, None, 2]),
        (["inf", "-Infinity", "1e400", "1"], [math.inf, -math.inf, math.inf, 1]),
        (["$65,548 ", "-$3", "$-4.50", "($7)", "8-", "0"], [65548, -3, -4.5, -7, -8, 0]),
        (["12%", "\u22123.5 %", "0"], [12, -3.5, 0]),
        (["1.234,5 €", "1.500"], [1234.5, 1500]),
        (["12,34,567", "1'000", "1,500"], [1234567, 1000, 1500]),
        (["1.500", "2.250"], [1.5, 2.25]),
        (["１２．５", "－３"], [12.5, -3]),
        ([*MANY * 4, " 07"], [*MANY * 4, "07"]),
        (["true"] * 5000 + ["maybe"], ["true"] * 5000 + ["maybe"]),
        (["?"] * 9000 + ["a"], [None] * 9000 + ["a"]),
        (["007", "1.5"], [7, 1.5]),
        (["true", "?", "FALSE"], [True, None, False]),
        (["NA", "None", "EU", "?"], ["NA", "None", "EU", None]),
        (["020", "120"], ["020", "120"]),
        ([*MANY, "007"], [*MANY, "007"]),
        ([""] * 600 + ["red", "NA"], [None] * 600 + ["red", "NA"]),
        (["yes", "no"], ["yes", "no"]),
        (['5" nail', "a"], ['5" nail', "a"]),
    ],
    ids=lambda cells: str(cells[-2:]),
)
def test_values(read, cells, expected):
    assert values(read(column(cells)).features["x"]) == expected


@pytest.mark.parametrize("first", ["u", '"u,v"'])
def test_a_late_leading_zero_is_found_in_its_own_column(read, first):
    table = read("c,m,n,y\n" + f"{first},1,2,a\n" * 40_000 + "u,3,04,b\n")
    assert table.features.iloc[-1].tolist() == ["u", 3, "04"]


@pytest.mark.parametrize("unit", ["", "%"])
@pytest.mark.parametrize("decimal", ".,")
def test_numbers_are_rounded_correctly(read, decimal, unit):
    numbers = np.random.default_rng(0).integers(2**62, size=500).view(np.float64).tolist()
    cells = [repr(number).replace(".", decimal) + unit for number in numbers]
    assert read(column(cells)).features["x"].tolist() == numbers


@pytest.mark.parametrize("numbers", [["1", "2"], MANY], ids=["early", "late"])
def test_a_stray_word_is_refused_with_both_remedies(read, numbers):
    content = column([*numbers, "lots"])
    message = f"Line {len(numbers) + 2} has 'lots' in the column 'x'.*na=.*lots.*categorical=..x"
    with pytest.raises(TreecompileError, match=message):
        read(content)
    assert values(read(content, na=("lots",)).features["x"])[-2:] == [2, None]
    assert values(read(content, categorical=["x"]).features["x"])[-2:] == ["2", "lots"]


@pytest.mark.parametrize(
    ("cell", "sep", "point", "comma"), [("1,500", "\t", 1500, 1.5), ("1.500", ";", 1.5, 1500)]
)
def test_an_unclear_decimal_mark_is_refused(read, cell, sep, point, comma):
    content = column(["2", cell], sep=sep)
    with pytest.raises(TreecompileError, match=f"Line 3 has '{cell}'.*decimal="):
        read(content)
    assert read(content, decimal=".").features["x"][1] == point
    assert read(content, decimal=",").features["x"][1] == comma


def test_another_column_settles_the_decimal_mark(read):
    assert read("x;z;y\n1.500;0,5;a\n2;1;b\n").features["x"].tolist() == [1500, 2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["12%", "0.12"], "same unit"), (["$1", "€1"], "same unit"), (["1.5", "2,5"], "decimal=")],
)
def test_mixed_spellings_are_refused(read, cells, message):
    with pytest.raises(TreecompileError, match=message):
        read(column(cells))


def test_callers_are_told_of_conversions(read):
    table = read("p,code,t,n,y\n12%,020,-200.0,1,a\n5%,120,3,2,b\n", na=("-200",))
    assert values(table.features["t"]) == [None, 3]
    assert table.column_notes == {
        "p": "12% is the number 12; -200 means missing",
        "code": "codes such as 020 are text, with their leading zeros",
        "t": "-200 means missing",
        "n": "-200 means missing",
    }


@pytest.mark.parametrize(
    ("cells", "remark"),
    [
        (["NA", "EU"], "NA is a category"),
        (["None", "1", "2"], "None is read as missing"),
        (["Red", "red"], "'Red' and 'red' are different"),
        ([f"{n} kg" for n in range(9)], "remove the unit"),
    ],
)
def test_doubtful_readings_are_announced(read, cells, remark):
    assert remark in read(column(cells)).notes[-1]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("customer_id", ["17", "4", "99"], "identifiers"),
        ("", [str(n) for n in range(30)], "row numbers"),
        ("comment", [f"a remark, number {n}" for n in range(30)], "free text"),
        ("day", ["2024-01-31T09:00Z", "2024-01-31T10:00Z"], "dates with a time zone"),
        ("day", ["3/27/18", "3/28/18"], "date_format"),
        ("spare", ["", "?"], "no values"),
    ],
)
def test_left_out_with_the_reason(read, name, cells, reason):
    table = read(column(cells, name))
    assert list(table.features) == ["other"]
    assert table.notes[-1].startswith(f"Left out {name or 'column_1'!r}")
    assert reason in table.notes[-1]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["10", "9", "?", "9.0"], [9, 10]),
        (["1.5", "2"], [1.5, 2.0]),
        (["2024-01-31", "2024-02-01"], ["2024-01-31", "2024-02-01"]),
        ([str(2**53), str(2**53 + 1)], [str(2**53), str(2**53 + 1)]),
    ],
)
def test_categorical(read, cells, categories):
    found = read(column(cells), categorical=["x"]).features["x"].cat.categories.tolist()
    assert repr(found) == repr(categories)


def test_ordered(read):
    content = column(["high", "low", "?"])
    x = read(content, ordered={"x": ["low", "mid", "high"]}).features["x"]
    assert (x.cat.ordered, x.cat.codes.tolist()) == (True, [2, 0, -1])
    x = read(column(["1", "3.0"]), ordered={"x": ["3", "1"]}).features["x"]
    assert (x.cat.categories.tolist(), x.cat.codes.tolist()) == ([3, 1], [1, 0])
    with pytest.raises(TreecompileError, match="Line 2 has 'high'.*ordered= gives only"):
        read(content, ordered={"x": ["low", "mid"]})
    with pytest.raises(TreecompileError, match="each value of 'x' once"):
        read(content, ordered={"x": ["low", "high", "low"]})


@pytest.mark.parametrize(
    ("cells", "given", "task", "expected"),
    [
        (["NA", "EU"], None, "classification", ["NA", "EU"]),
        (["True", "false"], None, "classification", [True, False]),
        (["1", "2.0", "3"] * 2, None, "classification", [1, 2, 3] * 2),
        (["01", "02"], None, "classification", ["01", "02"]),
        (["100", "250", "175"], None, "regression", [100.0, 250.0, 175.0]),
        (["0.5", "1"], None, "regression", [0.5, 1.0]),
        (["0", "1"], "regression", "regression", [0.0, 1.0]),
        (["100", "250", "175"], "classification", "classification", [100, 250, 175]),
        (["1", "2", "3+"], "classification", "classification", ["1", "2", "3+"]),
    ],
)
def test_labels_and_task(read, cells, given, task, expected):
    table = read(labels(cells), task=given)
    assert (table.task, repr(table.labels.tolist())) == (task, repr(expected))


@pytest.mark.parametrize(
    ("cells", "task", "message"),
    [
        (["a", "", "b", "?"], None, "missing in 2 rows, first on line 3.*skip_unlabelled=True"),
        (["1", "NA", "2"], None, "missing in 1 row"),
        (["a", "a"], None, "'a' in every row"),
        (["1.5", "inf"], None, "infinite on line 3"),
        (["1", "2", "3+"], None, "Line 4 has '3\\+'.*task='classification'"),
        (["a", "b"], "regression", "Line 2 has 'a'.*a number is expected"),
        ([f"name {n}" for n in range(30)], None, "30 different values"),
    ],
)
def test_refuses_labels(read, cells, task, message):
    with pytest.raises(TreecompileError, match=message):
        read(labels(cells), task=task)


def test_rows_without_a_label_are_skipped_on_request(read):
    table = read("c,y\nu,1\nv,\nw,2\n", skip_unlabelled=True)
    assert table.features["c"].cat.categories.tolist() == ["u", "w"]
    assert table.labels.to_dict() == {0: 1, 1: 2}
    assert "Skipped 1 row without a label." in table.notes


def test_notes(read):
    table = read("n,c,y,z\n1,u,a,0\n?,v,b,0\n", drop=["z"])
    assert table.notes[0].startswith("Read 2 rows of 4 columns from ")
    assert table.notes[1:] == [
        "Label: 'y' (the last column; label= picks another).",
        "Task: classification into 2 classes (inferred).",
        "Numbers (1): 'n'.",
        "Categories (1): 'c'.",
        "With missing values (1): 'n'.",
    ]
