"""The same table, saved in many ways."""

import csv
import gzip
import io
import re
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from treecompile.errors import TreecompileError
from treecompile.tables import ReadOptions, example_table, read_training_table

pytestmark = pytest.mark.usefixtures("messages_name_flags")

HEADER = "size,colour,ripe,grade\n"
BODY = "1.5,red,true,good\n1200.25,green,false,bad\n-3,red,true,bad\n"
CLEAN = HEADER + BODY
NAMES = ("size", "colour", "ripe", "grade")
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)
MANY_ROWS = "x,c,y\n" + "1,u,a\n2,v,b\n" * 6000


def assert_clean(table, times=1):
    assert table.features.to_dict("list") == {
        "size": [1.5, 1200.25, -3] * times,
        "colour": ["red", "green", "red"] * times,
        "ripe": [True, False, True] * times,
    }
    assert list(map(str, table.features.dtypes)) == ["float64", "category", "bool"]
    assert (table.labels.name, table.labels.tolist()) == ("grade", ["good", "bad", "bad"] * times)


SAME = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "padded with commas": SEMICOLONS.replace("\n", ";;,\n").replace("grade;;,", "grade,,,"),
    "tabs": CLEAN.replace(",", "\t"),
    "doubled tabs": CLEAN.replace(",", "\t").replace("green\t", "green\t\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("-3", "  -3"),
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "quotes": QUOTED,
    "spaces before quotes": QUOTED.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n"),
    "separator-only rows": CLEAN.replace("\n", "\n,,,\n") + '"","","",""\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": HEADER + BODY.replace("\n", ",\n"),
    "title": "Apples of 2024\n\n" + CLEAN,
    "padded title": "Apples,,,\nExported:,today,,\n" + CLEAN,
    "remark": "# picked, washed, sorted\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "capital booleans": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_as_the_clean_file(read, content):
    assert_clean(read(content))


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (BODY, "Line 1 .* looks like data.*--names", {"names": NAMES}),
        (CLEAN.encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16-le", {"encoding": "utf-16-le"}),
        (("Größe\n" + CLEAN).encode("cp1252"), "--encoding cp1252", {"encoding": "cp1252"}),
        (CLEAN.replace(",", ":"), "--sep", {"sep": ":"}),
        ("a,b,c\n" + CLEAN, "Line 2 has 4 cells.*--skip-lines", {"skip_lines": 1}),
        (
            CLEAN.replace("ripe", "size"),
            "Columns 1 and 3 .* 'size'.*--header --names",
            {"header": True, "names": NAMES},
        ),
    ],
)
def test_the_message_names_the_option_that_settles_it(read, content, message, options):
    with pytest.raises(TreecompileError, match=message):
        read(content)
    assert_clean(read(content, **options))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (HEADER.strip(), "no rows"),
        (CLEAN + "1,red,true\n", "Line 5 has 3 cells"),
        (CLEAN + "1,5,red,true,bad\n", "Line 5 has 5 cells"),
        (CLEAN + "1,5,red,true,\n", "Line 5 has 5 cells"),
        (CLEAN + "Source: the orchard\n", "Line 5 has 1 cell,"),
        (CLEAN + '1,"dark\nred",true,bad\n\n2,red\n', "Line 8 has 2 cells"),
        (CLEAN + '1,red,true,"bad\n2,red,true,bad\n', "Line 5 opens a quote"),
        (CLEAN + '1,red,true,"bad\n2,red,true,"bad"\n', "Line 5 opens a quote"),
        (CLEAN + "1198.75,Total,,\n", "Line 5 is the total"),
        ("c,x,y\n" + "a,1.5,2\nb,2,4\n" * 3 + "Gesamt,10.5,18\n", "Line 8 is the total"),
        (MANY_ROWS + "1,u\n2,v,b,c\n", "Line 12002 has 2 cells"),
        (MANY_ROWS + '1,"u,a"\n', "Line 12002 has 2 cells"),
        (MANY_ROWS + "1,u\0v,a\n", "Line 12002 holds a zero byte"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("red,good\ngreen,bad\nred,bad\ngreen,good\n", "Line 1 .* looks like data"),
        ("1,2,3,a\n4,5,6,b\n7,8,9,c\n", "Line 1 .* looks like data"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_refuses(read, content, message):
    with pytest.raises(TreecompileError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ("a", "b")}, "--names gives 2 names, but the table has 4"),
        ({"sep": "::"}, "--sep is one"),
        ({"skip_lines": 10**20}, "--skip-lines takes a number from 0"),
        ({"sheet": 0}, "--sheet takes text"),
        ({"decimal": ";"}, "--decimal is"),
        ({"header": True, "no_header": True}, "not both"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"label": "Grade"}, "no column 'Grade'.*Did you mean 'grade'"),
        ({"drop": ["sise"]}, "no column 'sise'"),
        ({"label": "grade", "drop": ["grade"]}, "is the label"),
    ],
)
def test_refuses_options(read, options, message):
    with pytest.raises(TreecompileError, match=message):
        read(CLEAN, **options)


