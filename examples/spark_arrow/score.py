"""Scores a Spark table with a compiled model. The executors need treecompile, but no compiler."""

import sys
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import SparkSession

import treecompile as tc

master, table = sys.argv[1:]
spark = SparkSession.builder.master(master).config("spark.ui.enabled", "false").getOrCreate()
model = spark.sparkContext.broadcast(tc.compile("model.json"))  # with its built library


def with_predictions(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch.append_column("prediction", pa.array(model.value.predict(batch)))


apples = spark.read.csv(table, header=True, inferSchema=True)
apples = apples.crossJoin(spark.range(100)).repartition(4)
schema = apples.selectExpr("*", "'' AS prediction").schema
scored = apples.mapInArrow(with_predictions, schema).toArrow()

n_wrong = (scored["prediction"].to_numpy() != tc.load("model.json").predict(scored)).sum()
print(f"Spark scored {len(scored):,} rows, and {n_wrong} differ from the model.")
spark.stop()
