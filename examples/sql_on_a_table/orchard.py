"""Loads the apples into a database under its own column names, or deploys a view there."""

import sqlite3
import sys
from pathlib import Path

import pandas as pd

step, file = sys.argv[1:]
database = sqlite3.connect("orchard.db")
if step == "load":
    apples = pd.read_csv(file).drop(columns="quality")
    apples.columns = ["SizeCm", "Colour", "Spots"]
    apples.to_sql("apples", database, index_label="id", if_exists="replace")
else:
    database.executescript(Path(file).read_text("utf-8"))
    counts = database.execute("SELECT count(*), prediction FROM graded GROUP BY prediction")
    print("The view grades", " and ".join(f"{n} apples {grade}" for n, grade in counts) + ".")
