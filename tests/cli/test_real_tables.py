"""The main job on public tables."""

import csv
import io

import pandas as pd
import pytest

import treecompile as tc

ALL = "--target python --target sql --target c"
SEED_NAMES = "area,perimeter,compactness,length,width,asymmetry,length_groove,variety"
TABLES = {
    "adult_train.csv.gz": "--no-header",
    "ames_housing.tsv": "",
    "bank_marketing.csv.gz": "",
    "california_housing.csv.gz": "--label median_house_value",
    "covtype_sample.csv.gz": "",
    "higgs_sample.tsv.gz": "--no-header --label column_1",
    "letter_recognition.csv": "--label Letter",
    "winequality_white.csv": "",
}


def n_right(cli, data, label):
    rows = csv.DictReader(io.StringIO(cli(f"predict model.json {data} --keep {label}").stdout))
    return sum(row[label] == row["prediction"] for row in rows)


def test_drugs(cli, shared_data):
    data = shared_data / "tutorial/drug200.csv"
    result = cli(f"train-and-emit {data} --label Drug {ALL}")
    assert "6 leaves" in result.stdout
    assert result.stdout.count("equals the model on 200 data rows") == 3
    assert cli("show model.json").stdout.splitlines()[2].startswith("Na_to_K <= 14.8285?")
    frame = pd.read_csv(data)
    assert (tc.compile("model.json").predict(frame) == frame["Drug"]).sum() == 200


@pytest.mark.parametrize(
    ("options", "right"), [("", 210), ("--max-depth 2", 193), ("--min-samples-leaf 10", 201)]
)
def test_seeds(cli, shared_data, options, right):
    data = f"{shared_data / 'tutorial/seeds_dataset.txt'} --names {SEED_NAMES}"
    assert "210 rows" in cli(f"train {data} --criterion entropy {options}").stderr
    assert cli("show model.json").stdout.splitlines()[2].startswith("length_groove <= 5.5755?")
    assert n_right(cli, data, "variety") == right


def test_a_forest_of_seeds(cli, shared_data):
    data = f"{shared_data / 'tutorial/seeds_dataset.txt'} --names {SEED_NAMES}"
    result = cli(f"train-and-emit {data} --model forest --n-estimators 50 {ALL}")
    assert result.stdout.count(": verified") == 3


@pytest.mark.parametrize("model", ["", "--model forest --n-estimators 20 --max-depth 10"])
@pytest.mark.parametrize("table", TABLES)
def test_every_table_verifies_in_every_language(cli, shared_data, table, model):
    result = cli(f"train-and-emit {shared_data / 'tables' / table} {TABLES[table]} {model} {ALL}")
    assert result.stdout.count(": verified") == 3
