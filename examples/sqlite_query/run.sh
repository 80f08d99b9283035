#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --target sql >&2
python "$here/query.py"
