"""Counts a crate's apples by predicted quality, with predict.sql pasted into the query."""

import sqlite3
from pathlib import Path

crate = [(7.5, "red", 0), (8.1, "green", 1), (None, "yellow", 0), (7.0, "brown", 0), (5, "red", 6)]
database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE crate (size_cm REAL, colour TEXT, spots INTEGER)")
database.executemany("INSERT INTO crate VALUES (?, ?, ?)", crate)

expression = Path("predict.sql").read_text(encoding="utf-8")
query = f"SELECT {expression} AS quality, count(*) FROM crate GROUP BY quality ORDER BY quality"
for quality, count in database.execute(query):
    print(quality, count)
