#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train "$here/apples.csv" --label quality >&2
treecompile show model.json
printf 'size_cm,colour,spots\n7.5,red,0\n8,brown,1\n,green,6\n' | treecompile predict model.json - --proba
