"""The smallest tables that keep every leaf, for small devices.

One bit for each node, in level order, says whether it splits. Counting those bits gives a node's
children, its condition and its leaf, so the tables hold no links. This is a succinct tree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from treecompile.ir import LEAF, Forest, Model, Ragged
from treecompile.ir.arrays import Array, Ints
from treecompile.ir.predicting.inputs import known_numbers
from treecompile.lowering.layouts.arrays import as_words, linear_arrays, rounded_down
from treecompile.lowering.layouts.counts import as_counts
from treecompile.lowering.layouts.leaves import Leaves
from treecompile.lowering.layouts.linked import never_empty, nonzero_cells

# The code that reads each form takes this much more than that for the plain one.
_SPARSE_CODE_BITS = 8 * 100
_EDGE_CODE_BITS = 8 * 60
_COUNT_CODE_BITS = 8 * 60


@dataclass(frozen=True)
class Compact:
    """Conditions below `n_cuts` are cuts, which chain while their `more` bit is set.

    The rest are sets of codes: those of the categories, one for unknown and one for missing. The
    sets all have a bit for each code, or all list the edges between codes that go different ways.
    """

    n_cuts: int
    has_chains: bool
    sets: Literal["bits", "edges"] | None
    has_number_categories: bool
    leaves: Leaves | None  # None if they are packed cells or counts
    widths: dict[str, int]  # the bits in each item of each packed table
    identities: list[str]  # the tables that are left out, because item i would be i
    arrays: dict[str, Array]
    fits_16_bits: bool  # every item, and every position of a node or of a bit


def lower_compact(model: Model, dtype: type, winners: Ints | None, may_divide: bool) -> Compact:
    """Pack the trees, with cuts and values of a floating-point type.

    `winners` has the class of each row of leaf values, if the tables should hold that too. If the
    code `may_divide`, which takes time, probabilities can be stored as counts.
    """
    forest = model.forest
    order = np.argsort(forest.tree, kind="stable")
    is_split = forest.feature[order] != LEAF
    splits = order[is_split]
    is_set = model.is_category[forest.feature[splits]]

    first_cut, cuts, cut_fields = _cut_tables(forest, splits[~is_set], dtype)
    set_of_split, packed, known = _set_tables(model, splits[is_set])
    condition = np.empty(len(splits), np.int64)
    condition[~is_set], condition[is_set] = first_cut, len(cuts) + set_of_split
    packed["cut_fields"] = cut_fields
    if forest.n_trees > 1:
        packed["roots"] = np.flatnonzero(order < forest.n_trees)
    if not np.array_equal(condition, np.arange(len(splits))):
        packed["conditions"] = condition
    if forest.first_score.any():
        packed["first_scores"] = forest.first_score
    value_rows = forest.value_row[order[~is_split]]
    leaves, leaf_tables, values = _leaf_tables(forest, value_rows, dtype, may_divide)
    packed |= leaf_tables
    if winners is not None:
        packed["winners"] = winners[value_rows]

    widths = {name: _width(numbers) for name, numbers in packed.items() if numbers.size}
    arrays = {"shape": as_words(is_split), "cuts": cuts, "categories": known.astype(dtype)}
    arrays |= {name: _bit_packed(packed[name], width) for name, width in widths.items()}
    positions = [forest.n_nodes, *map(_bits, packed.values())]
    return Compact(
        n_cuts=len(cuts),
        has_chains=bool((cut_fields & 2).any()),
        sets="edges" if "edges" in widths else "bits" if "sides" in widths else None,
        has_number_categories=bool(known.size),
        leaves=leaves,
        widths=widths,
        identities=[name for name in ("conditions", "roots", "row_of_leaf") if name not in widths],
        arrays={name: items for name, items in arrays.items() if items.size} | values,
        fits_16_bits=max(widths.values()) < 16 and max(positions) < 2**16 - 32,
    )


def _cut_tables(forest: Forest, splits: Ints, dtype: type) -> tuple[Ints, Array, Ints]:
    """Give each split's first cut, the cuts, and for each `feature << 2 | more << 1 | missing`."""
    cuts = never_empty(forest.cuts.take(splits))
    nodes, has_more = splits[cuts.owners], cuts.places + 1 < cuts.lengths[cuts.owners]
    fields = forest.feature[nodes] << 2 | has_more << 1 | forest.missing_right[nodes]
    pairs = np.stack([rounded_down(cuts.items, dtype), fields], axis=1)
    chains = Ragged(2 * cuts.lengths, pairs.ravel())
    distinct, chain_of_split = chains.distinct()
    item_bits = 8 * np.dtype(dtype).itemsize + int(fields.max(initial=0)).bit_length()
    if has_more.any() or _is_worth_sharing(len(chains), len(distinct), item_bits):
        chains = distinct
    else:
        chain_of_split = np.arange(len(chains))
    values, fields = chains.items.reshape(-1, 2).T
    return chains.starts[chain_of_split] // 2, values.astype(dtype), fields.astype(np.int64)


