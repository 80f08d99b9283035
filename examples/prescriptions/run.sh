#!/bin/sh
set -e
here=$(dirname "$0")

treecompile train-and-emit "$here/prescriptions.csv" --target python \
    --ordered blood_pressure=LOW,NORMAL,HIGH --ordered cholesterol=NORMAL,RAISED,HIGH >&2
treecompile show model.json
python -c 'from predict import predict; print(predict([61, "HIGH", "NORMAL", "no"]))'
