"""The raw scores: the trees added up in order, in stages or in place."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treecompile.errors import option, require
from treecompile.ir import LEAF, Draft, Model
from treecompile.ir.doubles import LARGEST
from treecompile.lowering.conditions import count_members
from treecompile.lowering.formulas import COMMON_SPELLINGS, Language, print_program
from treecompile.lowering.identifiers import Names
from treecompile.lowering.outline import Outline
from treecompile.lowering.programs import raw_program, unrolled
from treecompile.passes.equal_leaves import merge_equal_leaves
from treecompile.targets.sql.dialects import Dialect
from treecompile.targets.sql.formulas.bounds import Bounds
from treecompile.targets.sql.formulas.printing import Formula
from treecompile.targets.sql.formulas.rewriting import rewritten
from treecompile.targets.sql.writing.lines import Lines, between, filled, placeholder
from treecompile.targets.sql.writing.stages import Column, Stages
from treecompile.targets.sql.writing.trees import Trees, require_short_column

_MEMBERS_PER_TEST = 100  # so that the longest SQL allowed is about 150 MB
_TREES_PER_STAGE = 200  # engines refuse a longer sum, and brackets would reorder it
_ABOUT_REPEATS = "Reading a column twice keeps the engine from merging its stage into this one."
_ABOUT_LEAF_NUMBERS = "Each tree gives the number of its leaf, by which its values are looked up."


def count_tests(model: Model) -> int:
    return len(model.forest.splits) + count_members(model) // _MEMBERS_PER_TEST


def check_size(n_tests: int, dialect: Dialect) -> None:
    require(
        n_tests <= dialect.most_tests,
        f"This model would be at least {n_tests:,} WHEN clauses of SQL, counting every "
        f"{_MEMBERS_PER_TEST} listed categories as one. The limit for {dialect.title} is "
        f"{dialect.most_tests:,}. Use {option('target', 'c')}, or train a smaller model with "
        f"{option('max_depth')}, {option('min_samples_leaf')} or {option('n_estimators')}.",
    )


def raw_score_formulas(model: Model, trees: Trees, names: Names) -> tuple[list[Formula], list[int]]:
    """Write the raw scores for an expression without WITH, and count the WHEN clauses of each.

    They are the last of the formulas. Any before those are the first parts of very long sums.
    """
    forest, dialect = model.forest, trees.dialect
    sums = [[trees.number(start)] for start in model.output.start]
    n_terms, n_tests = [0] * len(sums), [0] * len(sums)
    formulas, reads = [], [frozenset[str]()] * len(sums)
    for part in _scalar_models(model, dialect):
        writer = _TreeWriter(part, trees)
        for tree in range(forest.n_trees):
            score, lines, count = writer.term(tree)
            if n_terms[score] == dialect.longest_sum:
                name = names.claim(f"sum_{score}")
                formulas.append(Formula(name, sums[score], reads[score]))
                sums[score], reads[score], n_terms[score] = (
                    [placeholder(name)],
                    frozenset([name]),
                    0,
                )
            sums[score] += between("+ ", lines, "")
            n_terms[score] += 1
            n_tests[score] += count
    require_short_column(sum(n_tests), dialect)
    for score, lines in enumerate(_finished(model, trees, sums)):
        formulas.append(Formula(names.claim(f"raw_{score}"), lines, reads[score]))
    return formulas, n_tests


def add_raw_scores(model: Model, trees: Trees, stages: Stages) -> list[str]:
    """Append the stages, and name the column that holds each raw score."""
    forest, dialect, claim = model.forest, trees.dialect, stages.names.claim
    parts = [model] if dialect.arithmetic.array_item else _scalar_models(model, dialect)
    writers, inputs = [_TreeWriter(part, trees) for part in parts], trees.reads
    sums = [[trees.number(start)] for start in model.output.start]
    names: list[str] = []
    for first in range(0, forest.n_trees, _TREES_PER_STAGE):
        stop = min(first + _TREES_PER_STAGE, forest.n_trees)
        tree_columns: dict[str, Lines] = {}
        for tree in range(first, stop):
            for writer in writers:
                if writer.gives_leaf_numbers or dialect.column_per_tree:
                    name = claim(f"tree_{tree + 1}")
                    tree_columns[name], terms = writer.column(tree, name)
                else:
                    score, lines, _ = writer.term(tree)
                    terms = {score: lines}
                for score, lines in terms.items():
                    sums[score] += between("+ ", lines, "")
        if tree_columns:
            about = _ABOUT_LEAF_NUMBERS if writers[0].gives_leaf_numbers else ""
            stages.add("trees", _columns(tree_columns, inputs, stages.once(about)))
        is_last = stop == forest.n_trees
        repeats = (dialect.running_sum if names else dialect.tree_column) != "{0}"
        reads = [*names, *(tree_columns or inputs)]
        names = [claim(f"{'raw' if is_last else 'sum'}_{k}") for k in range(len(sums))]
        totals = dict(zip(names, _finished(model, trees, sums) if is_last else sums, strict=True))
        stages.add(
            "scores", _columns(totals, reads, stages.once(_ABOUT_REPEATS if repeats else ""))
        )
        sums = [[dialect.running_sum.format(name)] for name in names]
    return names


def _columns(values: dict[str, Lines], reads: list[str], comment: Lines) -> list[Column]:
    """Make the columns of one stage. What they all read, and their comment, go with the first."""
    first, *rest = (Column(name, lines) for name, lines in values.items())
    return [replace(first, reads=reads, comment=comment), *rest]


def raw_score_bounds(model: Model, dialect: Dialect) -> list[Bounds]:
    """Bound each raw score, by the lowest and the highest leaf of every tree."""
    forest, output = model.forest, model.output
    unbounded = Bounds(infinities=Bounds().infinities if dialect.infinity else frozenset())
    if forest.linear is not None:
        return [replace(unbounded, may_be_missing=False)] * output.n_raw
    leaves = np.flatnonzero(forest.feature == LEAF)
    leaves = leaves[np.argsort(forest.tree[leaves], kind="stable")]
    values = forest.values[forest.value_row[leaves]]
    starts = np.searchsorted(forest.tree[leaves], np.arange(forest.n_trees))
    scores = forest.first_score[:, None] + np.arange(forest.width)
    lows, highs = np.array(output.start), np.array(output.start)
    with np.errstate(over="ignore"):  # in the trees' order, so that each rounds as its sum does
        np.add.at(lows, scores, np.minimum.reduceat(values, starts))
        np.add.at(highs, scores, np.maximum.reduceat(values, starts))
    unit = Bounds.of(np.append(forest.values, output.start)).unit
    sums = [
        Bounds(low, high, unit, unit, frozenset(), may_be_missing=False)
        if max(-low, high) <= LARGEST
        else replace(unbounded, may_be_missing=False)
        for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]
    program, bounds = rewritten(unrolled(raw_program(output)), sums, dialect)
    return [bounds[at] for at in program.results]


def _finished(model: Model, trees: Trees, sums: list[Lines]) -> list[Lines]:
    """Put around each sum the little arithmetic that makes it a raw score, in the same stage."""
    names = [str(score) for score in range(len(sums))]
    language = Language(trees.dialect.title, COMMON_SPELLINGS, trees.number, has_variables=False)
    program = unrolled(raw_program(model.output))
    if not program.operations:
        return sums
    formulas = print_program(program, language, list(map(placeholder, names)), names, Names())
    expressions = {each.name: [each.expression] for each in formulas.assignments}
    blocks = dict(zip(names, sums, strict=True))
    return [filled(expressions[name], blocks) for name in names]


def _scalar_models(model: Model, dialect: Dialect) -> list[Model]:
    """Make one forest for each raw score, without the splits that make no difference to it."""
    if model.forest.width == 1:
        return [model]
    forest, parts, n_tests = model.forest, [], 0
    for score, values in enumerate(forest.values.T):
        first_score = np.full(forest.n_trees, score)
        draft = replace(Draft.of(forest), values=values[:, None], first_score=first_score)
        parts.append(merge_equal_leaves(replace(model, forest=draft.finish())))
        n_tests += count_tests(parts[-1])
        check_size(n_tests, dialect)
    return parts


class _TreeWriter:
    def __init__(self, model: Model, trees: Trees) -> None:
        self._forest = model.forest
        self._trees = trees
        self._dialect = trees.dialect
        self._outline = Outline(model, trees.dialect.deepest_case, trees.favours_speed)
        self.gives_leaf_numbers = model.forest.width > 1

    def term(self, tree: int) -> tuple[int, Lines, int]:
        """Give the raw score, the CASE and the count of WHENs of a tree with one value a leaf."""
        return int(self._forest.first_score[tree]), *self._case(tree, self._leaf_value)

    def column(self, tree: int, name: str) -> tuple[Lines, dict[int, Lines]]:
        """Write a column for the tree, and what to add to each raw score from that column."""
        if not self.gives_leaf_numbers:
            score, lines, _ = self.term(tree)
            return lines, {score: [self._dialect.tree_column.format(name)]}
        numbers: dict[int, int] = {}
        lines, _ = self._case(tree, lambda row: str(numbers.setdefault(row, len(numbers) + 1)))
        item = self._dialect.arithmetic.array_item
        assert item is not None
        lookups = {
            score: [item.format(", ".join(map(self._trees.number, values)), name)]
            for score, values in enumerate(self._forest.values[list(numbers)].T.tolist())
            if any(values)
        }
        return lines, lookups

    def _case(self, tree: int, value_of: Callable[[int], str]) -> tuple[Lines, int]:
        (first, *rest), n_tests = self._trees.case(self._outline.arms(tree), value_of)
        return [f"{first} -- tree {tree + 1}" if rest else first, *rest], n_tests

    def _leaf_value(self, row: int) -> str:
        number, linear = self._trees.number, self._forest.linear
        plain = number(self._forest.values[row, 0].item())
        if linear is None:
            return plain
        terms = zip(linear.coefficients[row].tolist(), linear.features[row].tolist(), strict=True)
        products = "".join(f" + {self._product(*term)}" for term in terms)
        total = number(linear.constant[row].item()) + products
        return f"COALESCE({total}, {plain})" if products else total

    def _product(self, coefficient: float, column: int) -> str:
        number, value = self._trees.number, self._trees.operands[column].value
        product = f"{number(coefficient)} * {value}"
        if not self._dialect.arithmetic.underflow_fails or not 0 < abs(coefficient) <= 0.5:
            return product
        vanishing = number(_largest_vanishing(coefficient))
        return f"CASE WHEN abs({value}) <= {vanishing} THEN 0 ELSE {product} END"


def _largest_vanishing(coefficient: float) -> float:
    """Find the largest number whose product with `coefficient` rounds to zero."""
    value = math.nextafter(math.ulp(0) / (2 * abs(coefficient)), math.inf)
    while value * coefficient:
        value = math.nextafter(value, 0)
    return value