def test_no_such_file(tmp_path):
    with pytest.raises(TreecompileError, match="absent.csv: No such file"):
        read_training_table(tmp_path / "absent.csv", ReadOptions())


@pytest.mark.parametrize("title", ["South,,,\n", "South\n\n"])
def test_a_second_title_and_header_are_skipped_and_counted(read, title):
    table = read(CLEAN + title + CLEAN)
    assert_clean(table, times=2)
    assert any("1 title line" in note and "1 repeated header" in note for note in table.notes)


def test_joined_files_may_each_have_a_byte_order_mark(read):
    assert_clean(read(f"\ufeff{CLEAN}" * 2), times=2)


def test_names_that_repeat_the_header_do_not_make_it_a_row(read):
    assert_clean(read(CLEAN, names=NAMES))


def test_columns_without_names_are_numbered(read):
    assert list(read(BODY, no_header=True).features) == ["column_1", "column_2", "column_3"]


def test_years_are_names_beside_a_word_that_is_one(read):
    table = read("kind,2020,2021,2022\n" + "a,5,6,7\nb,1,2,4\n" * 5, label="2022")
    assert list(table.features) == ["kind", "2020", "2021"]


def test_quoted_line_breaks_may_cross_the_ends_of_the_head_and_of_batches(read):
    table = read("x,c,y\n" + '1,"u\nv\nw",a\n2,"u,v",b\n' * 4000)
    assert table.features["c"].tolist() == ["u\nv\nw", "u,v"] * 4000


