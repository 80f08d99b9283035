#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --target wheel --name apples --explain >&2
python -m pip install --quiet --no-index --target packages apples-1.0-*.whl >&2
PYTHONPATH=packages python -S "$here/grade.py" # -S leaves out every other installed package
