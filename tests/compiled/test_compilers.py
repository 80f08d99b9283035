"""Which compiler builds the C, and with what flags."""

import os
import re

import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from tests.support.running import needs, run
from treecompile.toolchain.compiler import Compiler, find_compiler

MODEL = model_of(Split(0, [0], 1, 2))


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_compilers_that_fail_are_passed_over_for_zig(tmp_path, monkeypatch):
    pytest.importorskip("ziglang")
    for name in ("cc", "gcc", "clang"):
        write_script(tmp_path / name, "echo 'No developer tools were found.' >&2; exit 1")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    report = tc.verify(MODEL, targets="c")
    assert report.ok, str(report)
    assert "built with zig" in str(report)
    assert tc.compile(MODEL).predict([1]) == 2


@pytest.mark.parametrize(
    ("command", "is_for_a_device"),
    [
        ("avr-gcc -mmcu=atmega328p", True),
        ("arm-none-eabi-gcc", True),
        ("xtensa-esp32-elf-gcc", True),
        ("clang --target=avr", True),
        ("zig cc -target thumb-none-eabi", True),
        ("x86_64-conda-linux-gnu-cc", False),
        ("gcc -I/opt/arm-none-eabi", False),
    ],
)
def test_a_compiler_for_a_device_is_not_used_here(tmp_path, monkeypatch, command, is_for_a_device):
    name = command.split()[0]
    write_script(tmp_path / name, "exit 1")
    monkeypatch.setenv("CC", command)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert find_compiler().name == ("cc" if is_for_a_device else name)


@needs("clang")
@needs("lld-link")
@needs("objdump")
@pytest.mark.parametrize("driver", ["cl", "clang"])
def test_a_dll_in_microsofts_manner_exports_what_python_calls(tmp_path, monkeypatch, driver):
    """clang stands in for Microsoft's compiler, and builds without Microsoft's C library."""
    own = "--target=x86_64-pc-windows-msvc -fuse-ld=lld -Xclang -ffreestanding -Werror"
    scripts = {
        "cl": f'clang --driver-mode=cl {own} -GS- "$@" bare.c -link -noentry -nodefaultlib',
        "clang": f'clang {own} "$@" bare.c -nostdlib -Wl,-noentry',
    }
    write_script(tmp_path / driver, f"echo 'int _fltused;' >bare.c\n{scripts[driver]}")
    monkeypatch.setenv("CC", str(tmp_path / driver))
    monkeypatch.setenv("TREECOMPILE_CACHE", str(tmp_path / "cache"))
    build, exported = Compiler.shared_library, set()

    def built_as_on_windows(compiler, files):
        with monkeypatch.context() as patch:
            patch.setattr("sys.platform", "win32")
            (tmp_path / "built.dll").write_bytes(build(compiler, files))
        listed = run("objdump", "-p", tmp_path / "built.dll")
        exported.update(re.findall(r"^\s+\[ *\d+\] (\w+)$", listed, re.MULTILINE))
        raise KeyboardInterrupt  # since it cannot be loaded here

    monkeypatch.setattr(Compiler, "shared_library", built_as_on_windows)
    for use in (tc.compile, lambda model: tc.verify(model, targets="c")):
        with pytest.raises(KeyboardInterrupt):
            use(MODEL)
    assert {"double_rows", "float_answer", "rows_are_floats", "model_predict_rows"} <= exported
