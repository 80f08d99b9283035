#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --model boosting --target wasm >&2
cp "$here/grade.mjs" .
node grade.mjs
