"""A chain of stages, each of which names values for those after it to read.

In a query they are common table expressions. Inside an expression, many engines let no WITH see
the row, and there each stage is a lambda or a joined row of `Variables`.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from treecompile.errors import option, require
from treecompile.lowering.identifiers import Names
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.printing import Formula
from treecompile.targets.sql.writing.lines import Lines, between, comment_lines, filled

_MOST_LISTED = 30  # columns to hand on by name, where * would also hand on some that are not needed
_LONGEST_CHAIN_OF_FORMULAS = 200  # engines run out of stack, or take minutes to plan more
_ABOUT_SIGNS = "A zero loses its sign between stages, and a division by it needs that."
_ABOUT_GUARD = "other engines stop here, and give no wrong answer"
_ABOUT_BARRIER = "so that each column is computed once, and not again at each use"


@dataclass(frozen=True)
class Column:
    name: str | None  # as SQL writes it; None where the value needs no name
    lines: Lines
    reads: Collection[str] = ()  # the names of columns in earlier stages
    comment: Lines = field(default_factory=list)
    is_case: bool = False  # it is one CASE with no operand, which can take more arms


@dataclass(frozen=True)
class Select:
    columns: list[Column]
    source: str | None
    barrier: str = ""
    condition: str = ""


@dataclass(frozen=True)
class Stage:
    name: str
    select: Select
    lists_names: bool = False  # WITH stage (a, b) AS, since DuckDB takes `x AS x` for a cycle


@dataclass(frozen=True)
class Plan:
    """What the templates print: some stages, then one SELECT or one bare expression."""

    stages: list[Stage]
    result: Select
    joined_to: Select | None = None  # the table and its kept columns, if all that is a LATERAL
    variables: str | None = None  # their style, if the stages are no WITH
    array: str = ""  # the name of the array of variables, in the style that has one
    result_type: str = ""  # of an expression
    refusals: Lines = field(default_factory=list)  # the arms of a CASE around an expression
    notes: list[str] = field(default_factory=list)  # on the lines that have no room for a comment


class Stages:
    """Collects the stages of a query over `table`, or with None those of an expression."""

    def __init__(self, dialect: Dialect, table: str | None, users_names: Iterable[str]) -> None:
        self.names = Names(users_names)
        self.variables = None if table else dialect.variables
        self.array = self.names.claim("known")
        # Of the first stage.
        self.condition = dialect.guard and f"{dialect.guard} -- {_ABOUT_GUARD}"
        self._dialect = dialect
        self._table = table
        self._columns: dict[str, list[Column]] = {}  # by stage
        self._references: dict[str, str] = {}
        self._in_formulas: dict[str, Lines] = {}  # the same, but for booleans and signed zeros
        self._signs: dict[str, str] = {}  # the columns that hold the signs of others
        self._comments: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._columns)

    @property
    def source(self) -> str | None:
        """The last stage, or else the table."""
        return next(reversed(self._columns), self._table)

    def reference(self, name: str) -> str:
        """Give the text by which later stages read a column."""
        return self._references[name]

    def once(self, comment: str) -> Lines:
        """Give a comment's lines the first time, and none after that."""
        is_new = comment not in self._comments
        self._comments.add(comment)
        return comment_lines(comment) if is_new else []

    def add(self, title: str, columns: Sequence[Column]) -> None:
        most = self._dialect.most_stages
        require(
            most is None or len(self._columns) < most,
            f"This model needs over {most} stages, the limit in {self._dialect.title}. Use "
            f"{option('target', 'c')}, or a model with fewer trees or shorter formulas.",
        )
        most = self.variables.most_stages if self.variables else None
        require(
            most is None or len(self._columns) < most,
            f"This model needs over {most} stages, the limit for one expression in "
            f"{self._dialect.title}. Pass {option('table')} for a query, which may have more.",
        )
        stage = self.names.claim(title)
        self._columns[stage] = list(columns)
        form = self.variables.reference if self.variables else "{name}"
        for place, column in enumerate(columns, len(self._references) + 1):
            assert column.name is not None
            self._references[column.name] = form.format(
                stage=stage, name=column.name, array=self.array, place=place
            )
            self._in_formulas[column.name] = [self._references[column.name]]

    def add_formulas(
        self, title: str, formulas: Sequence[Formula], comment: str, leaves_last: bool = False
    ) -> dict[str, Column]:
        """Append as few stages as the formulas need, and give the way to read each by its name.

        With `leaves_last`, those of the last stage are given whole, for the final SELECT.
        """
        levels = _levels(formulas)
        require(
            len(levels) <= _LONGEST_CHAIN_OF_FORMULAS,
            f"A formula of this model would take {len(levels):,} stages in {self._dialect.title}, "
            f"and the limit is {_LONGEST_CHAIN_OF_FORMULAS}. Use {option('target', 'c')}.",
        )
        values: dict[str, Column] = {}
        for level in levels:
            columns = [
                Column(
                    each.name,
                    filled(each.lines, self._in_formulas),
                    [*each.reads, *(self._signs[name] for name in each.reads & self._signs.keys())],
                    self.once(comment) if len(each.lines) > 1 else [],
                    each.is_case,
                )
                for each in level
            ]
            if leaves_last and level is levels[-1]:
                return values | {each.name: c for each, c in zip(level, columns, strict=True)}
            signs = {
                each.name: self._sign_of(column)
                for each, column in zip(level, columns, strict=True)
                if each.sign_of_zero_matters
                and not self._dialect.arithmetic.stages_keep_negative_zero
            }
            self.add(title, [*columns, *signs.values()])
            for each in level:
                if each.is_boolean:
                    self._in_formulas[each.name] = [f"({self.reference(each.name)} = 1)"]
                if sign := signs.get(each.name):
                    self._signs[each.name] = str(sign.name)
                    self._in_formulas[each.name] = [f"({sign.name} * abs({each.name}))"]
                values[each.name] = Column(None, [self.reference(each.name)], [each.name])
        return values

    def _sign_of(self, column: Column) -> Column:
        """Make a column of 1 or -1, which keeps the sign of a zero that the stage would drop."""
        before, after = self._dialect.arithmetic.sign_of_zero.split("{0}")
        lines = between(before, column.lines, after)
        name = self.names.claim(f"sign_of_{column.name}")
        return Column(name, lines, column.reads, self.once(_ABOUT_SIGNS))

    def finish(self, result: Sequence[Column]) -> list[Stage]:
        """Give the stages, each handing on the columns that a later one or `result` reads."""
        dialect, stages, source = self._dialect, list[Stage](), self._table
        if self.variables:
            return [Stage(name, Select(each, None)) for name, each in self._columns.items()]
        last_read = {
            name: number
            for number, columns in enumerate([*self._columns.values(), result])
            for column in columns
            for name in column.reads
        }
        self._require_room(len(result))
        present: list[str] = []
        for number, (name, own) in enumerate(self._columns.items()):
            needed = [each for each in present if last_read.get(each, 0) > number]
            if self._hands_on_all(len(needed), len(present), len(own)):
                handed_on = [Column(None, ["*"])]
            else:
                handed_on, present = [Column(None, [each]) for each in needed], needed
            present = [*present, *(column.name for column in own if column.name)]
            self._require_room(len(present))
            is_first = number == 0
            barrier = dialect.barrier
            if barrier and is_first:
                barrier += f" -- {_ABOUT_BARRIER}"
            select = Select([*handed_on, *own], source, barrier, self.condition if is_first else "")
            stages.append(Stage(name, select, lists_names=is_first and dialect.has_column_lists))
            source = name
        return stages

    def _hands_on_all(self, n_needed: int, n_present: int, n_new: int) -> bool:
        """Choose * over a list of names, without which the text could grow with the square."""
        has_room = n_present + n_new <= self._dialect.most_columns
        return has_room and n_needed > max(_MOST_LISTED, n_present // 2)

    def _require_room(self, n_columns: int) -> None:
        require(
            n_columns <= self._dialect.most_columns,
            f"This query needs {n_columns:,} columns at once, and {self._dialect.title} allows "
            f"{self._dialect.most_columns:,}. Name fewer with {option('keep')}, or use fewer "
            "features.",
        )


def _levels(formulas: Sequence[Formula]) -> list[list[Formula]]:
    """Group the formulas so that each reads only earlier groups, and few are held at once."""
    level: dict[str, int] = {}
    for formula in formulas:
        level[formula.name] = 1 + max((level.get(name, -1) for name in formula.reads), default=-1)
    # One that others read waits until just before the first of them.
    first_read: dict[str, int] = {}
    for formula in reversed(formulas):
        own = level[formula.name] = first_read.get(formula.name, level[formula.name] + 1) - 1
        for name in formula.reads:
            first_read[name] = min(first_read.get(name, own), own)
    levels: list[list[Formula]] = [[] for _ in range(max(level.values()) + 1)]
    for formula in formulas:
        levels[level[formula.name]].append(formula)
    return levels
