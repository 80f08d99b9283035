#!/bin/sh
# Needs Java and pyspark. On a real cluster, pass its master's URL to score.py.
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --model forest --n-estimators 10 \
    --target sql --dialect spark --table apples >&2
SPARK_LOCAL_IP=127.0.0.1 python "$here/score.py" "local-cluster[2,1,1024]" "$here/../apples/apples.csv"
