"""Models as packed arrays: QuickScorer's leaf masks where they fit, and else a walk."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from treecompile.ir import Forest, Model
from treecompile.lowering.layouts.arrays import linear_arrays
from treecompile.lowering.layouts.linked import linked_arrays
from treecompile.lowering.layouts.masks import Masks, lower_masks
from treecompile.targets.python.expressions import Expressions
from treecompile.targets.python.packed import Packed, has_sparse_leaves, pack, with_leaf_cells
from treecompile.targets.python.source import INDENT, filled, score_variables, unpacking

_STRUCT_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_MOST_TREES_PER_TURN = 128  # of the loop over trees; longer turns gain nothing
_MASKS_PER_STATEMENT = 50  # Python compiles a chain of `&` recursively


@dataclass(frozen=True)
class Unrolled:
    """One turn of a loop that adds the leaves of many trees, with no loop over each."""

    n_trees: int
    n_spare_trees: int  # which add zero, and fill the last turn
    scores: list[str]
    statements: list[str]
    gather: str | None  # the statement that lists several sums as `scores`


@dataclass(frozen=True)
class QuickScorer:
    n_bytes: int  # of a mask
    word_format: str  # for `struct`, of one tree's word
    n_words: int  # that are unpacked at once
    bit_length: str  # of the word in the variable `word`
    names: list[str]  # statements that give each feature's cuts and masks their own constants
    unpack: str  # the statement that gives each value its variable
    statements: list[str]  # that leave the AND of the row's masks in `possible`
    has_categories: bool
    unrolled: Unrolled | None


@dataclass(frozen=True)
class Tables:
    arrays: list[Packed]
    masks: QuickScorer | None  # None if the trees are walked
    n_splits: int
    has_sets: bool  # some split has several cuts
    leaves: str  # "value", "linear", "row" or "sparse row"


def lower_tables(model: Model, expressions: Expressions) -> Tables:
    """Pack the trees, and plan the loop that adds up their leaves."""
    forest, masks = model.forest, lower_masks(model.forest)
    arrays = with_leaf_cells(masks.arrays if masks else linked_arrays(model), forest)
    if forest.linear is not None:
        arrays |= linear_arrays(forest.linear)
    scorer = _quick_scorer(model, masks, expressions) if masks else None
    if forest.width > 1 or (scorer and scorer.unrolled):
        del arrays["first_scores"]
    has_sets = bool(forest.cuts.lengths.max() > 1)
    if has_sets and not masks:
        expressions.imports.add("bisect.bisect_left")
    return Tables(pack(arrays), scorer, len(forest.splits), has_sets, _kind_of_leaves(forest))


def _kind_of_leaves(forest: Forest) -> str:
    if forest.width == 1:
        return "value" if forest.linear is None else "linear"
    return "sparse row" if has_sparse_leaves(forest) else "row"


def _quick_scorer(model: Model, masks: Masks, expressions: Expressions) -> QuickScorer:
    expressions.imports.add("bisect.bisect_left", "itertools.islice", "struct.Struct")
    forest, size = model.forest, masks.word_bytes
    word = "{}" if size in _STRUCT_CODES else 'int.from_bytes({}, "little")'
    bit_length = word + ".bit_length()"
    unrolled = _unrolled(model, bit_length) if _kind_of_leaves(forest) == "value" else None

    names, terms = [], []
    for index in masks.features:
        feature, variable = model.features[index], expressions.variables[index]
        cuts, own, unknown = (f"_{part}_{index}" for part in ("CUTS", "MASKS", "UNKNOWN"))
        if feature.is_category:
            names.append(f"{own}, {unknown} = _by_category({index})")
        else:
            names.append(f"{cuts}, {own} = _BY_FEATURE[{index}]")
        if feature.is_text:
            terms.append(f"{own}.get({variable}, {unknown})")
        elif feature.is_category:
            terms.append(f"{own}.get({variable} if {variable} == {variable} else None, {unknown})")
        elif feature.refuses_missing:
            terms.append(f"{own}[bisect_left({cuts}, {variable})]")
        else:
            rank = f"bisect_left({cuts}, {variable}) if {variable} == {variable} else -1"
            terms.append(f"{own}[{rank}]")
    return QuickScorer(
        n_bytes=size * (forest.n_trees + (unrolled.n_spare_trees if unrolled else 0)),
        word_format=_STRUCT_CODES.get(size, f"{size}s"),
        bit_length=bit_length.format("word"),
        n_words=unrolled.n_trees if unrolled else forest.n_trees,
        names=names,
        unpack=unpacking(expressions.variables, "values"),
        statements=_and_statements(terms),
        has_categories=any(model.features[index].is_category for index in masks.features),
        unrolled=unrolled,
    )


def _and_statements(terms: list[str]) -> list[str]:
    lines = []
    for start in range(0, len(terms), _MASKS_PER_STATEMENT):
        first, *others = terms[start : start + _MASKS_PER_STATEMENT]
        lines += ["possible &= (" if start else "possible: int = (", INDENT + first]
        lines += [*(f"{INDENT}& {term}" for term in others), ")"]
    return lines


def _unrolled(model: Model, bit_length: str) -> Unrolled | None:
    """Unroll the loop over trees, if they add to the sums in turn, as those of boosting do."""
    forest, n_raw = model.forest, model.output.n_raw
    is_in_turn = (forest.first_score == np.arange(forest.n_trees) % n_raw).all()
    if not is_in_turn or n_raw > _MOST_TREES_PER_TURN:
        return None
    n_rounds = -(-forest.n_trees // n_raw)
    n_turns = -(-n_rounds // (_MOST_TREES_PER_TURN // n_raw))
    n_trees = -(-n_rounds // n_turns) * n_raw
    scores, gather = score_variables(n_raw)
    statements = [
        unpacking([f"t{tree}" for tree in range(n_trees)], "leaves", depth=2),
        unpacking([f"w{tree}" for tree in range(n_trees)], "words", depth=2),
    ]
    by_score = sorted(range(n_trees), key=lambda tree: tree % n_raw)
    for score, trees in groupby(by_score, key=lambda tree: scores[tree % n_raw]):
        terms = [f"+ t{tree}[{bit_length.format(f'w{tree}')}]" for tree in trees]
        statements += [f"{score} = (", *(INDENT + line for line in filled([score, *terms], 3)), ")"]
    n_spare_trees = -forest.n_trees % n_trees
    return Unrolled(n_trees, n_spare_trees, scores, statements, gather)
