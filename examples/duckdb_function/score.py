"""Makes a compiled model a function of DuckDB's, which is far quicker than the SQL of a forest."""

import sys

import duckdb
import pyarrow as pa

import treecompile as tc

model = tc.compile("model.json")


def quality(rows: pa.ChunkedArray) -> pa.Array:
    """Score some thousands of whole rows, from which the model takes its columns by name."""
    return pa.array(model.predict(rows))


database = duckdb.connect()
apples = database.read_csv(sys.argv[1])
row_type = duckdb.struct_type(dict(zip(apples.columns, apples.types, strict=True)))
database.create_function("predict_quality", quality, [row_type], str, type="arrow")

query = """
    SELECT quality, predict_quality(apples) AS prediction, count(*)
    FROM apples GROUP BY ALL ORDER BY ALL
"""
for actual, predicted, n_apples in database.sql(query).fetchall():
    print(f"{n_apples} {actual} apples are predicted {predicted}")

# With no function at all, the model reads the result of any query as a stream.
red = database.sql("FROM apples WHERE colour = 'red'")
print(f"{(model.predict(red) == 'good').sum()} red apples are predicted good")