@pytest.mark.parametrize("content", [CLEAN.encode(), SAME["gzip"]], ids=["plain", "gzip"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_clean(read_training_table(Path("-"), ReadOptions()))


def test_parquet(tmp_path):
    path, frame = tmp_path / "table.parquet", pd.read_csv(io.StringIO(CLEAN))
    frame.astype({"colour": "category"}).to_parquet(path)
    assert_clean(read_training_table(path, ReadOptions()))

    narrow = (frame["size"] / 7).astype("float32")
    frame.assign(size=narrow).to_parquet(path)
    assert read_training_table(path, ReadOptions()).features["size"].tolist() == narrow.tolist()


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY"])
def test_parquet_text_without_a_dictionary(tmp_path, encoding):
    path, frame = tmp_path / "table.parquet", pd.read_csv(io.StringIO(CLEAN))
    frame.to_parquet(path, use_dictionary=False, column_encoding={"colour": encoding})
    assert_clean(read_training_table(path, ReadOptions()))


def test_a_damaged_workbook(save):
    pytest.importorskip("openpyxl")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types")
    with pytest.raises(TreecompileError, match="Cannot read"):
        read_training_table(save(packed.getvalue(), "t.xlsx"), ReadOptions())


def test_excel(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as book:
        for sheet, start in ("first", 0), ("offset", 2):
            frame = pd.read_csv(io.StringIO(CLEAN))
            frame.to_excel(book, sheet_name=sheet, index=False, startrow=start, startcol=start)
    table = read_training_table(path, ReadOptions())
    assert_clean(table)
    assert "--sheet" in table.notes[1]
    assert_clean(read_training_table(path, ReadOptions(sheet="offset")))


def workbook(path, rows, first_sheet=None):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in first_sheet or rows:
        book.active.append(row)
    if first_sheet:
        sheet = book.create_sheet("Data")
        for row in rows:
            sheet.append(row)
    book.save(path / "table.xlsx")
    return path / "table.xlsx"


def test_a_refusal_names_the_other_sheets(tmp_path):
    path = workbook(tmp_path, [["x", "y"], [1, "a"], [2, "b"]], first_sheet=[["Read me"]])
    with pytest.raises(TreecompileError, match="sheets 'Sheet', 'Data'; --sheet picks another"):
        read_training_table(path, ReadOptions())
    assert len(read_training_table(path, ReadOptions(sheet="Data")).labels) == 2


def test_formulas_with_no_results_are_not_gaps(tmp_path):
    path = workbook(tmp_path, [["x", "twice", "y"], [1, "=A2*2", "a"], [2, 4, "b"]])
    with pytest.raises(TreecompileError, match="'twice' has formulas whose results were never"):
        read_training_table(path, ReadOptions())
    assert list(read_training_table(path, ReadOptions(), drop=["twice"]).features) == ["x"]

    computed = tmp_path / "computed.xlsx"
    with zipfile.ZipFile(path) as before, zipfile.ZipFile(computed, "w") as after:
        for name in before.namelist():
            after.writestr(name, re.sub(rb"</f><v( ?/>|></v>)", b"</f><v>2</v>", before.read(name)))
    assert read_training_table(computed, ReadOptions()).features["twice"].tolist() == [2, 4]


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_stored_number_keeps_its_point_beside_text_with_a_comma(tmp_path, decimal):
    path = workbook(tmp_path, [["typed", "stored", "y"], ["1,5", 1.234, "a"], ["2,5", 5.678, "b"]])
    features = read_training_table(path, ReadOptions(decimal=decimal)).features
    assert features.to_dict("list") == {"typed": [1.5, 2.5], "stored": [1.234, 5.678]}


def test_a_series_that_doubles_ends_in_no_total(read):
    content = "a,b,y\n" + "".join(f"{2**k},{3 * 2**k},{k % 2}\n" for k in range(16))
    assert len(read(content).labels) == 16


def test_an_absent_extra_is_named(monkeypatch, save):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(TreecompileError, match=r"treecompile\[excel\]"):
        read_training_table(save(b"", "t.xlsx"), ReadOptions())


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_schema_gives_the_kinds(tmp_path, is_saved):
    sizes = pd.Categorical(["S", "L", None, "S"], ["S", "M", "L"], ordered=True)
    columns = {"digits": ["1", "2", "1", None], "size": sizes, "n": [1, 2, 2, 4], "y": list("abab")}
    frame = pd.DataFrame(columns, index=[9, 3, 5, 1])
    frame.to_parquet(path := tmp_path / "table.parquet")
    table = read_training_table(path if is_saved else frame, ReadOptions())
    assert table.labels.name == "y"
    assert table.features["digits"].cat.categories.tolist() == ["1", "2"]
    assert table.features["size"].dtype == sizes.dtype
    assert table.features["n"].dtype == float


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_whole_numbers_that_doubles_would_merge_stay_text(tmp_path, name):
    near, apart = [2**53, 2**53 + 1] * 2, [2**53, 2**60 + 1] * 2
    frame = pd.DataFrame({"near": near, "apart": apart, "y": list("abab")})
    (frame.to_csv if name == "table.csv" else frame.to_parquet)(tmp_path / name, index=False)
    table = read_training_table(tmp_path / name, ReadOptions())
    assert table.features.to_dict("list") == {
        "near": [*map(str, near)],
        "apart": [*map(float, apart)],
    }
    assert "doubles would merge" in table.notes[-1]


@pytest.mark.parametrize("spelling", ["{}.0", '"{:,}"', "${}"])
def test_whole_numbers_are_not_merged_however_they_are_spelled(read, spelling):
    content = "x,y\n" + "".join(f"{spelling.format(2**60 + k)},{k}\n" for k in (0, 1, 0, 1))
    assert read(content).features["x"].nunique() == 2
    assert "count as one" in read(content, numeric=["x"]).notes[-1]


def test_a_long_cell_leaves_the_limit_of_the_csv_module_alone(read):
    assert len(read(f'x,y\n"{"a" * 200_000}",a\nb,b\n').features) == 2
    assert csv.field_size_limit() < 200_000


def test_the_example():
    table = read_training_table(example_table(), ReadOptions())
    assert table.labels.value_counts().to_dict() == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68}
    assert table.features.isna().sum().tolist() == [0, 2, 2, 2, 2, 11]
