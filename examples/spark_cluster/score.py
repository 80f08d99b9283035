"""Scores a table on a Spark cluster. The executors run plain SQL, and need no Python."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

import treecompile as tc

master, table = sys.argv[1:]
settings = {"spark.ui.enabled": "false", "spark.scheduler.minRegisteredResourcesRatio": "1"}
spark = SparkSession.builder.master(master).config(map=settings).getOrCreate()

apples = spark.read.csv(table, header=True, inferSchema=True)
apples.crossJoin(spark.range(100)).repartition(8).createOrReplaceTempView("apples")
scored = spark.sql(Path("predict.sql").read_text(encoding="utf-8")).toPandas()

n_wrong = (scored["prediction"] != tc.load("model.json").predict(scored)).sum()
n_executors = spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() - 1  # less the driver
print(f"{n_executors} executors scored {len(scored):,} rows, and {n_wrong} differ from the model.")
spark.stop()
