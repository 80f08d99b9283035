"""`predict` on files as people and programs save them, in and out."""

import gzip
import io
import re
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from tests.support.models import Split, balanced, model_of
from treecompile.cli import predicting
from treecompile.compiled import scorer
from treecompile.ir import Feature
from treecompile.tables.files.csv_text import CsvSpeller

pytestmark = pytest.mark.filterwarnings("ignore:The .float_precision. argument")

UNSEEN, MISSING = "unseen", "missing"


def save_model_of(*categories, **fields):
    """A model whose answer is the code of the category, or one or two more than the last."""
    feature = Feature("c", "category", categories, **fields)
    steps = [Split(0, [code], 0, 1, missing_right=True) for code in range(len(categories))]
    model_of(*steps, Split(0, [], 0, 1, missing_right=True), features=[feature]).save("m.json")
    return [*categories, UNSEEN, MISSING]


def answers(result):
    return pd.read_csv(io.StringIO(result.stdout), float_precision="round_trip")["prediction"]


def save_cells(*cells):
    Path("t.csv").write_text("n,c\n" + "".join(f"1,{cell}\n" for cell in cells), encoding="utf-8")


@pytest.mark.parametrize(
    ("known", "meanings"),
    [
        (("yes", "no"), {"Yes": "yes", "YES ": "yes", "maybe": UNSEEN, "NA": MISSING, "": MISSING}),
        (("Zürich", "St Gallen"), {"Zu\u0308rich": "Zürich", "st\u00a0 gallen": "St Gallen"}),
        (("Red", "red"), {"Red": "Red", " red": "red"}),
        (("b", "b ", " b"), {"b": "b", "b ": "b ", " b": " b", '" b"': " b", ' "b"': "b"}),
        (("None", "Attic"), {"none": "None", "NA": MISSING}),
        (("True", "False"), {"TRUE": "True", "false": "False"}),
        (("02134", "10001"), {"2134.0": "02134", "10001.0": "10001", "99.0": UNSEEN}),
        (("1.0", "1.1", "20", "x"), {"1": "1.0", "1.10": UNSEEN, "020": UNSEEN}),
        (("", "a"), {"": "", "?": MISSING}),
    ],
)
@pytest.mark.parametrize("odd_line", ["", ",\n"])
def test_a_cell_means_the_one_category_that_fits(cli, known, meanings, odd_line):
    meaning_of = save_model_of(*known)
    save_cells(*meanings)
    Path("t.csv").write_bytes(Path("t.csv").read_bytes() + odd_line.encode())
    found = [meaning_of[int(code)] for code in answers(cli("predict m.json t.csv"))]
    assert found == list(meanings.values())


@pytest.mark.parametrize(
    ("known", "cell", "message"),
    [
        (("Red", "red"), "RED", "any of the categories 'Red', 'red'"),
        (("b ", " b"), "b", "any of the categories"),
        (("Na", "K"), "NA", "missing or the category 'Na'.*--na NA"),
        (("020", "0020"), "20.0", "any of the categories"),
        (("020", "a"), "20", "knows '020'.*with its zeros"),
        (("1.10", "a"), "1.1", "knows '1.10'.*with its zeros"),
        (("123456789012345", "a"), "1.23457E+14", "with all its digits"),
        (("9007199254740993", "a"), "9007199254740992.0", "with all its digits"),
    ],
)
def test_a_cell_that_could_mean_several_things_is_refused(cli, known, cell, message):
    save_model_of(*known)
    save_cells(known[0], cell)
    assert re.search(f"Line 3 has .*{message}", cli("predict m.json t.csv", status=2).stderr)


def test_a_word_that_is_named_as_missing_is_no_category(cli):
    save_model_of("Na", "K")
    save_cells("NA", "Na")
    assert answers(cli("predict m.json t.csv --na NA")).tolist() == [3, 0]


