"""Path-dependent SHAP values in numpy: the reference for the generated code.

For a leaf, let z be the share of training weight that passes the path's tests on one feature, and
o be 1 if the row passes them and else 0. That feature's Shapley value from the leaf is

    value * (o - z) * integral over t from 0 to 1 of the product of the others' (z(1 - t) + ot)

The integrand is a polynomial, so a few Gauss-Legendre points give the integral exactly. Products
are shared down the tree and sums up it, which makes the work linear in the number of nodes.
"""

import numpy as np

from treecompile.errors import require
from treecompile.ir.arrays import Floats
from treecompile.ir.forest import Forest
from treecompile.ir.model import Model


def branch_shares(forest: Forest) -> Floats:
    """Compute each node's share of its parent's weight: 1 for a root, a half if it has none."""
    require(forest.linear is None, "SHAP values are not defined for linear leaves.")
    pairs = forest.weight[forest.n_trees :].clip(min=0).reshape(-1, 2)
    totals = pairs.sum(axis=1, keepdims=True)
    shares = np.divide(pairs, totals, out=np.full(pairs.shape, 0.5), where=totals > 0)
    return np.concatenate([np.ones(forest.n_trees), shares.ravel()])


def quadrature(forest: Forest) -> tuple[Floats, Floats]:
    """Choose points between 0 and 1, and their weights, enough for the path of most features."""
    n_features = np.zeros(forest.n_nodes, np.int64)
    for level in forest.levels[1:]:
        parents = forest.parent[level]
        n_features[level] = n_features[parents] + (forest.last_test_branch[parents] < 0)
    points, weights = np.polynomial.legendre.leggauss(int(n_features.max()) // 2 + 1)
    # Rounded, since the last bit differs between machines.
    return ((points + 1) / 2).round(15), (weights / 2).round(15)


def base_values(model: Model) -> Floats:
    """Compute the mean raw scores over the training rows."""
    require(
        not model.output.has_members,
        f"This {model.origin} combines several models, so it has no single raw score for SHAP "
        "values to add up to. Use it without explanations, or explain one of its members.",
    )
    forest, reach = model.forest, branch_shares(model.forest)
    for level in forest.levels[1:]:
        reach[level] *= reach[forest.parent[level]]
    return mean_raw_scores(model, reach)


def mean_raw_scores(model: Model, reach: Floats) -> Floats:
    """Compute the mean raw scores of some rows, from the share of them that reaches each node."""
    forest = model.forest
    leaves, sums = forest.leaves, np.array(model.output.start)
    for column, values in enumerate(forest.values.T):
        scores = forest.first_score[forest.tree[leaves]] + column
        sums += np.bincount(scores, reach[leaves] * values[forest.value_row[leaves]], len(sums))
    return model.output.raw_scores(sums)


def shap_values(model: Model, encoded: Floats) -> Floats:
    """Compute, for each row and raw score, a value for each column and then the base value."""
    forest, output = model.forest, model.output
    (points, weights), shares = quadrature(forest), branch_shares(forest)
    children = np.arange(forest.n_trees, forest.n_nodes)
    parents = forest.parent[children]
    # The branch that last tested the same feature. -1 finds the spare entry, which tests nothing.
    earlier = np.concatenate([np.full(forest.n_trees, -1), forest.last_test_branch[parents]])
    cells = (
        forest.first_score[forest.tree[children]] * (len(model.columns) + 1)
        + forest.feature[parents]
    )
    results = np.zeros((len(encoded), output.n_raw, len(model.columns) + 1))
    for row, result in zip(encoded, results, strict=True):
        goes_right = forest.goes_right(parents, row[forest.feature[parents]])
        is_taken = np.concatenate(
            [np.ones(forest.n_trees), goes_right == forest.is_right_child(children)]
        )
        z, o = np.append(shares, 1)[:, None], np.append(is_taken, 1)[:, None]
        products = np.ones((forest.n_nodes, len(points)))
        for level in forest.levels[1:]:
            z_before, o_before = z[earlier[level]], o[earlier[level]]
            z[level] *= z_before
            o[level] *= o_before
            change = (z[level] * (1 - points) + o[level] * points) / (
                z_before * (1 - points) + points
            )
            products[level] = products[forest.parent[level]] * np.where(
                o_before, change, shares[level, None]
            )
        slopes = weights * np.where(o, (1 - z) / (z * (1 - points) + points), -1 / (1 - points))
        for column, values in enumerate(forest.values.T):
            sums = products * values[forest.value_row, None]
            for splits in reversed(forest.splits_by_level):
                sums[splits] = sums[forest.left[splits]] + sums[forest.left[splits] + 1]
            gains = (sums[children] * (slopes[children] - slopes[earlier[children]])).sum(axis=1)
            totals = np.bincount(cells + column * result.shape[1], gains, result.size)
            result += totals.reshape(result.shape) * (output.scale / output.divisor)
    results[:, :, -1] = base_values(model)
    return results
