"""The programs and answer steps of model.json."""

import math
from collections.abc import Iterable
from typing import Any

from treecompile.errors import require
from treecompile.ir import limits
from treecompile.ir.program import Operation, Program, steps
from treecompile.ir.program.steps import Decision, Member, Step
from treecompile.ir.storage.keys import Json, Key, items, number, numbers, read_keys, write_keys

# JSON has no way to write these as numbers.
_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}


def _write_constants(constants: Iterable[float]) -> list[float | str]:
    return [each if math.isfinite(each) else repr(each) for each in constants]


def _read_constants(entries: Any) -> tuple[float, ...]:
    return numbers([_NOT_FINITE[each] if isinstance(each, str) else each for each in entries])


_OPERATION = {
    "operator": Key("name"),
    "operands": Key("operands", items, is_optional=True),
    "constants": Key("constants", _read_constants, _write_constants, is_optional=True),
}


def _write_operations(operations: Iterable[Operation]) -> list[Json]:
    return [write_keys(operation, _OPERATION) for operation in operations]


def _read_operations(entries: Any) -> tuple[Operation, ...]:
    limits.OPERATIONS.check(len(entries))
    return tuple(Operation(**read_keys(entry, _OPERATION)) for entry in items(entries))


_PROGRAM = {
    "input_widths": Key("input_widths", items),
    "operations": Key("operations", _read_operations, _write_operations),
    "results": Key("results", items),
}


def write_program(program: Program) -> Json:
    return write_keys(program, _PROGRAM)


def read_program(entry: Json) -> Program:
    return Program(**read_keys(entry, _PROGRAM))


_DECISION = {"winner": Key("winner"), "cut": Key("cut", number, float)}


def write_decision(decision: Decision | None) -> Json | None:
    return None if decision is None else write_keys(decision, _DECISION)


def read_decision(entry: Json | None) -> Decision | None:
    return None if entry is None else Decision(**read_keys(entry, _DECISION))


def write_steps(each: Iterable[Step]) -> list[Json]:
    names = {kind: name for name, (kind, _) in _STEPS.items()}
    return [
        {"step": names[type(step)], **write_keys(step, _STEPS[names[type(step)]][1])}
        for step in each
    ]


def read_steps(entries: Any) -> tuple[Step, ...]:
    return tuple(map(_read_step, items(entries)))


def _read_step(entry: Json) -> Step:
    require(entry["step"] in _STEPS, f"it has the unknown step {entry['step']!r}")
    kind, keys = _STEPS[entry["step"]]
    return kind(**read_keys(entry, keys, others=["step"]))


_MEMBER = {
    "start": Key("start"),
    "stop": Key("stop"),
    "steps": Key("steps", read_steps, write_steps),
}


def _write_members(members: Iterable[Member]) -> list[Json]:
    return [write_keys(member, _MEMBER) for member in members]


def _read_members(entries: Any) -> tuple[Member, ...]:
    return tuple(Member(**read_keys(entry, _MEMBER)) for entry in items(entries))


def _read_rows(rows: Any) -> tuple[tuple[float, ...], ...]:
    return tuple(map(numbers, items(rows)))


_STEPS: dict[str, tuple[type[Step], dict[str, Key]]] = {
    "affine": (
        steps.Affine,
        {
            "divisor": Key("divisor", number, float),
            "scale": Key("scale", number, float),
            "shift": Key("shift", numbers),
        },
    ),
    "function": (steps.Function, {"name": Key("name")}),
    "formula": (steps.Formula, {"program": Key("program", read_program, write_program)}),
    "complement": (steps.Complement, {}),
    "piecewise_linear": (
        steps.PiecewiseLinear,
        {"xs": Key("xs", numbers), "ys": Key("ys", numbers)},
    ),
    "linear": (
        steps.Linear,
        {"weights": Key("weights", _read_rows), "intercepts": Key("intercepts", numbers)},
    ),
    "weighted_mean": (steps.WeightedMean, {"weights": Key("weights", numbers)}),
    "normalise": (steps.Normalise, {"when_empty": Key("when_empty", number, float)}),
    "vote": (
        steps.Vote,
        {"n_classes": Key("n_classes"), "decision": Key("decision", read_decision, write_decision)},
    ),
    "members": (steps.Members, {"members": Key("members", _read_members, _write_members)}),
}