def test_the_run_ends_with_a_count_for_each_column(cli, monkeypatch):
    monkeypatch.setattr(predicting, "_ANSWERS_PER_BLOCK", 2)
    features = [Feature("city", "category", ("Oslo",)), Feature("zone", "category", (1, 2))]
    model_of(1, features=features).save("m.json")
    Path("t.csv").write_text("City,zone\n" + "Rome,1\nOSLO,7\n,\nBonn,\nRiga,2\nBern,1\n" * 2)
    assert cli("predict m.json t.csv").stderr.splitlines() == [
        "Read the column 'City' as 'city'.",
        "In 'city', read 2 cells as a known category: 'OSLO' as 'Oslo'.",
        "In 'city', the model never saw the value of 8 cells, such as 'Rome', 'Bonn', 'Riga'.",
        "In 'zone', the model never saw the value of 2 cells, such as 7.",
    ]


@pytest.mark.parametrize(("cut", "full"), [(0.2, 1), (20, 100)])
def test_percentages_need_the_scale_of_a_model_that_learnt_plain_numbers(cli, cut, full):
    model_of(Split(0, [cut], 0, 1), features=[Feature("c")]).save("m.json")
    save_cells("12%", "20%", "32%")
    assert f"--full-percentage {full} if" in cli("predict m.json t.csv", status=2).stderr
    assert answers(cli(f"predict m.json t.csv --full-percentage {full}")).tolist() == [0, 0, 1]


def test_a_saved_index_is_no_feature(cli):
    model = model_of(Split(0, [5], 0, 1), features=[Feature("x0"), Feature("x1")])
    replace(model, positional=True).save("m.json")
    frame = pd.DataFrame({"a": [1, 9], "b": [9, 1]}, index=[7, 2])
    for name, save in ("t.csv", pd.DataFrame.to_csv), ("t.parquet", pd.DataFrame.to_parquet):
        save(frame, name)
        assert answers(cli(f"predict m.json {name}")).tolist() == [0, 1]
        save(frame[["a"]], name)
        assert "no column 'x0'" in cli(f"predict m.json {name}", status=2).stderr


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
@pytest.mark.parametrize(
    ("known", "cells", "expected"),
    [
        (("a", ""), ["a", "", None, "A"], ["a", "", MISSING, "a"]),
        (("a", "b"), ["", "NA", None], [UNSEEN, UNSEEN, MISSING]),
        (("a", "b"), [None, None], [MISSING, MISSING]),
        (("x\ry", "x\ny"), ["x\ry", "x\ny"], ["x\ry", "x\ny"]),
        (("02134", "7"), [2134, 7, None, 8], ["02134", "7", MISSING, UNSEEN]),
        (("02134", "7"), [2134.0, float("nan")], ["02134", MISSING]),
        ((False, True), [True, None, False], [True, MISSING, False]),
    ],
)
def test_a_schema_says_what_is_missing(cli, name, known, cells, expected):
    meaning_of = save_model_of(*known)
    save = pa.parquet.write_table if name == "t.parquet" else pa.feather.write_feather
    save(pa.table({"c": cells, "ignored": [[1]] * len(cells)}), name)
    assert [meaning_of[int(code)] for code in answers(cli(f"predict m.json {name}"))] == expected


def test_a_file_that_polars_wrote(cli):
    frame = pl.DataFrame({"s": ["a", None] * 9, "c": ["u"] * 18, "e": ["low", "high"] * 9})
    frame.cast({"c": pl.Categorical, "e": pl.Enum(["low", "high"])}).write_ipc("t.arrow")
    cli("train t.arrow")
    lines = cli("predict model.json t.arrow --keep s --keep c").stdout.split()
    assert lines[1:] == ["a,u,low", ",u,high"] * 9


def test_what_a_typed_file_cannot_give_is_named(cli):
    model_of(1, features=[Feature("c")]).save("m.json")
    pa.parquet.write_table(pa.table({"c": pa.array([1], pa.duration("s"))}), "t.parquet")
    assert "type duration" in cli("predict m.json t.parquet", status=2).stderr
    Path("t.parquet").rename("t.csv")
    assert "whose name ends in .parquet" in cli("predict m.json t.csv", status=2).stderr


def test_a_schema_gives_the_float_width(cli):
    feature = Feature("c", dtype="float32", dtype_matters=True)
    model_of(Split(0, [0.1], 0, 1), features=[feature]).save("m.json")
    pd.DataFrame({"c": [0.1]}, dtype="float32").to_parquet("singles.parquet")
    pd.DataFrame({"c": [0.1]}).to_parquet("doubles.parquet")
    assert answers(cli("predict m.json singles.parquet")).tolist() == [1]
    assert "'c' is float64" in cli("predict m.json doubles.parquet", status=2).stderr


