#!/bin/sh
# Needs lightgbm, category_encoders, imbalanced-learn and psycopg, and a scratch database in which
# to make the table example_loans and the view example_credit_risk.
set -e
here=$(dirname "$0")
: "${DATABASE_URL:?Set it to postgresql://user:password@host/database}"

python "$here/credit.py" load
python "$here/credit.py" train
treecompile emit credit.model.json --target sql --db "$DATABASE_URL" \
    --table example_loans --keep id --form view --name example_credit_risk
python "$here/credit.py" deploy
