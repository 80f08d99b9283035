"""Flat lists of operations. They compute derived columns, and answers from the trees' sums."""

from treecompile.ir.program.builder import Builder, Value
from treecompile.ir.program.operations import OPERATORS, Operator, Type
from treecompile.ir.program.program import Operation, Program

__all__ = ["OPERATORS", "Builder", "Operation", "Operator", "Program", "Type", "Value"]