def test_a_folder_is_read_in_order_with_its_partitions(cli):
    save_model_of("007", "a/b")
    for number, folder in [(10, "c=007"), (2, "c=007"), (1, "c=a%2Fb")]:
        Path("t", folder).mkdir(parents=True, exist_ok=True)
        pa.parquet.write_table(pa.table({"n": [number]}), f"t/{folder}/part-{number}.parquet")
    Path("t/_SUCCESS").touch()
    lines = cli("predict m.json t --keep n").stdout.split()
    assert lines == ["n,prediction", "2,0.0", "10,0.0", "1,1.0"]
    Path("t/more.csv").touch()
    assert "neither Parquet nor Arrow" in cli("predict m.json t", status=2).stderr
    Path("t/_delta_log").mkdir()
    assert "Delta Lake" in cli("predict m.json t", status=2).stderr


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow"])
def test_a_damaged_or_absent_file(cli, name):
    save_model_of("a")
    assert "No such file" in cli(f"predict m.json {name}", status=2).stderr
    Path(name).write_text("c\na\n")
    assert f"Cannot read {name}" in cli(f"predict m.json {name}", status=2).stderr


DAYS = [date(2024, 1, 31), date(2024, 2, 1), None]


@pytest.fixture
def date_model(cli):
    february = (datetime(2024, 2, 1) - datetime(1970, 1, 1)).total_seconds()
    edges = Split(0, [february - 1], 0, 1), Split(0, [february + 86_399], 0, 1)
    missing = Split(0, [], 0, 9, missing_right=True)
    model_of(*edges, missing, features=[Feature("c", "date")]).save("m.json")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2024-01-31", "2024-02-01T18:30:00.5", ""], ""),
        ([" 2024-01-31 23:59:59", "2024/2/1", "NA"], ""),
        (["31/01/2024", "01/02/2024 18:30", "?"], ""),
        (["1/31/2024", "2/1/2024 6:30 PM", ""], ""),
        (["31.01.2024", "1.2.2024", ""], ""),
        (["31-Jan-2024", '"February 1, 2024"', ""], ""),
        (["03/01/2024", "01/02/2024", ""], "--date-format %d/%m/%Y"),
        (["1/31/24", "2/1/24 18:30", ""], "--date-format %m/%d/%y"),
        (["20240131", "20240201", "0"], "--date-format %Y%m%d --na 0"),
        (["2024-01-31", "2024-02-01", "9999-12-31"], "--na 9999-12-31"),
    ],
)
def test_dates_in_text(cli, date_model, cells, options):
    save_cells(*cells)
    assert answers(cli(f"predict m.json t.csv {options}")).tolist() == [0, 1, 9]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/01/2024", "01/02/2024"], "--date-format %d/%m/%Y or --date-format %m/%d/%Y"),
        (["31/01/2024", "01/31/2024"], "Line 3 has '01/31/2024'"),
        (["1/31/24"], "--date-format %m/%d/%y"),
        (["2024-01-31", "2024-02-30"], "Line 3 has '2024-02-30'.*no date"),
        (["31/01/2024", "today"], "Line 3 has 'today'"),
        (["2024-01-31T12:00:00+01:00"], "time zone"),
        (["45322"], "no date"),
    ],
)
def test_unclear_dates_are_refused(cli, date_model, cells, message):
    save_cells(*cells)
    assert re.search(message, cli("predict m.json t.csv", status=2).stderr)


def test_dates_in_typed_files(cli, date_model):
    frame = pd.DataFrame({"c": pd.to_datetime(DAYS), "n": 1})
    frame.to_excel("t.xlsx", index=False)
    frame.to_parquet("times.parquet")
    pa.parquet.write_table(pa.table({"c": DAYS}), "days.parquet")
    for name in ("t.xlsx", "times.parquet", "days.parquet"):
        assert answers(cli(f"predict m.json {name}")).tolist() == [0, 1, 9]
    frame.assign(c=frame.c.dt.tz_localize("UTC")).to_parquet("zoned.parquet")
    assert "time zone" in cli("predict m.json zoned.parquet", status=2).stderr


