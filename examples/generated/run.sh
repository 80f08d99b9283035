#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --target python --target sql --target c >&2
