"""`tc.compile`: a model that predicts through its generated C."""

from treecompile.compiled.model import CompiledModel

__all__ = ["CompiledModel"]
