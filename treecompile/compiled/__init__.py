"""`tc.compile`: a model that predicts through its generated C."""

from treecompile.compiled.model import CompiledModel
from treecompile.ir import Model
from treecompile.targets.c.options import COptions

__all__ = ["CompiledModel", "compile_model"]


def compile_model(model: Model, layout: str = "auto", explain: bool = False) -> CompiledModel:
    return CompiledModel(model, COptions(layout=layout, explain=explain))
