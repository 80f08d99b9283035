"""The raw scores: the trees added up in order, in stages or in place."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from treecompile.errors import require
from treecompile.ir import Draft, Model
from treecompile.lowering.conditions import count_members
from treecompile.lowering.outline import Outline
from treecompile.passes.equal_leaves import merge_equal_leaves
from treecompile.targets.sql.dialect import Dialect
from treecompile.targets.sql.expressions import Expressions
from treecompile.targets.sql.lines import Lines, between
from treecompile.targets.sql.stages import Stages

_MEMBERS_PER_TEST = 100  # so that the longest SQL allowed is about 150 MB
_TREES_PER_STAGE = 200  # engines refuse a longer sum, and brackets would reorder it


def count_tests(model: Model) -> int:
    return len(model.forest.splits) + count_members(model) // _MEMBERS_PER_TEST


def check_size(n_tests: int, dialect: Dialect) -> None:
    require(
        n_tests <= dialect.most_tests,
        f"This model would be at least {n_tests:,} WHEN clauses of SQL, counting every "
        f"{_MEMBERS_PER_TEST} listed categories as one. The limit for {dialect.title} is "
        f"{dialect.most_tests:,}. Use --target c, or train a smaller model with --max-depth, "
        "--min-samples-leaf or --n-estimators.",
    )


def inline_raw_scores(model: Model, sql: Expressions) -> list[Lines]:
    """Each raw score as one sum, for engines that have no stages inside an expression."""
    forest, dialect = model.forest, sql.dialect
    n_terms = np.bincount(forest.first_score).max()
    require(
        n_terms <= dialect.longest_sum,
        f"One expression would add up {n_terms:,} trees, and the limit in {dialect.title} is "
        f"{dialect.longest_sum:,}. Pass --table NAME for a whole query, which adds them in stages.",
    )
    sums = [[sql.double(start)] for start in model.output.start]
    for part in _scalar_models(model, dialect):
        writer = _TreeWriter(part, sql)
        for tree in range(forest.n_trees):
            _add_terms(sums, writer.terms(tree))
    return _finished(model, sql, sums)


def add_raw_scores(model: Model, sql: Expressions, stages: Stages) -> list[str]:
    """Append the stages, and give the column that holds each raw score."""
    forest, output, dialect = model.forest, model.output, sql.dialect
    parts = [model] if dialect.array_item else _scalar_models(model, dialect)
    writers = [_TreeWriter(part, sql) for part in parts]
    sums = [[sql.double(start)] for start in output.start]
    carried: list[str] = []
    for first in range(0, forest.n_trees, _TREES_PER_STAGE):
        trees = range(first, min(first + _TREES_PER_STAGE, forest.n_trees))
        is_last = trees.stop == forest.n_trees
        still_needed = () if is_last else list(sql.prepared.values())
        tree_columns = {}
        for tree in trees:
            for writer in writers:
                if writer.gives_leaf_numbers or dialect.column_per_tree:
                    column = stages.names.claim(f"tree_{tree + 1}")
                    tree_columns[column], terms = writer.column(tree, column)
                else:
                    terms = writer.terms(tree)
                _add_terms(sums, terms)
        if tree_columns:
            stages.add("trees", tree_columns, [*still_needed, *carried])
        if is_last:
            sums = _finished(model, sql, sums)
        carried = [
            stages.names.claim(f"{'raw' if is_last else 'sum'}_{k}") for k in range(len(sums))
        ]
        stages.add("scores", dict(zip(carried, sums, strict=True)), still_needed)
        sums = [[dialect.running_sum.format(column)] for column in carried]
    return carried


def _add_terms(sums: list[Lines], terms: dict[int, Lines]) -> None:
    for score, lines in terms.items():
        sums[score] += between("+ ", lines, "")


def _finished(model: Model, sql: Expressions, sums: list[Lines]) -> list[Lines]:
    finished = []
    for total, bias in zip(sums, model.output.bias, strict=True):
        steps = "".join(f" {sign} {sql.double(by)}" for sign, by in model.output.steps(bias))
        finished.append(between("(", total, f"){steps}") if steps else total)
    return finished


def _scalar_models(model: Model, dialect: Dialect) -> list[Model]:
    """One forest for each raw score, each without the splits that make no difference to it."""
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
    def __init__(self, model: Model, sql: Expressions) -> None:
        self._forest = model.forest
        self._sql = sql
        self._outline = Outline(model, sql.dialect.deepest_case, rare_side_first=sql.favours_speed)
        self.gives_leaf_numbers = model.forest.width > 1

    def terms(self, tree: int) -> dict[int, Lines]:
        """What a tree with one value in each leaf adds, by raw score."""
        return {int(self._forest.first_score[tree]): self._case(tree, self._leaf_value)}

    def column(self, tree: int, name: str) -> tuple[Lines, dict[int, Lines]]:
        """A column for the tree, and what to add to each raw score from that column."""
        if not self.gives_leaf_numbers:
            ((score, lines),) = self.terms(tree).items()
            return lines, {score: [self._sql.dialect.tree_column.format(name)]}
        numbers: dict[int, int] = {}
        lines = self._case(tree, lambda row: str(numbers.setdefault(row, len(numbers) + 1)))
        item = self._sql.dialect.array_item
        assert item is not None
        lookups = {
            score: [item.format(", ".join(map(self._sql.double, values)), name)]
            for score, values in zip(count(), self._forest.values[list(numbers)].T.tolist())
            if any(values)
        }
        return lines, lookups

    def _case(self, tree: int, value_of: Callable[[int], str]) -> Lines:
        first, *rest = self._sql.case(self._outline.arms(tree), value_of)
        return [f"{first} -- tree {tree + 1}" if rest else first, *rest]

    def _leaf_value(self, row: int) -> str:
        double, linear = self._sql.double, self._forest.linear
        plain = double(self._forest.values[row, 0].item())
        if linear is None:
            return plain
        terms = zip(linear.coefficients[row].tolist(), linear.features[row].tolist(), strict=True)
        products = "".join(f" + {self._sql.product(*term)}" for term in terms)
        total = double(linear.constant[row].item()) + products
        return f"COALESCE({total}, {plain})" if products else total
