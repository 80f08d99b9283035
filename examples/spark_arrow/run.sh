#!/bin/sh
# Needs Java and pyspark. On a real cluster, pass its master's URL to score.py.
set -e
here=$(dirname "$0")

treecompile train "$here/../apples/apples.csv" --model forest --n-estimators 10 >&2
SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=python python "$here/score.py" "local[2]" "$here/../apples/apples.csv"
