#!/bin/sh
set -e
here=$(dirname "$0")

python "$here/orchard.py" load "$here/../apples/apples.csv"
# The model knows size_cm, colour and spots. The table calls them SizeCm, Colour and Spots.
treecompile train-and-emit "$here/../apples/apples.csv" --target sql --db sqlite:///orchard.db \
    --table apples --keep id --form view --name graded >&2
python "$here/orchard.py" deploy graded.sql
python "$here/orchard.py" deploy graded.sql