def _set_tables(model: Model, splits: Ints) -> tuple[Ints, dict[str, Ints], Array]:
    """Give each split's set, the tables of the sets, and the categories that are numbers."""
    forest = model.forest
    tested, owner = np.unique(forest.feature[splits], return_inverse=True)
    features = [model.columns[index] for index in tested]
    sizes = np.array([feature.unknown_code for feature in features], np.int64)
    known = Ragged.of([[] if f.is_text else known_numbers(f) for f in features])

    # Each set is its owner, and then its edges. The last is needed if missing differs from unknown.
    cuts = forest.cuts.take(splits)
    missing_differs = forest.missing_right[splits] != (cuts.lengths % 2 == 1)
    parts = [
        Ragged(np.ones_like(owner), owner),
        Ragged(cuts.lengths, cuts.items.astype(np.int64)),
        Ragged.where(missing_differs, sizes[owner]),
    ]
    sets, set_of_split = Ragged.chain(parts).distinct()
    set_owners, edges = sets.items[sets.starts[:-1]], sets.filtered(sets.places > 0)

    tables = {"set_owners": set_owners, "owner_features": tested, "owner_sizes": sizes}
    if known.items.size:
        tables["owner_ends"] = np.where(known.lengths > 0, known.starts[1:], 0)
    n_codes = sizes[set_owners] + 2
    if edges.items.size and _bits(edges.items) + _EDGE_CODE_BITS < n_codes.sum():
        return (
            set_of_split,
            tables | {"set_starts": edges.starts, "edges": edges.items},
            known.items,
        )
    codes = Ragged(n_codes, np.empty(n_codes.sum()))
    sides = edges.count_below(codes.owners, codes.places) % 2
    return set_of_split, tables | {"set_starts": codes.starts[:-1], "sides": sides}, known.items


def _leaf_tables(
    forest: Forest, rows: Ints, dtype: type, may_divide: bool
) -> tuple[Leaves | None, dict[str, Ints], dict[str, Array]]:
    """Choose the leaves' smallest form. Gives it, its packed tables, and its plain arrays."""
    row_bits = 8 * np.dtype(dtype).itemsize * forest.width
    is_shared = _is_worth_sharing(len(rows), len(forest.values), row_bits)
    packed = {"row_of_leaf": rows} if is_shared else {}
    stored = np.arange(len(forest.values)) if is_shared else rows
    if forest.linear is not None:
        arrays = {"leaf_values": forest.values[stored], **linear_arrays(forest.linear.take(stored))}
        return Leaves("linear", is_shared, 1, arrays), packed, arrays

    # With many classes, most of a leaf's values are zero, and the rest repeat.
    cells = nonzero_cells(forest.values)
    values: Array = cells.pop("cell_values").astype(dtype)
    distinct, places = np.unique(values, return_inverse=True)
    cells |= {"cells": places, "row_of_leaf": rows}
    sparse_bits = _all_bits(cells) + 8 * distinct.nbytes + _SPARSE_CODE_BITS
    dense_bits = _all_bits(packed) + len(stored) * row_bits
    counts = as_counts(forest.values, dtype) if may_divide and forest.width > 1 else None
    if counts is not None:
        tables = min(_count_tables(counts, rows), key=_all_bits)
        if _all_bits(tables) + _COUNT_CODE_BITS < min(sparse_bits, dense_bits):
            return None, tables, {}
    if distinct.size and sparse_bits < dense_bits:
        return None, cells, {"cell_values": distinct}
    arrays = {"leaf_values": forest.values[stored].astype(dtype)}
    return Leaves("dense", is_shared, forest.width, arrays), packed, arrays


def _count_tables(counts: Array, rows: Ints) -> Iterator[dict[str, Ints]]:
    """List the forms of the counts: with or without their zeros, for each leaf or shared."""
    for stored, shared in ((counts[rows], {}), (counts, {"row_of_leaf": rows})):
        yield {"counts": stored.ravel(), **shared}
        cells = nonzero_cells(stored)
        yield {"counts": cells.pop("cell_values"), **cells, **shared}


def _is_worth_sharing(n_uses: int, n_distinct: int, item_bits: int) -> bool:
    """Say whether an index for each use, and each distinct item once, take fewer bits."""
    return n_uses * n_distinct.bit_length() + n_distinct * item_bits < n_uses * item_bits


def _width(numbers: Ints) -> int:
    return max(int(numbers.max(initial=0)).bit_length(), 1)


def _bits(numbers: Ints) -> int:
    return len(numbers) * _width(numbers)


def _all_bits(tables: dict[str, Ints]) -> int:
    return sum(map(_bits, tables.values()))


def _bit_packed(numbers: Ints, width: int) -> Array:
    bits = np.empty((len(numbers), width), bool)
    for bit in range(width):
        bits[:, bit] = numbers >> bit & 1
    return np.packbits(bits, bitorder="little")
