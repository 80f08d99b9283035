"""Whether the report's scores can be trusted, and whether it says so."""

import html
import re
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.tables import mixed_table
from treecompile.showing import View
from treecompile.showing.data.training_rows import are_training_rows


def table(seed, n_rows=400):
    frame, amounts = mixed_table(n_rows, seed)
    return frame.assign(price=amounts + np.random.default_rng(seed).normal(size=n_rows))


def words(page):
    body = page[page.index("<main>") : page.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.mark.parametrize("kind", ["tree --max-depth 1", "forest --n-estimators 5 --max-depth 2"])
def test_the_training_file_is_named_beside_the_held_out_score(cli, kind):
    Path("private").mkdir()
    table(0).fillna({"age": -1}).to_csv("private/march.csv", index=False)
    table(0).fillna({"age": -1}).iloc[::-1].to_parquet("sorted.parquet", index=False)
    table(1).to_csv("april.csv", index=False)
    score = re.search(
        r"Score: (.*) \(", cli(f"train private/march.csv --na -1 --model {kind}").output
    )
    pages = {}
    for data in ("private/march.csv", "sorted.parquet", "april.csv"):
        cli(f"show model.json --data {data} -o report.html")
        pages[Path(data).name] = words(Path("report.html").read_text("utf-8"))
    for name in ("march.csv", "sorted.parquet"):
        told = f"trained on the rows of {name}, so this flatters it. Go by its held-out score: "
        assert f"{told}{score[1]}." in pages[name] and "private" not in pages[name]
    assert "april.csv differ from those of the training table" in pages["april.csv"]
    assert "flatters" not in pages["april.csv"]


def test_the_held_out_score_is_there_without_data(penguins):
    fit = tc.fit(penguins, label="species")
    page = words(View(out="report.html").file_text(fit.model))
    assert f"Training measured this {fit.score.method}." in page
    assert f"accuracy {fit.score.figure} always guessing the commonest class" in page
    damaged = replace(fit.model, score={"metric": "accuracy", "value": "high"})
    assert "held-out" not in words(View(out="report.html").file_text(damaged))


def test_part_of_the_training_table_is_suspected():
    model = tc.fit(table(0)).model
    page = words(View(data=table(0)[:300], out="report.html").file_text(model))
    assert "may have been trained on many of these rows. Its held-out score is RMSE" in page


@pytest.mark.parametrize(
    "source",
    [
        DecisionTreeRegressor(max_depth=4),
        RandomForestRegressor(3, random_state=0),
        lightgbm.LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1),
        xgboost.XGBRegressor(n_estimators=3, n_jobs=1),
        tc.RandomForestRegressor(n_estimators=3, random_state=0),
    ],
    ids=lambda source: type(source).__name__,
)
def test_other_models_show_their_training_rows_in_their_leaves(source):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 4))
    model = tc.load(source.fit(rows, rows.sum(axis=1) + random.normal(size=400)))
    assert are_training_rows(model, random.permutation(rows))
    for n_rows in (40, 400, 400, 400, 500, 1000, 4000, 40_000):
        assert not are_training_rows(model, random.normal(size=(n_rows, 4))), n_rows


def test_the_plot_of_many_rows_keeps_the_worst_errors_and_the_lone_ones():
    errors = np.random.default_rng(0).normal(size=50_000)
    planted = [1000, -900, 800, *range(500, 600), -250]
    errors[1 : len(planted) + 1] = planted
    data = pd.DataFrame({"x": np.arange(50_000) % 2, "y": errors})
    page = View(data=data, out="report.html").file_text(model_of(Split(0, [0.5], 0, 0)))
    heights = np.array(re.findall(r'<circle cx="[^"]*" cy="([^"]*)%"', page), float)
    drawn = (50 - heights) * 20
    assert 2000 < len(drawn) < 2100
    assert all(np.abs(drawn - error).min() < 0.2 for error in (1000, -900, 800, 599, -250))
