"""Code in floats on an Arduino Uno's processor, in a simulator."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings

import treecompile as tc
from tests.support.models import balanced, model_of
from tests.support.random_models import models
from tests.support.running import STRICT_C, needs, run, write
from tests.support.tables import classes_of, mixed_table
from tests.targets.c.programs import plan_of
from treecompile.errors import Unavailable
from treecompile.ir.predicting.binding import bind
from treecompile.probing import make_probes, raw_columns
from treecompile.targets.c.footprint import measure
from treecompile.targets.c.options import COptions
from treecompile.verification.comparison import agree, output_tolerance, reference_answers

pytestmark = [needs("avr-gcc"), needs("simavr")]

SMALL = {"optimize": "size", "precision": "float32"}
FRAME, AMOUNT = mixed_table()
AS_CPP = ["-x", "c++", "-std=c++11", *STRICT_C[1:]]
# It prints each row's class and outputs in hexadecimal, and sleeps, which ends the simulation.
DRIVER = r"""
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "predict.h"
static const uint32_t cells[][MODEL_N_FEATURES] PROGMEM = {ROWS};
static void put(char c) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = c; }
static void put_float(float x) {
    uint32_t bits;
    __builtin_memcpy(&bits, &x, 4);
    put('=');
    for (int shift = 28; shift >= 0; shift -= 4) put("0123456789abcdef"[bits >> shift & 15]);
    put('\n');
}
int main(void) {
    UCSR0B = 1 << TXEN0;
    for (size_t r = 0; r < sizeof cells / sizeof *cells; r++) {
        float row[MODEL_N_FEATURES], out[MODEL_N_OUTPUTS];
        memcpy_P(row, cells[r], sizeof row);
        put_float(CLASS);
        model_predict(row, out);
        for (int k = 0; k < MODEL_N_OUTPUTS; k++) put_float(out[k]);
    }
    cli();
    sleep_mode();
    return 0;
}
"""


def simulated(model, rows, folder, flags=STRICT_C, **options):
    """The class and then the outputs of each row."""
    cells = ",\n".join("{" + ", ".join(map(hex, row)) + "}" for row in rows.view("u4").tolist())
    chosen = "model_predict_class(row)" if model.output.is_classifier else "0"
    driver = DRIVER.replace("ROWS", cells).replace("CLASS", chosen)
    write(folder, tc.emit(model, "c", **SMALL | options) | {"main.c": driver})
    run("avr-gcc", "-mmcu=atmega328p", "-Os", *flags, "main.c", "predict.c", cwd=folder)
    done = subprocess.run(
        ["simavr", "-m", "atmega328p", "-f", "16000000", "a.out"],
        cwd=folder,
        capture_output=True,
        timeout=100,
    )
    words = re.findall(rb"=([0-9a-f]{8})", done.stdout + done.stderr)
    return np.array([int(word, 16) for word in words], "u4").view("f4").reshape(len(rows), -1)


def assert_agrees(model, folder, *flags, **options):
    probes = make_probes(model, 300).encoded
    probes = probes[np.random.default_rng(0).permutation(len(probes))[:40]]
    frame = pd.DataFrame(dict(zip(model.feature_names, raw_columns(model, probes), strict=True)))
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(bind(model.features, frame), np.float32)
    expected = reference_answers(model, model.encode_rows(rows.astype(float)), np.float32)
    answers = simulated(model, rows, folder, *flags, **options)
    tolerance = output_tolerance(model.output, np.float32)
    assert agree(expected.outputs, answers[:, 1:].astype(float), tolerance).all()
    if model.output.is_classifier:
        assert answers[:, 0].tolist() == expected.classes[:, 0].tolist()


@pytest.mark.parametrize("layout", ["nested", "tables"])
@settings(max_examples=12)
@given(model=models)
def test_any_model_answers_as_it_does_here(tmp_path_factory, layout, model):
    assume(model.forest.linear is None and model.n_nodes < 300)
    assume(all(2**24 + 1 not in feature.categories for feature in model.features))
    assert_agrees(model, tmp_path_factory.mktemp("avr"), layout=layout)


@pytest.mark.parametrize(
    "estimator",
    [
        tc.DecisionTreeClassifier(max_depth=3, random_state=0),
        tc.DecisionTreeClassifier(max_depth=7, random_state=0),
        tc.GradientBoostingClassifier(n_estimators=5, max_leaf_nodes=8, random_state=0),
    ],
)
def test_trained_models_as_cpp(tmp_path, estimator):
    model = tc.load(estimator.fit(FRAME, classes_of(AMOUNT, list("abc"))))
    assert_agrees(model, tmp_path, AS_CPP)


def test_a_forest_far_larger_than_the_ram_agrees_with_scikit_learn(tmp_path, monkeypatch):
    ensemble = pytest.importorskip("sklearn.ensemble")
    rows = np.random.default_rng(0).normal(size=(2000, 6)).astype(np.float32)
    forest = ensemble.RandomForestClassifier(20, max_depth=7, random_state=0)
    model = tc.load(forest.fit(rows[40:], (rows[40:].sum(axis=1) * 2).astype(int) % 3))
    answers = simulated(model, rows[:40], tmp_path)
    assert answers[:, 0].tolist() == forest.predict(rows[:40]).tolist()
    np.testing.assert_allclose(answers[:, 1:], forest.predict_proba(rows[:40]), atol=1e-6)

    monkeypatch.setenv("CC", "avr-gcc")
    footprint = measure(tc.emit(model, "c", **SMALL), COptions(**SMALL))
    assert footprint.machine == "atmega328p (avr-gcc -Os)"
    assert footprint.flash > 10_000
    assert footprint.static_ram < 20
    assert footprint.stack < 300


def test_tables_past_the_reach_of_its_pointers_do_not_build(monkeypatch):
    model = model_of(balanced(14))
    assert not plan_of(model, **SMALL).fits_an_avr
    monkeypatch.setenv("CC", "avr-gcc -mmcu=atmega2560")
    with pytest.raises(Unavailable, match="An AVR cannot address tables this large"):
        measure(tc.emit(model, "c", **SMALL), COptions(**SMALL))
