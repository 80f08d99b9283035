"""Derived columns and answer steps as C statements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from treecompile.ir import Model, Output
from treecompile.ir.arrays import Floats
from treecompile.ir.program import Builder, Program
from treecompile.lowering.formulas import (
    COMMON_SPELLINGS,
    Assignment,
    Binding,
    Language,
    Spelling,
    call,
    prefix,
    print_program,
)
from treecompile.lowering.identifiers import Names, words
from treecompile.lowering.layouts.categories import category_search
from treecompile.lowering.layouts.ranked.lookups import ComputedColumns
from treecompile.lowering.layouts.registers import lower_registers
from treecompile.lowering.programs import answer_program, raw_program
from treecompile.targets.c.constants import Constant
from treecompile.targets.c.names import Enums
from treecompile.targets.c.reals import DOUBLE, Real

# The function of math.h for each operator that has one, and how many numbers it takes.
_MATH = {
    **{name: (name, 1) for name in ("sqrt", "floor", "ceil", "trunc", "rint", "cbrt")},
    **{name: (name, 1) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p")},
    **{name: (name, 1) for name in ("sin", "cos", "tan", "tanh")},
    "arctan": ("atan", 1),
    "arcsinh": ("asinh", 1),
    "fmod": ("fmod", 2),
    "power": ("pow", 2),
}
# Each names the helpers that it needs from `templates/c/common/helpers.c.j2`.
_SPELLINGS = {
    **COMMON_SPELLINGS,
    "absolute": call("absolute({0})", "absolute"),
    "minimum": call("minimum({0}, {1})", "minimum", "IS_MISSING"),
    "maximum": call("maximum({0}, {1})", "maximum", "IS_MISSING"),
    "isnan": Spelling("IS_MISSING({0})", needs=("IS_MISSING",)),
    # Compilers warn of an && within an || that has no brackets.
    "logical_or": Spelling("{0} || {1}", Binding.OR, (Binding.NOT, Binding.NOT)),
    "logical_and": Spelling("{0} && {1}", Binding.AND, (Binding.AND, Binding.NOT)),
    "logical_not": prefix("!", Binding.NOT),
    "where": Spelling("{0} ? {1} : {2}", Binding.CHOICE, (Binding.OR, Binding.OR, Binding.CHOICE)),
    "lookup": call("look_up({table}, {n}, {0})", "look_up"),
    "search": call("count_below({table}, {n}, {0})", "count_below", "IS_MISSING"),
    "max": call("max_of({0}, {n})", "max_of"),
    "sum": call("sum_of({0}, {n})", "sum_of"),
    "argmax": call("argmax({0}, {n})", "argmax"),
    "argmax_except": call("argmax_except({0}, {n}, {skipped})", "argmax_except"),
}


# The operators of `templates/c/tables/batch/derived_vectors.c`.
_IN_VECTORS = (
    *("constant", "copy", "add", "subtract", "multiply", "divide"),
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan"),
    *("logical_and", "logical_or", "logical_not", "where"),
)


@dataclass(frozen=True)
class Answers:
    """Statements that read `scores`. The first turn it from sums into raw scores, in place."""

    raw: list[str]
    outputs: list[str]  # which fill `out`
    classes: list[str]  # which fill `classes`


@dataclass(frozen=True)
class DerivedBlock:
    enumerators: list[str]  # of the operations
    row_by_row: dict[str, str]  # the expression of each operation that vectors do not run
    records: list[list[object]]  # the fields of each instruction
    constants: Constant
    n_temporaries: int


class Statements:
    """Prints programs, and collects the tables, helpers and stack that they need."""

    def __init__(self, real: Real) -> None:
        self.constants: list[Constant] = []
        self.needs: set[str] = set()
        self.stack_bytes = 0
        self._real = real
        self._names = Names(["row", "scores", "out", "raw", "classes"])

    @property
    def math_declarations(self) -> list[str]:
        """The functions of math.h that the statements call, for a build that lacks that header."""
        real = self._real
        return [
            f"{real.c_type} {name}{real.suffix}({', '.join([real.c_type] * n_operands)});"
            for name, n_operands in _MATH.values()
            if name in self.needs
        ]

    def answers(self, output: Output) -> Answers:
        output = _with_cuts_of(output, self._real)
        scores = ["scores" if output.n_raw > 1 else "scores[0]"]
        to_raw, to_outputs = raw_program(output), answer_program(output, classes=False)
        to_classes = answer_program(output, outputs=False)
        language = _language(self._real, [to_raw, to_outputs, to_classes])
        raw = self._lines(to_raw, language, scores, scores) if to_raw.operations else []
        out = "out" if output.n_outputs > 1 else "out[0]"
        places = [f"classes[{index}]" for index in range(len(to_classes.results))]
        classes = self._lines(to_classes, language, scores, places)
        # The classes of all the targets are numbered in one run.
        firsts = [span.start for span in output.output_spans]
        classes += [f"{at} += {first};" for at, first in zip(places, firsts, strict=False) if first]
        return Answers(raw, self._lines(to_outputs, language, scores, [out]), classes)

    def derived(self, model: Model, computed: ComputedColumns, enums: Enums) -> list[str]:
        """Print statements that fill the derived columns of `row`."""
        program = computed.program
        cells = [f"row[{each.name}]" for each in enums.columns]
        inputs, lines = cells[: len(model.features)], []
        for index in program.inputs_of(program.results):
            if model.features[index].is_category:
                name = self._names.claim(f"code_of_{words(model.feature_names[index]) or index}")
                lines.append(f"const double {name} = {self._code(model, index, cells[index])};")
                inputs[index] = name
        language = _language(DOUBLE, [program])
        results = [cells[column] for column in computed.columns]
        return lines + self._lines(program, language, inputs, results)

    def derived_block(self, model: Model, computed: ComputedColumns) -> DerivedBlock:
        """List the instructions that do the same for a block of rows."""
        program = lower_registers(model, computed.program, computed.columns)
        spellings, row_by_row = _language(DOUBLE, []).spellings, {}
        for operator in program.operators:
            if operator not in _IN_VECTORS:
                template = str(spellings[operator].template)
                expression = template.format("a[r]", "b[r]", table="table", n="step->n_constants")
                row_by_row[_enumerator(operator)] = expression
                self.needs.update(spellings[operator].needs)
        # An instruction of fewer operands names any register for the rest.
        records: list[list[object]] = []
        for operator, result, operands, first, n in program.instructions:
            a, b, c = (*operands, 0, 0, 0)[:3]
            records.append([_enumerator(operator), result, a, b, c, first, n])
        return DerivedBlock(
            enumerators=[*map(_enumerator, _IN_VECTORS), *row_by_row],
            row_by_row=row_by_row,
            records=records,
            constants=Constant("instruction_constants", program.constants),
            n_temporaries=max(program.n_temporaries, 1),
        )

    def _code(self, model: Model, index: int, value: str) -> str:
        """Spell the code of a category, from the number that stands for it in a row."""
        feature = model.features[index]
        self.needs.add("IS_MISSING")
        if feature.is_text:
            self.needs.add("text_code")
            return f"text_code({value}, {feature.unknown_code})"
        self.needs |= {"count_below", "look_up"}
        cuts, codes = category_search(feature)
        place = f"count_below({self._table('category_cuts', cuts)}, {len(cuts)}, {value})"
        return f"look_up({self._table('codes', codes.astype(float))}, {len(codes)}, {place})"

    def _table(self, wanted: str, numbers: Floats) -> str:
        self.constants.append(Constant(self._names.claim(wanted), numbers))
        return self.constants[-1].name

    def _lines(
        self, program: Program, language: Language, inputs: Sequence[str], results: Sequence[str]
    ) -> list[str]:
        formulas = print_program(program, language, inputs, results, self._names)
        self.needs |= formulas.needs
        tables = formulas.tables.items()
        self.constants += [Constant(name, items.astype(self._real.dtype)) for name, items in tables]
        variables = [each for each in formulas.assignments if not each.is_result]
        self.stack_bytes += self._real.size * sum(variable.width for variable in variables)
        return [line for each in formulas.assignments for line in self._assignment(each)]

    def _assignment(self, assignment: Assignment) -> list[str]:
        name, c_type = assignment.name, self._real.c_type if assignment.type == "number" else "int"
        if assignment.width == 1:
            declared = name if assignment.is_result else f"const {c_type} {name}"
            return [f"{declared} = {assignment.expression};"]
        lines = [] if assignment.is_result else [f"{c_type} {name}[{assignment.width}];"]
        for start, width, expression in assignment.parts:
            if width == 1:
                lines.append(f"{name}[{start}] = {expression};")
            else:
                place = f"{start} + k" if start else "k"
                lines.append(f"for (int k = 0; k < {width}; k++) {name}[{place}] = {expression};")
        return lines


def _enumerator(operator: str) -> str:
    return f"DO_{operator.upper()}"


def _language(real: Real, programs: Sequence[Program]) -> Language:
    """Describe C. Where a compiler could fuse a product with a sum, it goes through `rounded`."""
    spellings = dict(_SPELLINGS)
    for operator, (name, n_operands) in _MATH.items():
        operands = "{0}" if n_operands == 1 else "{0}, {1}"
        spellings[operator] = call(f"{name}{real.suffix}({operands})", name)
    spellings["float32"] = Spelling(f"({real.c_type})(float){{0}}", Binding.SIGN, (Binding.ATOM,))
    for operator in _fusable(programs, spellings):
        plain = spellings[operator]
        template = f"rounded({plain.template})"
        spellings[operator] = Spelling(template, Binding.ATOM, plain.operand_bindings, ("rounded",))
    return Language("C", spellings, real)


def _fusable(programs: Sequence[Program], spellings: dict[str, Spelling]) -> list[str]:
    """List the operators that a compiler could fuse with an addition of these programs."""
    adds = halves = False
    for program in programs:
        builder = Builder(program.input_widths)
        simple = builder.finish(builder.include(program, builder.inputs, kept=spellings))
        for operation in simple.operations:
            adds |= operation.name in ("add", "subtract", "sum")
            divisor = operation.name == "divide" and simple.operation_at(operation.operands[1])
            if divisor and divisor.name == "constant":
                # Compilers divide by a power of two by multiplying.
                halves |= any(abs(math.frexp(number)[0]) == 0.5 for number in divisor.constants)
    if not adds:
        return []
    return ["multiply", "divide"] if halves else ["multiply"]


def _with_cuts_of(output: Output, real: Real) -> Output:
    """Round the cut of each decision down to this type, so that the same scores exceed it."""
    if real is DOUBLE:
        return output
    targets = list(output.targets)
    for index, target in enumerate(targets):
        if target.decision:
            decision = replace(target.decision, cut=real.floor(target.decision.cut).item())
            targets[index] = replace(target, decision=decision)
    return replace(output, targets=tuple(targets))
