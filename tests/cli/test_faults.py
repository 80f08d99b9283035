"""Whatever goes wrong, the files are all those of one run, with nothing stray beside them."""

import os
import signal
import sys
from pathlib import Path
from subprocess import PIPE, TimeoutExpired
from tempfile import TemporaryDirectory

import pytest

import treecompile as tc
from tests.cli.processes import finish, snapshot, start
from tests.support.tables import classes_of, mixed_table
from treecompile.cli import emitting, predicting

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")

BUILD = "train-and-emit t.csv --target c -o out"
RETRAIN = f"{BUILD} --max-depth 1 --no-verify"
PREDICT = "predict out/model.json t.csv --proba -o out/answers.csv"
WRITERS = [
    RETRAIN,
    "train t.csv -o out/model.json",
    "emit out/model.json --target python --no-verify -o out/new/folder",
    PREDICT,
    "show out/model.json -o out/tree.svg",
]


@pytest.fixture(autouse=True)
def before(cli, monkeypatch):
    frame, amount = mixed_table(120)
    frame.assign(grade=classes_of(amount, ["low", "high"])).to_csv("t.csv", index=False)
    cli(f"{BUILD} --max-depth 2 --no-verify")
    Path("out/scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("out/scratch").resolve()))
    return snapshot("out")


def at_second_rename(action):
    return (
        "renames = []\n"
        "def hook(event, arguments):\n"
        "    if event == 'os.rename' and '.treecompile-' in str(arguments[0]):\n"
        "        renames.append(arguments)\n"
        f"        if len(renames) == 2: {action}\n"
        "sys.addaudithook(hook)"
    )


def use_compiler(monkeypatch, script):
    path = Path("compiler")
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("CC", str(path.resolve()))


def assert_retrained(cli):
    """The folder holds just what an undisturbed run leaves."""
    found = snapshot("out")
    assert tc.load("out/model.json").n_nodes == 3
    cli(RETRAIN)
    assert found == snapshot("out")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "model.json",
        "predict.c",
        "predict.h",
        "scratch",
    ]


def test_ctrl_c_during_training(before):
    process = start(f"{BUILD} --model forest --n-estimators 100000")
    next(line for line in process.stderr if line.startswith("Task:"))
    process.send_signal(signal.SIGINT)
    assert finish(process, 130) == "Interrupted."
    assert snapshot("out") == before


def test_termination_during_a_build(monkeypatch, before):
    use_compiler(monkeypatch, "kill -TERM $PPID; exec sleep 30")
    assert finish(start(BUILD), 143) == "Interrupted."
    assert snapshot("out") == before


def test_termination_while_predictions_are_written(before):
    os.mkfifo("rows.csv")
    process = start("predict out/model.json rows.csv -o out/answers.csv")
    with Path("rows.csv").open("w"):
        assert snapshot("out") != before
        process.terminate()
        finish(process, 143)
    assert snapshot("out") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_the_last_rename(cli, number):
    finish(start(RETRAIN, at_second_rename(f"os.kill(os.getpid(), {number:d})")), 128 + number)
    assert_retrained(cli)


def test_a_failed_rename_undoes_those_before_it(before):
    process = start(RETRAIN, at_second_rename("raise OSError(16, 'Busy')"))
    assert finish(process, 2) == "Error: out/predict.h: Busy."
    assert snapshot("out") == before


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk(before, command):
    process = start(command, "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))")
    message = finish(process, 2)
    assert message.startswith("Error: out/") and message.endswith(": File too large.")
    assert snapshot("out") == before


@pytest.mark.parametrize("command", [RETRAIN, "predict out/model.json t.csv"])
def test_a_full_standard_output(before, command):
    with Path("/dev/full").open("w") as full:
        message = finish(start(command, stdout=full), 2)
    assert message == "Error: standard output: No space left on device."
    assert snapshot("out") == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (RETRAIN, "out is not a folder that you can write to"),
        (PREDICT, "out/answers.csv: Permission denied"),
    ],
)
def test_a_read_only_folder(cli, command, message):
    # Root may write anywhere, and nobody else may read its modules, so those are loaded first.
    unprivileged = (
        "import encodings.utf_8_sig, treecompile.cli.emitting, treecompile.cli.opening\n"
        "import treecompile.cli.predicting, treecompile.cli.training, treecompile as tc\n"
        "tc.load('out/model.json')\n"
        "os.getuid() or os.setuid(65534)"
    )
    with TemporaryDirectory(dir="/tmp") as folder:
        cli(f"{BUILD} --no-verify -o {folder}/out")
        Path(folder, "t.csv").write_bytes(Path("t.csv").read_bytes())
        Path(folder).chmod(0o755)
        Path(folder, "out").chmod(0o555)
        earlier = snapshot(folder)
        assert message in finish(start(command, unprivileged, cwd=folder), 2)
        assert snapshot(folder) == earlier


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_the_work_goes_on_when_nobody_reads_the_messages(cli, closed_pipe):
    assert start(RETRAIN, stdout=closed_pipe, stderr=closed_pipe).wait(60) == 0
    assert_retrained(cli)


def test_predict_stops_quietly_at_a_closed_pipe(closed_pipe):
    assert finish(start("predict out/model.json t.csv", stdout=closed_pipe), 0) == ""


@pytest.mark.parametrize(("complaint", "status"), [("no good", 2), ("predict.c:1:1: error: no", 1)])
def test_a_failing_compiler(cli, monkeypatch, before, complaint, status):
    # It builds sound code, or else it would itself be blamed for any error.
    use_compiler(monkeypatch, f"[ $1 = control.c ] && exit 0; echo '{complaint}' >&2; exit 1")
    assert complaint in cli(BUILD, status).stdout
    assert snapshot("out") == before


def test_a_second_run_waits_for_the_first_to_finish_its_renames(cli):
    first = start(
        f"{BUILD} --no-verify",
        at_second_rename("print('halfway', flush=True); sys.stdin.read()"),
        stdin=PIPE,
    )
    next(line for line in first.stdout if line == "halfway\n")
    announce = "sys.addaudithook(lambda e, _: e == 'fcntl.flock' and print('locking', flush=True))"
    second = start(RETRAIN, announce)
    next(line for line in second.stdout if line == "locking\n")
    with pytest.raises(TimeoutExpired):
        second.wait(0.3)
    finish(first, 0)
    finish(second, 0)
    assert_retrained(cli)


@pytest.mark.parametrize(
    ("module", "step", "command", "name"),
    [
        (emitting.Emission, "generate", RETRAIN, "out/predict.h"),
        (predicting, "pending_rows", PREDICT, "out/answers.csv"),
    ],
)
def test_a_file_that_arrives_during_the_run_is_kept(
    cli, monkeypatch, before, module, step, command, name
):
    original = getattr(module, step)

    def meddling(*arguments, **keywords):
        Path(name).write_text("mine")
        return original(*arguments, **keywords)

    monkeypatch.setattr(module, step, meddling)
    assert "--force" in cli(command, 2).stderr
    assert snapshot("out") == before | {name: b"mine"}


def test_a_folder_that_another_program_keeps_locked(cli, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr("treecompile.atomic._SECONDS_FOR_A_LOCK", 0.1)
    folder = os.open(".", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "locked" in cli("train-and-emit --target python", 2).stderr
    os.close(folder)
    assert not Path("predict.py").exists()
