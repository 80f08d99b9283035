"""`max_bytes=`: the best model whose C fits."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import treecompile as tc
from tests.support.running import needs, run, write
from treecompile.cli.commands import treecompile

pytestmark = needs("avr-gcc")

ROWS = np.random.default_rng(0).uniform(size=(600, 3))
TABLE = pd.DataFrame(ROWS, columns=list("abc")).assign(y=np.sin(9 * ROWS).sum(axis=1))


@pytest.fixture(autouse=True)
def for_an_uno(monkeypatch):
    monkeypatch.setenv("CC", "avr-gcc -mmcu=atmega328p")


def flash_of_a_program(folder, body):
    (folder / "main.c").write_text(f'#include "predict.h"\nint main(void) {{ {body} }}\n')
    flags = ["-mmcu=atmega328p", "-Os", "-ffunction-sections", "-Wl,--gc-sections"]
    run("avr-gcc", *flags, "main.c", "predict.c", cwd=folder)
    return sum(map(int, run("avr-size", "a.out", cwd=folder).splitlines()[1].split()[:2]))


def test_the_model_fills_the_room_and_a_real_program_grows_by_no_more(tmp_path):
    fit = tc.fit(TABLE, max_bytes=2500, precision="float32", model="tree")
    assert 2200 < fit.footprint.flash <= 2500
    assert f"Flash: {fit.footprint.flash:,} bytes on atmega328p" in str(fit)
    write(tmp_path, tc.emit(fit.model, "c", optimize="size", precision="float32"))
    calling = flash_of_a_program(tmp_path, "model_predict((float *)256, (float *)512);")
    the_call = 12
    assert 0 <= fit.footprint.flash + the_call - (calling - flash_of_a_program(tmp_path, "")) < 50


def test_too_little_room_names_a_limit_that_works():
    options = {"precision": "float32", "model": "tree"}
    with pytest.raises(tc.TreecompileError, match="No model fits in 50 bytes") as caught:
        tc.fit(TABLE, max_bytes=50, **options)
    needed = int(re.search(r"takes ([\d,]+)", str(caught.value))[1].replace(",", ""))
    assert tc.fit(TABLE, max_bytes=needed, **options).model.n_nodes == 3


def test_train_and_emit_writes_the_code_that_was_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    command = "train-and-emit t.csv --target c --model tree --max-nodes 30 --max-bytes 2000"
    refused = CliRunner().invoke(treecompile, command)
    assert "An AVR has no 64-bit doubles. Use --precision float32." in refused.output
    done = CliRunner().invoke(treecompile, f"{command} --precision float32")
    assert done.exit_code == 0, done.output
    assert "NOT RUN" not in done.output
    searched, emitted = re.findall(r"(?:Flash|Size): ([\d,]+) bytes", done.output)
    assert searched == emitted


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_bytes": 0}, "at least 1"), ({"precision": "float32"}, "max_bytes= measures")],
)
def test_refusals(options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.fit(TABLE, **options)
