"""The smallest tables that keep every leaf, for small devices.

One bit for each node, in level order, says whether it splits. Counting those bits gives a node's
children, its condition and its leaf, so the tables hold no links.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.ir import LEAF, Model, Ragged
from treecompile.ir.arrays import Array, Ints, distinct_rows
from treecompile.ir.inputs import known_numbers
from treecompile.lowering.layouts.linked import never_empty, nonzero_cells
from treecompile.targets.c.constants import Constant, as_words, leaf_constants
from treecompile.targets.c.reals import Real

_SPARSE_CODE_BYTES = 100
_SET_TABLES = ("set_inputs", "set_starts", "sides", "input_features", "input_sizes", "input_ends")


@dataclass(frozen=True)
class Compact:
    """Conditions below `n_cuts` are cuts, which chain while their `more` bit is set.

    The rest are sets: a bit for each category, then one for unknown and one for missing.
    """

    n_cuts: int
    has_chains: bool
    has_sets: bool
    has_number_categories: bool
    widths: dict[str, int]  # the bits in each item of each packed table
    constants: list[Constant]


def lower_compact(model: Model, real: Real) -> Compact:
    forest = model.forest
    order = np.argsort(forest.tree, kind="stable")
    is_split = forest.feature[order] != LEAF
    splits, leaves = order[is_split], order[~is_split]
    is_set = np.array([feature.is_category for feature in model.features])[forest.feature[splits]]

    cut_condition, cuts, cut_fields = _cut_tables(model, splits[~is_set], real)
    set_condition, packed, known = _set_tables(model, splits[is_set])
    condition = np.empty(len(splits), np.int64)
    condition[~is_set], condition[is_set] = cut_condition, len(cuts) + set_condition
    packed |= {"cut_fields": cut_fields, "roots": np.flatnonzero(order < forest.n_trees)}
    if not np.array_equal(condition, np.arange(len(splits))):
        packed["conditions"] = condition
    if forest.first_score.any():
        packed["first_scores"] = forest.first_score

    leaf_rows, row_bits = forest.value_row[leaves], 8 * real.size * forest.width
    shares_rows = _is_worth_sharing(len(leaves), len(forest.values), row_bits)
    values = leaf_constants(forest, None if shares_rows else leaf_rows, real)
    cell_tables, cells = _shared_cells(forest.values, real)
    sparse_bits = sum(map(_bits, [leaf_rows, *cell_tables.values()])) + 8 * cells.nbytes
    dense_bits = _bits(leaf_rows) * shares_rows + 8 * values[0].items.nbytes
    if forest.linear is None and cells.size and sparse_bits + 8 * _SPARSE_CODE_BYTES < dense_bits:
        packed |= cell_tables
        shares_rows, values = True, [Constant("cell_values", cells)]
    if shares_rows:
        packed["row_of_leaf"] = leaf_rows
    widths = {name: _width(a) for name, a in packed.items() if a.size}
    arrays = {
        "shape": as_words(is_split),
        "cuts": cuts,
        "categories": known.astype(real.dtype),
    }
    arrays |= {name: _bit_packed(packed[name], width) for name, width in widths.items()}
    constants = [Constant(name, items) for name, items in arrays.items() if items.size]
    return Compact(
        n_cuts=len(cuts),
        has_chains=bool((cut_fields & 2).any()),
        has_sets=bool(is_set.any()),
        has_number_categories=bool(known.size),
        widths=widths,
        constants=constants + values,
    )


def _width(numbers: Ints) -> int:
    return max(int(numbers.max(initial=0)).bit_length(), 1)


def _bits(numbers: Ints) -> int:
    return len(numbers) * _width(numbers)


def _shared_cells(values: Array, real: Real) -> tuple[dict[str, Ints], Array]:
    """With many classes, most of a leaf's values are zero, and the rest repeat."""
    tables = nonzero_cells(values)
    cells: Array = tables.pop("cell_values").astype(real.dtype)
    distinct, index = np.unique(cells, return_inverse=True)
    return tables | {"cells": index}, distinct


def _is_worth_sharing(n_uses: int, n_distinct: int, item_bits: int) -> bool:
    return n_uses * n_distinct.bit_length() + n_distinct * item_bits < n_uses * item_bits


def _cut_tables(model: Model, splits: Ints, real: Real) -> tuple[Ints, Array, Ints]:
    """Each split's first cut; the cuts; and for each, `feature << 2 | more << 1 | missing`."""
    forest = model.forest
    cuts = never_empty(forest.cuts.take(splits))
    nodes, has_more = splits[cuts.owners], cuts.places + 1 < cuts.lengths[cuts.owners]
    fields = forest.feature[nodes] << 2 | has_more << 1 | forest.missing_right[nodes]
    pairs = np.stack([real.floor(cuts.items), fields], axis=1)
    chains = Ragged(2 * cuts.lengths, pairs.ravel())
    distinct, chain_of_split = chains.distinct()
    item_bits = 8 * real.size + int(fields.max(initial=0)).bit_length()
    if has_more.any() or _is_worth_sharing(len(chains), len(distinct), item_bits):
        chains = distinct
    else:
        chain_of_split = np.arange(len(chains))
    values, fields = chains.items.reshape(-1, 2).T
    return chains.starts[chain_of_split] // 2, values.astype(real.dtype), fields.astype(np.int64)


def _set_tables(model: Model, splits: Ints) -> tuple[Ints, dict[str, Ints], Array]:
    """Each split's set, the tables of the sets, and the categories that are numbers."""
    forest = model.forest
    condition = np.empty(len(splits), np.int64)
    tables: dict[str, list[int]] = {name: [] for name in _SET_TABLES}
    known: list[float] = []
    for index in np.unique(forest.feature[splits]).tolist():
        feature, own = model.features[index], np.flatnonzero(forest.feature[splits] == index)
        codes = np.append(np.arange(feature.unknown_code + 1), np.nan)
        sides = forest.goes_right(np.repeat(splits[own], len(codes)), np.tile(codes, len(own)))
        sets, set_of_split = distinct_rows(sides.reshape(len(own), len(codes)))
        condition[own] = len(tables["set_starts"]) + set_of_split
        tables["set_inputs"] += [len(tables["input_features"])] * len(sets)
        tables["set_starts"] += range(
            len(tables["sides"]), len(tables["sides"]) + sets.size, len(codes)
        )
        tables["sides"] += sets.ravel().tolist()
        tables["input_features"].append(index)
        tables["input_sizes"].append(feature.unknown_code)
        known += [] if feature.is_text else known_numbers(feature).tolist()
        tables["input_ends"].append(0 if feature.is_text else len(known))
    if not known:
        del tables["input_ends"]
    return condition, {name: np.array(t, np.int64) for name, t in tables.items()}, np.array(known)


def _bit_packed(numbers: Ints, width: int) -> Array:
    bits = (numbers[:, None] >> np.arange(width) & 1).astype(bool)
    return np.packbits(bits, bitorder="little")
