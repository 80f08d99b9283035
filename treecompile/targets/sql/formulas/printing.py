"""Prints a program as named formulas, which read each other through placeholders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from treecompile.ir.program import OPERATORS, Program
from treecompile.lowering.formulas import Language, call, print_program
from treecompile.lowering.identifiers import Names
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.bounds import Bounds
from treecompile.targets.sql.formulas.rewriting import rewritten
from treecompile.targets.sql.formulas.spellings import Speller, constant
from treecompile.targets.sql.writing.lines import Lines, between, placeheld, placeholder

_LONGEST_INLINE = 200  # which nests no more CASEs than SQL Server takes
_ABOUT_GUARDS = "The WHENs give what numpy gives for a division by zero, an overflow or the like."
_ABOUT_INFINITY = "The largest double stands for infinity."


@dataclass(frozen=True)
class Formula:
    name: str
    lines: Lines  # with a placeholder for each name that it reads
    reads: frozenset[str] = frozenset()
    is_boolean: bool = False  # it is held as 1 or 0
    sign_of_zero_matters: bool = False
    copies: str | None = None  # the input or earlier result of which it is merely a copy
    is_case: bool = False  # as a column's


@dataclass(frozen=True)
class PrintedProgram:
    formulas: list[Formula]  # each reads only the inputs and those before it
    result_bounds: list[Bounds]
    comment: str


class _PlaceholderNames(Names):
    """Hands out placeholders, since how a name is read is not known until it has a stage."""

    def __init__(self, names: Names) -> None:
        self._names = names

    def claim(self, wanted: str) -> str:
        return placeholder(self._names.claim(wanted))


def printed(
    program: Program,
    inputs: Sequence[tuple[str, Bounds]],
    results: Sequence[str],
    dialect: Dialect,
    names: Names,
    n_answers: int = 0,
) -> PrintedProgram:
    """Print a program whose values are one column wide, given names for its inputs and results."""
    program, bounds = rewritten(program, [each for _, each in inputs], dialect, n_answers)
    speller = Speller(program, bounds, dialect)
    language = Language(
        dialect.title,
        spellings=dict.fromkeys(OPERATORS, call("")),  # the speller has one for each operation
        number=partial(constant, dialect=dialect),
        longest_inline=_LONGEST_INLINE,
        lists_operands=True,
        shortcut=speller.spelling,
    )
    assignments = print_program(
        program,
        language,
        [placeholder(name) for name, _ in inputs],
        [placeholder(name) for name in results],
        _PlaceholderNames(names),
    ).assignments
    first_names = dict(enumerate(name for name, _ in inputs))
    pairs = zip(results, program.results, strict=True)
    copied = {
        name: first for name, at in pairs if (first := first_names.setdefault(at, name)) != name
    }
    formulas = []
    for each in assignments:
        lines, is_boolean = each.expression.split("\n"), each.type == "boolean"
        formulas.append(
            Formula(
                placeheld(each.name),
                between("CASE WHEN ", lines, " THEN 1 ELSE 0 END") if is_boolean else lines,
                frozenset(map(placeheld, each.reads)),
                is_boolean,
                each.position in speller.signed_zeros,
                copied.get(placeheld(each.name)),
            )
        )
    comments = [_ABOUT_GUARDS] if dialect.infinity else [_ABOUT_GUARDS, _ABOUT_INFINITY]
    comment = "\n".join(comments) if speller.has_guards else ""
    return PrintedProgram(formulas, [bounds[at] for at in program.results], comment)
