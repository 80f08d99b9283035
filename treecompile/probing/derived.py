"""Rows that test the cuts on derived columns, which no caller can set directly.

Two rows that lie on either side of a cut are moved towards each other, until they differ in one
feature and by one double.
"""

import math

import numpy as np

from treecompile.ir import Model
from treecompile.ir.arrays import Bools, Floats, Ints
from treecompile.ir.doubles import last_failing
from treecompile.ir.predicting.reference import find_leaves

_JITTER_TRIALS = 4
_MORE_TRIES = 4
_FLOAT32_STEP, _TINY = 2.0**-22, 1e-12
_MARGIN = 1e-9  # far more than the last bits in which math libraries differ
_DAY = 86_400
_LIKELY_DAYS = 7_000, 25_000  # since 1970


def spread_inputs(model: Model, rows: Floats, random: np.random.Generator) -> None:
    """Give the features behind derived columns values of many sizes, as no cut suggests any."""
    for index in model.derived.features_behind(range(len(model.derived.columns))):
        feature, column = model.features[index], rows[:, index]
        if feature.is_category:
            continue
        if feature.is_date:
            at_midnight = random.integers(*_LIKELY_DAYS, len(rows)) * _DAY
            values = at_midnight + random.choice([0, 1], len(rows)) * random.integers(
                _DAY, size=len(rows)
            )
        else:
            sizes = 10 ** random.uniform(-2, 7, len(rows))
            values = np.where(random.random(len(rows)) < 0.5, sizes.round(), sizes)
            values *= random.choice([1, 1, 1, -1], len(rows))
        is_changed = ~np.isnan(column) & (random.random(len(rows)) < 0.7)
        column[is_changed] = values.clip(*feature.limits)[is_changed]


def rows_towards(model: Model, pool: Floats, splits: Ints) -> Floats:
    """Choose for each split the row of the pool that gets furthest along the path to it."""
    forest = model.forest
    trees = np.unique(forest.tree[splits])
    visitor = np.full(forest.n_nodes, -1)
    visitor[find_leaves(forest, np.asfortranarray(pool), trees)] = np.arange(len(pool))
    for nodes in reversed(forest.splits_by_level):
        visitor[nodes] = np.maximum(visitor[forest.left[nodes]], visitor[forest.left[nodes] + 1])
    for level in forest.levels[1:]:
        visitor[level] = np.where(visitor[level] < 0, visitor[forest.parent[level]], visitor[level])
    return pool[visitor[splits]]


def straddling_rows(
    model: Model, rows: Floats, columns: Ints, cuts: Floats, pool: Floats
) -> tuple[Floats, Bools]:
    """Move each row to both sides of a cut on a derived column, by way of a row of the pool.

    Also tells for which of the cuts the pool had a row on the other side.
    """
    random = np.random.default_rng(0)
    straddling, is_found, is_tight = _crossings(model, rows, columns, cuts, pool)
    found, loose = [straddling], np.flatnonzero(is_found & ~is_tight)
    # A row may have crossed by a jump, as a ratio does at zero. Other rows may cross smoothly.
    for _ in range(_MORE_TRIES):
        if loose.size:
            starts = pool[random.integers(len(pool), size=len(loose))]
            straddling, _, is_tight = _crossings(model, starts, columns[loose], cuts[loose], pool)
            found.append(straddling[: 4 * np.count_nonzero(is_tight)])
            loose = loose[~is_tight]
    return np.concatenate(found), is_found


