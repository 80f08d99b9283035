"""Opens wheels in the tests' own process."""

import io
import itertools
import sys
import zipfile
from importlib.util import module_from_spec, spec_from_file_location

import pytest

import treecompile as tc
from treecompile.toolchain.compiler import zig_compiler

needs_zig = pytest.mark.skipif(not zig_compiler(), reason="zig is not installed")

_NUMBERS = itertools.count()


def wheel_of(model, **options):
    ((name, content),) = tc.emit(model, "wheel", **options).items()
    return name, content


def opened(content):
    return zipfile.ZipFile(io.BytesIO(content))


def wheel_module(model, folder, **options):
    """The package of a model's wheel, under a name that no other has."""
    name = f"wheel_{next(_NUMBERS)}"
    opened(wheel_of(model, name=name, **options)[1]).extractall(folder)
    spec = spec_from_file_location(name, folder / name / "__init__.py")
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
