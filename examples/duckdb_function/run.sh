#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train "$here/../apples/apples.csv" >&2
python "$here/score.py" "$here/../apples/apples.csv"
