"""The page of limits has one row for each limit in the code, in the words of its message."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import treecompile
from treecompile.ir.limits import Limit

PAGE = Path(__file__).parent.parent / "docs" / "limits.md"


def limits_in_the_code():
    names = [each.name for each in pkgutil.walk_packages(treecompile.__path__, "treecompile.")]
    modules = [import_module(name) for name in names if not name.endswith("__main__")]
    return {each for module in modules for each in vars(module).values() if isinstance(each, Limit)}


def test_the_manual_states_each_limit_and_no_other():
    rows = re.findall(r"^\| ([^|]+?) \|[^|]*\| ([\d,]+) \|$", PAGE.read_text("utf-8"), re.MULTILINE)
    stated = sorted((what.lower(), most) for what, most in rows)
    assert stated == sorted((each.unit.lower(), f"{each.most:,}") for each in limits_in_the_code())
