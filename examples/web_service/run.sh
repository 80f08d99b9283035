#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --target python >&2
cp "$here/service.py" "$here/try_service.py" .
python -S try_service.py # -S leaves out every installed package
