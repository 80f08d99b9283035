"""Every platform and every kind of model. It takes minutes, so `scripts/test-binaries` runs it."""

import os
import re
from types import SimpleNamespace

import pytest

import treecompile as tc
from tests.support import programs
from tests.support.language_cases import GROUPS
from tests.support.languages import failures
from tests.support.running import run
from tests.support.wheels import opened, wheel_of
from treecompile.targets.wheel import platforms, runner

pytestmark = [
    pytest.mark.skipif(
        "TREECOMPILE_TEST_ALL_BINARIES" not in os.environ, reason="scripts/test-binaries runs this"
    ),
    pytest.mark.timeout(1200),
]

FORMATS = {
    "linux-x86_64": "elf64-x86-64",
    "linux-arm64": "elf64-littleaarch64",
    "alpine-x86_64": "elf64-x86-64",
    "alpine-arm64": "elf64-littleaarch64",
    "macos-x86_64": "mach-o 64-bit x86-64",
    "macos-arm64": "mach-o arm64",
    "windows-x86_64": "coff-x86-64",
    "windows-arm64": "coff-arm64",
}
SYSTEM_LIBRARIES = {
    "linux": r"lib(c|m|dl|pthread)\.so\.\d|ld-linux.*",
    "alpine": r"libc\.so",
    "macos": r"/usr/lib/libSystem\.B\.dylib",
    "windows": r"KERNEL32\.dll|api-ms-win-crt-.*",
}


def cases_of(group):
    """C ends a string at a null character, so it refuses the models that hold one."""
    return [case for case in GROUPS[group]() if not case.title.startswith("hostile text")]


@pytest.mark.parametrize("name", platforms.PLATFORMS)
def test_the_binary_asks_no_more_than_its_tag_promises(name, tmp_path):
    model, options = programs.derived_model(3), {"layout": "tables", "explain": True}
    wheel = wheel_of(model, platform=name, **options)
    assert wheel == wheel_of(model, platform=name, **options)
    archive, system = opened(wheel[1]), name.partition("-")[0]
    (binary,) = (
        archive.extract(each, tmp_path) for each in archive.namelist() if "_native" in each
    )
    headers = run("llvm-objdump", "--private-headers", binary)
    assert f"file format {FORMATS[name]}" in headers
    needed = re.findall(r"(?:NEEDED|DLL Name:|LC_LOAD_DYLIB\n.*\n +name) +(\S+)", headers)
    assert needed
    assert [each for each in needed if not re.fullmatch(SYSTEM_LIBRARIES[system], each)] == []
    if system == "linux":
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 17
    if system == "macos":
        assert re.search(r"minos 11\.0\n", headers)


@pytest.mark.parametrize("name", ["linux-arm64", "windows-x86_64"])
def test_another_platforms_python_installs_and_runs_it(name, monkeypatch):
    python = os.environ[f"TREECOMPILE_PYTHON_{name.upper().replace('-', '_')}"]
    monkeypatch.setattr(runner, "sys", SimpleNamespace(executable=python))
    monkeypatch.setattr(platforms, "name_of_this_machine", lambda: name)
    (forest,) = (case.model for case in cases_of("kernels") if case.title == "many small trees")
    for model in (programs.derived_model(3), forest):
        report = tc.verify(model, targets="wheel", platform=name, layout="tables", explain=True)
        assert report.ok, str(report)


@pytest.mark.parametrize("group", GROUPS)
def test_modules(group):
    assert failures("wasm", cases_of(group)) == []


@pytest.mark.parametrize("group", GROUPS)
def test_wheels(group, monkeypatch):
    monkeypatch.setattr(runner, "find_spec", lambda name: None)  # pip would take most of the time
    for title, model, layout, data in cases_of(group):
        report = tc.verify(model, data, targets="wheel", layout=layout)
        assert report.ok, f"{title}: {report}"
