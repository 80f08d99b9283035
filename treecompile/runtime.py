"""Opens a compiled model that release 0.1 pickled. Such a pickle names three modules that are gone.

Unpickling imports this module first, as the parent of `treecompile.runtime.compiled`.
"""

import sys
from types import ModuleType, SimpleNamespace

from treecompile import api
from treecompile.compiled import CompiledModel
from treecompile.ir import Model


def _compile_again(model: Model, options: SimpleNamespace, _binary: object) -> CompiledModel:
    """Build the C anew, since the pickled library has other functions than we now call."""
    return api.compile(model, layout=options.layout, explain=options.explain)


def _provide(module_name: str, name: str, stand_in: object) -> None:
    module = sys.modules[module_name] = ModuleType(module_name)
    setattr(module, name, stand_in)


class _Binary:
    def __new__(cls, *_fields: object) -> "_Binary":
        return super().__new__(cls)


_provide("treecompile.runtime.compiled", "CompiledModel", _compile_again)
_provide("treecompile.runtime.native", "Binary", _Binary)
_provide("treecompile.emit_options", "EmitOptions", SimpleNamespace)
