#!/bin/sh
set -e
here=$(dirname "$0")

python "$here/pipeline_to_sql.py" "$here/../apples/apples.csv"
