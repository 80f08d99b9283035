"""How SQL writes each operation of a program, given what its operands can be."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from treecompile.ir.doubles import LARGEST
from treecompile.ir.program import Operation, Program
from treecompile.lowering.formulas import COMMON_SPELLINGS, Binding, Spelling, call, infix
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas import tables
from treecompile.targets.sql.formulas.bounds import Bounds
from treecompile.targets.sql.formulas.guards import Guards
from treecompile.targets.sql.formulas.signed_zeros import signed_zeros
from treecompile.targets.sql.writing.lines import INDENT, Lines, in_groups, indented

# A comparison with NULL is NULL, which AND, OR and WHEN all take as they take false. NOT does not.
_SPELLINGS = COMMON_SPELLINGS | {
    "equal": infix("=", Binding.COMPARISON),
    "not_equal": infix("<>", Binding.COMPARISON),
    "isnan": Spelling("{0} IS NULL", Binding.COMPARISON, (Binding.SUM,)),
    "logical_and": infix("AND", Binding.AND),
    "logical_or": infix("OR", Binding.OR),
    "logical_not": Spelling("CASE WHEN {0} THEN 1 ELSE 0 END = 0", Binding.COMPARISON),
    "where": call("CASE WHEN {0} THEN {1} ELSE {2} END"),
}
_KEEPING_THE_SIGN_OF_ZERO = {
    "negative": Spelling("-1.0 * {0}", Binding.PRODUCT, (Binding.ATOM,)),
    "absolute": Spelling("abs({0}) + 0.0", Binding.SUM),
}
_PASS_NAN_ON = {"add", "subtract", "multiply", "divide", "negative", "absolute"}
_LARGEST_PLAIN_INTEGER = 2**31 - 1


def finite_number(value: float, dialect: Dialect) -> float:
    """Move a finite number off the largest double, where that stands for infinity."""
    if dialect.infinity is None and abs(value) == LARGEST:
        return math.nextafter(value, 0)
    return value


def constant(value: float, dialect: Dialect) -> str:
    if value == 0 and math.copysign(1, value) < 0:
        return f"({dialect.number(0)} * {dialect.number(-1)})"
    return dialect.number(finite_number(value, dialect))


def greatest(values: Sequence[str], dialect: Dialect) -> str:
    return in_groups(values, lambda group: f"{dialect.arithmetic.greatest}({', '.join(group)})")


def first_highest(
    scores: Sequence[str], answers: Sequence[str], dialect: Dialect, may_be_missing: bool
) -> Lines:
    """Give the answer that goes with the first of the highest scores. NULL is highest of all."""
    if len(scores) == 1:
        return [answers[0]]
    pairs = list(zip(scores, answers, strict=True))
    arms = [f"WHEN {score} THEN {answer}" for score, answer in pairs[:-1]]
    case = [f"CASE {greatest(scores, dialect)}", *indented([*arms, f"ELSE {answers[-1]}"]), "END"]
    if not may_be_missing:
        return case
    gaps = [f"WHEN {score} IS NULL THEN {answer}" for score, answer in pairs]
    return ["CASE", *indented([*gaps, "ELSE", *indented(case)]), "END"]


class Speller:
    """Spells the operations of one rewritten program."""

    def __init__(self, program: Program, bounds: Sequence[Bounds], dialect: Dialect) -> None:
        self._program = program
        self._bounds = bounds
        self._dialect = dialect
        self.signed_zeros = signed_zeros(program, bounds)
        self._guards = {
            position: Guards(operation, self._operands(operation), dialect)
            for position, operation in enumerate(program.operations, program.n_inputs)
        }
        self.has_guards = any(each.arms or each.domain for each in self._guards.values())
        turned_to_null = self._nans_to_turn()
        self._spellings = {
            _key(operation): self._spell(operation, position, position in turned_to_null)
            for position, operation in enumerate(program.operations, program.n_inputs)
            if operation.operator.shape in ("each", "reduce")
        }

    def spelling(self, _: Program, operation: Operation) -> Spelling:
        return self._spellings[_key(operation)]

    def _operands(self, operation: Operation) -> list[Bounds]:
        return [self._bounds[at] for at in operation.operands]

    def _nans_to_turn(self) -> set[int]:
        """Find where NaN must become NULL: as late as can be, as bare arithmetic passes it on."""
        program, readers = self._program, defaultdict(list)
        if self._dialect.arithmetic.nan_to_null is None:
            return set()
        passes_on = {}
        for position, operation in enumerate(program.operations, program.n_inputs):
            passes_on[position] = operation.name in _PASS_NAN_ON and not self._guards[position].arms
            for at in operation.operands:
                readers[at].append(position)
        turned, passed, results = set[int](), set[int](), set(program.results)
        for position, operation in enumerate(program.operations, program.n_inputs):
            if self._guards[position].makes_nan or passed.intersection(operation.operands):
                can_wait = position not in results and all(map(passes_on.get, readers[position]))
                (passed if can_wait else turned).add(position)
        return turned

    def _spell(self, operation: Operation, position: int, turns_nan: bool) -> Spelling:
        if operation.operator.shape == "reduce":
            return Spelling(self._reduction, repeats_operands=True)
        if operation.name in ("lookup", "search"):
            return Spelling(self._table, operand_bindings=(Binding.ATOM,), repeats_operands=True)
        spelling, guards = self._bare(operation, position), self._guards[position]
        assert isinstance(spelling.template, str)
        template = spelling.template
        if turns_nan and (nan_to_null := self._dialect.arithmetic.nan_to_null):
            spelling = replace(spelling, binding=Binding.ATOM)
        else:
            nan_to_null = "{0}"
        if guards.arms or guards.domain:
            last = f"WHEN {guards.domain} THEN" if guards.domain else "ELSE"
            arms = [*(f"WHEN {arm}" for arm in guards.arms), f"{last} {template}"]
            template = "\n".join(["CASE", *(INDENT + arm for arm in arms), "END"])
            spelling = Spelling("", operand_bindings=(Binding.ATOM,) * len(operation.operands))
        elif operation.name in COMMON_SPELLINGS:
            template = self._with_plain_integers(template, operation)
        return replace(spelling, template=nan_to_null.replace("{0}", template))

    def _bare(self, operation: Operation, position: int) -> Spelling:
        name, engine = operation.name, self._dialect.arithmetic
        if name in ("minimum", "maximum"):
            return self._extreme(operation)
        sign_matters = position in self.signed_zeros and not engine.negates_zero
        if sign_matters and name in _KEEPING_THE_SIGN_OF_ZERO:
            return _KEEPING_THE_SIGN_OF_ZERO[name]
        if name == "fmod":  # which may be written between its operands
            return Spelling(engine.functions[name], operand_bindings=(Binding.ATOM, Binding.ATOM))
        return call(engine.functions[name]) if name in engine.functions else _SPELLINGS[name]

    def _extreme(self, operation: Operation) -> Spelling:
        """Spell a minimum or maximum. Most engines' own functions pass over NULL."""
        engine, is_minimum = self._dialect.arithmetic, operation.name == "minimum"
        first, second = self._operands(operation)
        if not (first.may_be_missing or second.may_be_missing):
            return call(f"{engine.least if is_minimum else engine.greatest}({{0}}, {{1}})")
        wins, loses = ("<", ">=") if is_minimum else (">", "<=")
        otherwise = f"WHEN {{1}} {loses} {{0}} THEN" if second.may_be_missing else "ELSE"
        template = f"CASE WHEN {{1}} {wins} {{0}} THEN {{1}} {otherwise} {{0}} END"
        return Spelling(template, operand_bindings=(Binding.SUM, Binding.SUM))

    def _with_plain_integers(self, template: str, operation: Operation) -> str:
        """Write a whole constant as a person would, where the other operand makes it a double."""
        for place, bounds in enumerate(self._operands(operation)):
            number = bounds.constant
            if number and number.is_integer() and 0 < number <= _LARGEST_PLAIN_INTEGER:
                return template.replace(f"{{{place}}}", str(int(number)))
        return template

    def _table(self, operation: Operation, operands: list[str]) -> str:
        write = tables.lookup if operation.name == "lookup" else tables.search
        return "\n".join(write(operation, operands[0], self._operands(operation)[0], self._dialect))

    def _reduction(self, operation: Operation, columns: list[str]) -> str:
        may_be_missing = self._operands(operation)[0].may_be_missing
        if operation.name == "sum":
            return in_groups(columns, lambda group: f"({' + '.join(group)})")
        if operation.name == "max":
            highest = greatest(columns, self._dialect)
            arms = " ".join(f"WHEN {column} IS NULL THEN NULL" for column in columns)
            return f"CASE {arms} ELSE {highest} END" if may_be_missing else highest
        places = [place for place in range(len(columns)) if place not in operation.constants]
        scores, answers = [columns[place] for place in places], list(map(str, places))
        return "\n".join(first_highest(scores, answers, self._dialect, may_be_missing))


def _key(operation: Operation) -> tuple[object, ...]:
    return operation.name, operation.operands, operation.table.tobytes()