READERS = {
    "o.csv": lambda path: pd.read_csv(path, dtype={"id": str}, float_precision="round_trip"),
    "o.CSV.gz": lambda path: READERS["o.csv"](gzip.open(path)),  # noqa: SIM115
    "o.psv": lambda path: pd.read_csv(
        path, sep="|", dtype={"id": str}, float_precision="round_trip"
    ),
    "o.tsv": lambda path: pd.read_table(path, dtype={"id": str}, float_precision="round_trip"),
    "o.parquet": pd.read_parquet,
    "o.arrow": lambda path: pa.ipc.open_file(path).read_pandas(),
    "o.xlsx": lambda path: pd.read_excel(path, dtype={"id": str}),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("n_rows", [0, 7])
def test_the_output_is_what_its_name_says(cli, monkeypatch, name, n_rows):
    monkeypatch.setattr(predicting, "_ANSWERS_PER_BLOCK", 2)
    model_of(Split(0, [2], 0.1 + 0.2, 1e-7), features=[Feature("x")]).save("m.json")
    Path("t.csv").write_text("id,x\n" + "".join(f'"00{n},\t",{n}\n' for n in range(n_rows)))
    cli(f"predict m.json t.csv --keep id -o {name}")
    assert READERS[name](name).to_dict("list") == {
        "id": [f"00{n},\t" for n in range(n_rows)],
        "prediction": ([0.1 + 0.2] * 3 + [1e-7] * 4)[:n_rows],
    }


@pytest.mark.parametrize("name", ["o.json", "o.xls", "o.csv.zip", "o.parquet.gz"])
def test_a_format_that_we_do_not_write_is_refused(cli, name):
    save_model_of("a")
    save_cells("a")
    assert "End its name in" in cli(f"predict m.json t.csv -o {name}", status=2).stderr
    assert not Path(name).exists()


def test_kept_columns_keep_their_types(cli):
    save_model_of("a")
    kept = {"id": [2**60 + 1, None], "day": DAYS[:2], "ok": [True, False], "f": ["=1+1", None]}
    pa.parquet.write_table(pa.table({"c": ["a", "a"], **kept}), "t.parquet")
    command = "predict m.json t.parquet " + " ".join(f"--keep {name}" for name in kept)
    cli(f"{command} -o o.parquet")
    assert pa.parquet.read_table("o.parquet").to_pydict() == {**kept, "prediction": [0, 0]}
    assert cli(command).stdout.split()[1:] == [
        f"{2**60 + 1},2024-01-31,True,'=1+1,0.0",
        ",2024-02-01,False,,0.0",
    ]
    cli(f"{command} -o o.xlsx")
    cells = openpyxl.load_workbook("o.xlsx").active[2]
    assert [c.value for c in cells] == [str(2**60 + 1), datetime(2024, 1, 31), True, "=1+1", 0]
    assert cells[3].data_type == "s"


def test_numbers_are_written_as_python_writes_them():
    random = np.random.default_rng(0)
    numbers = random.normal(size=5000) * 10.0 ** random.integers(-9, 19, 5000)
    numbers = np.r_[numbers, numbers.round(), 1e-4, 1e9, 1e16, np.inf, np.nan, 5e-324]
    written = CsvSpeller(",").lines(pa.table({"x": numbers})).decode().split()
    assert written == list(map(repr, numbers.tolist()))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_threads_keep_the_order_of_rows_and_of_refusals(cli, monkeypatch, name):
    monkeypatch.setattr(predicting, "_ANSWERS_PER_BLOCK", 50)
    monkeypatch.setattr(scorer, "_TO_LOAD_WALKER", 50_000)
    monkeypatch.setattr(scorer, "_PER_BUILD", 50_000)
    monkeypatch.setattr(scorer, "_PER_NODE_BUILT", 0)
    model = model_of(balanced(6), features=[Feature("x", limits=(0, 64))])
    model.save("m.json")
    frame = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 64, 1000)})
    save = {"t.csv": frame.to_csv, "t.parquet": frame.to_parquet}[name]
    save(name)
    assert answers(cli(f"predict m.json {name} --jobs 3")).tolist() == model.predict(frame).tolist()
    frame.loc[[700, 760], "x"] = 99
    save(name)
    assert "Row 701 " in cli(f"predict m.json {name} --jobs 3 -o o.csv", status=2).stderr
    assert not Path("o.csv").exists()
