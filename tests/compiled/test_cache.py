import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import treecompile as tc
from tests.support.models import Split, model_of
from treecompile.toolchain import cache

ONE, TWO = model_of(Split(0, [0], 1, 0)), model_of(Split(0, [0], 2, 0))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TREECOMPILE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def count_builds(tmp_path, monkeypatch):
    log, script = tmp_path / "builds", tmp_path / "counting-cc"
    script.write_text(f'#!/bin/sh\necho >> "{log}"\nexec cc "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("CC", str(script))
    return lambda: len(log.read_text())


def answer(model):
    return tc.compile(model).predict([0])


def test_each_model_is_built_once_for_each_compiler(folder, count_builds, monkeypatch):
    assert [answer(model) for model in (ONE, TWO, ONE, TWO)] == [1, 2, 1, 2]
    assert count_builds() == 2
    monkeypatch.setenv("CC", os.environ["CC"] + " -g")
    assert (answer(ONE), count_builds()) == (1, 3)
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_damaged_entry_is_built_again(folder, count_builds):
    answer(ONE)
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-5000])
    assert (answer(ONE), answer(ONE), count_builds()) == (1, 1, 2)


def test_a_folder_in_place_of_an_entry_is_done_without(folder):
    answer(ONE)
    (entry,) = folder.iterdir()
    entry.unlink()
    entry.mkdir()
    assert answer(ONE) == 1


def test_a_read_only_cache_still_serves(folder, count_builds, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    answer(ONE)
    monkeypatch.setattr(os, "utime", refuse)
    assert (answer(ONE), count_builds()) == (1, 1)


def test_a_full_cache_is_done_without_and_left_empty(folder, monkeypatch):
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if folder not in path.parents:
            return write_bytes(path, content)
        write_bytes(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert (answer(ONE), list(folder.iterdir())) == (1, [])


def test_a_folder_that_others_can_write_to_is_not_trusted(folder, count_builds):
    answer(ONE)
    folder.chmod(0o777)
    assert (answer(ONE), count_builds()) == (1, 2)


def test_a_folder_of_another_user_is_not_trusted(folder, count_builds, monkeypatch):
    answer(ONE)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert (answer(ONE), count_builds()) == (1, 2)


def test_a_cache_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file")
    assert answer(ONE) == 1


def test_the_least_recent_entries_go_first(folder, count_builds, monkeypatch):
    answer(ONE)
    (first,) = folder.iterdir()
    os.utime(first, (0, 0))
    monkeypatch.setattr(cache, "_MOST_BYTES", first.stat().st_size * 1.5)
    answer(TWO)
    assert not first.exists()
    assert (answer(TWO), count_builds()) == (2, 2)


def test_processes_can_build_the_same_model_at_once(folder, tmp_path):
    TWO.save(tmp_path / "model.json")
    script = "import treecompile as tc; assert tc.compile('model.json').predict([0]) == 2"
    racers = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert len(list(folder.iterdir())) == 1
