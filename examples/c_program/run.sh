#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/../apples/apples.csv" --model forest --target c --name apples >&2
cc -O2 -I. "$here/main.c" apples.c -o grade
./grade 7.5 red 0
./grade 7.5 brown 4
