"""Finds the values that may be a zero whose sign decides that of an infinity."""

from collections.abc import Sequence

from treecompile.ir.program import Operation, Program
from treecompile.targets.sql.formulas.bounds import Bounds


def signed_zeros(program: Program, bounds: Sequence[Bounds]) -> set[int]:
    """Give the positions of those values, inputs included."""
    signed: set[int] = set()
    for position in reversed(range(len(bounds))):
        if operation := program.operation_at(position):
            operands = _divisors(operation, bounds)
            if position in signed and _passes_signs_on(operation, bounds):
                operands = operation.operands
            zeros = (at for at in operands if bounds[at].may_be_zero)
            signed.update(at for at in zeros if program.types[at] == "number")
    return signed


def _divisors(operation: Operation, bounds: Sequence[Bounds]) -> Sequence[int]:
    if operation.name == "divide":
        return operation.operands[1:]
    is_negative_power = operation.name == "power" and bounds[operation.operands[1]].low < 0
    return operation.operands[:1] if is_negative_power else ()


def _passes_signs_on(operation: Operation, bounds: Sequence[Bounds]) -> bool:
    """Tell whether the sign of a zero among the operands can become that of a zero result."""
    if operation.name in ("add", "subtract"):
        return all(bounds[at].may_be_zero for at in operation.operands)
    return operation.name != "absolute"
