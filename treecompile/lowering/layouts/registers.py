"""Derived columns for a block of rows, as a list of instructions on whole columns.

Each instruction is one short loop that vectors can run. No two can be fused or reordered, and the
code to compile is the same however long the program is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Floats
from treecompile.ir.program import Program
from treecompile.lowering.layouts.categories import code_value


class Instruction(NamedTuple):
    """Registers count the model's columns first, and then temporary ones. True is 1, false 0."""

    operator: str  # one that is no composite, or "copy"
    result: int
    operands: tuple[int, ...]
    first_constant: int = 0
    n_constants: int = 0


@dataclass(frozen=True)
class RegisterProgram:
    instructions: list[Instruction]
    constants: Floats
    n_temporaries: int

    @property
    def operators(self) -> list[str]:
        return sorted({instruction.operator for instruction in self.instructions})


def lower_registers(model: Model, over_codes: Program, columns: Sequence[int]) -> RegisterProgram:
    """Lower a program whose results go to `columns`, to read features as rows of numbers do."""
    builder = model.derived.builder(len(model.features))
    codes = list(builder.inputs)
    for index in over_codes.inputs_of(over_codes.results):
        codes[index] = code_value(model.features[index], codes[index])
    program = builder.finish(builder.include(over_codes, codes, kept=()))

    n_columns = len(model.columns)
    register = {position: position for position in range(program.n_inputs)}
    for position, column in zip(program.results, columns, strict=True):
        register.setdefault(position, column)
    last_reader = {at: n for n, each in enumerate(program.operations) for at in each.operands}
    instructions: list[Instruction] = []
    constants: list[float] = []
    free: list[int] = []
    n_temporaries = 0
    for n, operation in enumerate(program.operations):
        position, operands = program.n_inputs + n, operation.operands
        finished = (register[at] for at in dict.fromkeys(operands) if last_reader[at] == n)
        free += [each for each in finished if each >= n_columns]
        if position not in register:
            if not free:
                free.append(n_columns + n_temporaries)
                n_temporaries += 1
            register[position] = free.pop()  # the latest, which is still in cache
        sources, own = tuple(register[at] for at in operands), operation.constants
        instructions.append(
            Instruction(operation.name, register[position], sources, len(constants), len(own))
        )
        constants += own
    for position, column in zip(program.results, columns, strict=True):
        if register[position] != column:
            instructions.append(Instruction("copy", column, (register[position],)))
    return RegisterProgram(instructions, np.array(constants, np.float64), n_temporaries)