def _crossings(
    model: Model, rows: Floats, columns: Ints, cuts: Floats, pool: Floats
) -> tuple[Floats, Bools, Bools]:
    """Give rows around the cuts, and mark the cuts that were crossed, and crossed with no jump.

    The four rows for each of those last come first.
    """
    partners, is_found = _partners(rows, columns, cuts, pool)
    rows, partners = rows[is_found], partners[is_found]
    columns, cuts, each = columns[is_found], cuts[is_found], np.arange(is_found.sum())
    starts_above = rows[each, columns] > cuts

    def has_crossed(moved: Floats) -> Bools:
        return (model.derive(moved)[each, columns] > cuts) != starts_above

    # Take the partner's values, one feature after another, and find the feature that crosses.
    partners = np.where(_features_behind(model, columns), partners, rows)
    n_short, n_enough = np.zeros(len(rows), np.int64), np.full(len(rows), len(model.features))

    def blend(n_taken: Ints) -> Floats:
        return np.where(np.arange(rows.shape[1]) < n_taken[:, None], partners, rows)

    while (n_short + 1 < n_enough).any():
        middle = (n_short + n_enough) // 2
        crossed = has_crossed(blend(middle))
        n_short, n_enough = np.where(crossed, n_short, middle), np.where(crossed, middle, n_enough)
    before, after, features = blend(n_short), blend(n_enough), n_short

    def with_values(values: Floats) -> Floats:
        moved = before.copy()
        moved[each, features] = values
        return moved

    first, last = before[each, features], after[each, features]
    can_slide = ~model.is_category[features] & np.isfinite(first) & np.isfinite(last)
    low, high = (np.where(can_slide, pick(first, last), 0) for pick in (np.minimum, np.maximum))
    edges = last_failing(lambda x: has_crossed(with_values(x)) == (first < last), low, high)
    is_date = np.array([feature.is_date for feature in model.features])[features]
    with np.errstate(over="ignore"):
        margin = np.where(is_date, 1, np.abs(edges) * _MARGIN)
        nearby = [edges, np.nextafter(edges, np.inf), edges - margin, edges + margin]
    slid = np.stack([with_values(values) for values in nearby], axis=1)
    with np.errstate(invalid="ignore"):
        distance = np.abs(model.derive(slid[:, 0])[each, columns] - cuts)
    is_near = can_slide & (distance <= _FLOAT32_STEP * np.abs(cuts) + _TINY)
    is_tight = is_found.copy()
    is_tight[is_found] = is_near
    groups = [slid[is_near], slid[can_slide & ~is_near, :2], before[~can_slide], after[~can_slide]]
    return np.concatenate([g.reshape(-1, rows.shape[1]) for g in groups]), is_found, is_tight


def _partners(rows: Floats, columns: Ints, cuts: Floats, pool: Floats) -> tuple[Floats, Bools]:
    """Find for each row the one in the pool that is nearest to its cut, on the other side."""
    partners, is_found = rows.copy(), np.zeros(len(rows), bool)
    for column in np.unique(columns):
        own = np.flatnonzero(columns == column)
        order = np.argsort(pool[:, column])[: np.count_nonzero(~np.isnan(pool[:, column]))]
        first_above = pool[order, column].searchsorted(cuts[own], "right")
        places = np.where(rows[own, column] > cuts[own], first_above - 1, first_above)
        exists = (places >= 0) & (places < len(order))
        partners[own[exists]] = pool[order[places[exists]]]
        is_found[own[exists]] = True
    return partners, is_found


def _features_behind(model: Model, columns: Ints) -> Bools:
    is_behind = np.zeros((len(columns), len(model.columns)), bool)
    for column in np.unique(columns).tolist():
        features = model.derived.features_behind([column - len(model.features)])
        is_behind[np.ix_(columns == column, features)] = True
    return is_behind


def steady_rows(model: Model, encoded: Floats) -> Bools:
    """Mark the rows that take the same paths whatever the last bits of `log` and its kin are.

    Some entry points take rows as float32, so that must hold of the rounded rows too.
    """
    if not model.derived.program.inexact_operators(model.derived.program.results):
        return np.ones(len(encoded), bool)
    with np.errstate(over="ignore"):
        rounded = model.derive(encoded.astype(np.float32).astype(np.float64))
    return _steady_rows(model, encoded) & _steady_rows(model, rounded)


def _steady_rows(model: Model, encoded: Floats) -> Bools:
    forest, n_features = model.forest, len(model.features)
    # Within a composite such as 1 - exp2(z), the last bit of a part may be all of the result.
    builder = model.derived.builder(n_features)
    parts = builder.include(model.derived.program, builder.inputs, kept=())
    derived = model.derived.of(model.derived.columns, parts)
    is_steady = np.ones(len(encoded), bool)
    random, cut_columns = np.random.default_rng(0), forest.feature[forest.cuts.owners]
    trials = [derived.compute(encoded[:, :n_features], random) for _ in range(_JITTER_TRIALS)]
    for index, column in enumerate(derived.columns):
        low, high = column.limits
        own_cuts = forest.cuts.items[cut_columns == n_features + index]
        edges = np.unique([*own_cuts, math.nextafter(low, -math.inf), high, math.inf])
        ranks = edges.searchsorted(encoded[:, n_features + index])  # NaN sorts after them all
        for trial in trials:
            is_steady &= edges.searchsorted(trial[:, index]) == ranks
    return is_steady
