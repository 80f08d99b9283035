"""Packages that only some jobs need."""

from importlib import import_module
from types import ModuleType

from treecompile.errors import Unavailable


def optional_module(module: str, requirement: str) -> ModuleType:
    """Import a module, or say what to give pip in order to get it."""
    try:
        return import_module(module)
    except ImportError:
        raise Unavailable(f"{module} is not installed: pip install {requirement}") from None
