"""A wheel's name, tags and bytes, and how the command line checks and replaces it."""

import csv
import platform
import re
import shlex
import sys
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256
from pathlib import Path

import pytest
from click.testing import CliRunner
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.running import needs, run
from tests.support.wheels import needs_zig, opened, wheel_of
from treecompile.cli.commands import treecompile
from treecompile.ir import Feature, Target
from treecompile.targets import job_for, jobs_for
from treecompile.targets.wheel import runner
from treecompile.targets.wheel.platforms import PLATFORMS
from treecompile.toolchain import compiler
from treecompile.verification import Verifier

on_linux_x86_64 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="this is not Linux on x86-64"
)


def stump(cut=0.5, feature="x"):
    target = Target.linked("y", (), 1, "exp")
    return model_of(Split(0, [cut], 0.0, 2.0), features=[Feature(feature)], target=target)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line beside three saved models, and gives what it prints."""
    monkeypatch.chdir(tmp_path)
    for name, model in {"first": stump(), "next": stump(0.7), "other": stump(feature="z")}.items():
        model.save(f"{name}.json")

    def run_command(command, status=0):
        result = CliRunner().invoke(treecompile, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run_command


def test_the_same_inputs_give_the_same_well_formed_wheel():
    options = {"name": "Churn__v2_", "wheel_version": "2.1+run7"}
    name, content = wheel_of(stump(), **options)
    assert wheel_of(stump(), **options) == (name, content)
    distribution, version, _, tags = parse_wheel_filename(name)
    assert (distribution, str(version)) == ("churn-v2", "2.1+run7")
    assert tags <= set(sys_tags())

    archive, dist_info = opened(content), "churn_v2-2.1+run7.dist-info"
    assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    stated = re.findall("Tag: (.*)", archive.read(f"{dist_info}/WHEEL").decode())
    assert set(stated) == set(map(str, tags))
    assert b"Requires-Dist" not in archive.read(f"{dist_info}/METADATA")
    record = list(csv.reader(archive.read(f"{dist_info}/RECORD").decode().splitlines()))
    assert [row[0] for row in record] == archive.namelist()
    for path, digest, size in record[:-1]:
        expected = urlsafe_b64encode(sha256(archive.read(path)).digest()).decode().rstrip("=")
        assert (digest, int(size)) == (f"sha256={expected}", len(archive.read(path)))


@pytest.mark.parametrize(
    ("given", "tag"),
    [
        ("linux/amd64", "manylinux_2_17_x86_64"),
        ("Linux-aarch64", "manylinux_2_17_aarch64"),
        ("manylinux2014_x86_64", "manylinux_2_17_x86_64"),
        ("darwin-arm64", "macosx_11_0_arm64"),
        ("win-x64", "win_amd64"),
        *((name, each.tags[0]) for name, each in PLATFORMS.items()),
    ],
)
def test_platforms_go_by_their_usual_names(given, tag):
    (job,) = jobs_for(["wheel"], {"platform": [given, given]})
    assert tag in {each.platform for each in parse_wheel_filename(job.file_names[0])[3]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"platform": "linux"}, "platform='linux' is none of linux-x86_64, linux-arm64"),
        ({"platform": 3}, "platform=3 is none of"),
        ({"wheel_version": "2025.03.07"}, "no leading zeros"),
        ({"wheel_version": "1/../2"}, "is no version"),
        ({"name": "signal"}, "would hide a standard module"),
        ({"name": "class"}, "is a keyword"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.emit(stump(), "wheel", **options)


def test_a_name_that_no_wheel_can_have_still_serves_other_targets(cli):
    cli("emit first.json --target python --name signal")
    assert "python: verified" in cli("verify first.json --dir . --name signal")


@needs_zig
@needs("objdump")
@on_linux_x86_64
def test_each_platform_is_verified_or_not_run(cli):
    printed = cli("emit first.json --target wheel --platform linux-x86_64 --platform linux-arm64")
    assert re.findall("wheel: (verified|NOT RUN)", printed) == ["verified", "NOT RUN"]
    assert "This is linux-x86_64, and the wheel is for linux-arm64" in printed
    for processor, elf_machine in (("x86_64", 62), ("aarch64", 183)):
        (path,) = Path().glob(f"*manylinux_2_17_{processor}.whl")
        binary = Path(zipfile.ZipFile(path).extract("predict/_native.abi3.so"))
        assert binary.read_bytes()[18] == elf_machine
        headers = run("objdump", "--private-headers", binary)
        assert set(re.findall(r"NEEDED +(\w+)", headers)) <= {"libc", "libm", "libpthread", "libdl"}
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 17
    assert wheel_of(stump(), platform="linux-arm64")[1] == path.read_bytes()
    printed = cli("verify first.json --dir .", status=2)
    assert re.findall("wheel: (verified|NOT RUN)", printed) == ["verified", "NOT RUN"]


def test_another_platform_needs_zig(cli, monkeypatch):
    monkeypatch.setattr(compiler, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", "")
    printed = cli("emit first.json --target wheel --platform macos-arm64", status=2)
    assert "--platform macos-arm64 needs the compiler zig" in printed
    assert "pip install ziglang" in printed


@needs("aarch64-linux-gnu-gcc")
@on_linux_x86_64
def test_a_cross_compiler_cannot_make_the_tag_untrue(monkeypatch):
    monkeypatch.setenv("CC", "aarch64-linux-gnu-gcc")
    with pytest.raises(tc.TreecompileError, match="builds for another processor"):
        wheel_of(stump())


def test_it_is_replaced_with_care(cli, monkeypatch):
    emit = "emit {}.json --target wheel -o out --no-verify".format
    cli(emit("first"))
    (path,) = Path("out").iterdir()
    first = path.read_bytes()
    assert "other features" in cli(emit("other"), status=2)
    with monkeypatch.context() as broken:
        broken.setenv("CC", "false")
        assert "failed" in cli(emit("next"), status=2)
    assert [each.read_bytes() for each in Path("out").iterdir()] == [first]

    cli(emit("next"))
    assert path.read_bytes() != first
    assert "MISMATCH" in cli("verify first.json --dir out", status=1)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("predict/mine.py", "")
    assert "was edited" in cli(emit("first"), status=2)


@pytest.fixture(scope="module")
def emitted():
    return wheel_of(stump(), explain=True)


def edited(content, old, new, path):
    with opened(content) as archive, zipfile.ZipFile(path, "w") as copy:
        for name in archive.namelist():
            data = archive.read(name)
            copy.writestr(name, data.replace(old, new) if name.endswith(".py") else data)
    assert old in opened(content).read("predict/__init__.py")
    return path.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "outcome", "detail"),
    [
        (b"_answers(rows, _RAW)", b"[0.0 for _ in rows]", "MISMATCH", "predict_batch"),
        (b"_answers(rows, _SHAP)", b"[[9, 9] for _ in rows]", "MISMATCH", "SHAP values differ"),
        (b"_native.answer(row, _RAW)", b"[1, 2]", "MISMATCH", "another shape"),
        (b"_native.answer(row, _RAW)", b"1 / 0", "MISMATCH", "ZeroDivisionError"),
        (b"import csv", b"import csv, numpy", "NOT RUN", "No module named 'numpy'"),
        (b"_native.answer(row, _RAW)", b"bytes(2**60)", "NOT RUN", "out of memory"),
        (b"import csv", b"import csv", "verified", "unpacked and run"),
    ],
)
def test_the_check_sees_a_faulty_wheel(emitted, tmp_path, monkeypatch, old, new, outcome, detail):
    monkeypatch.setattr(runner, "find_spec", lambda name: None)  # as where there is no pip
    name, content = emitted
    check = Verifier(stump()).check(
        job_for("wheel"), {name: edited(content, old, new, tmp_path / name)}
    )
    assert (check.outcome, detail in check.detail) == (outcome, True), check


def test_a_damaged_wheel_is_a_mismatch(emitted):
    name, content = emitted
    check = Verifier(stump()).check(job_for("wheel"), {name: content[:-200]})
    assert "MISMATCH. The wheel is damaged" in str(check)
